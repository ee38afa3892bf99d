import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Instant;
import jdk.jfr.ValueDescriptor;
import jdk.jfr.consumer.*;

/** Prints a line for each event of a recording, for samples.rs to compare with its own. */
public class Dump {
    public static void main(String[] args) throws Exception {
        var out = new StringBuilder();
        for (RecordedEvent event : RecordingFile.readAllEvents(Path.of(args[0]))) {
            Instant start = event.getStartTime();
            out.append(event.getEventType().getName());
            out.append(' ').append(start.getEpochSecond() * 1_000_000_000 + start.getNano());
            // As `jfr print` has it. Without the name, start and end are each rounded.
            boolean timed = event.hasField("duration");
            out.append(' ').append(timed ? event.getDuration("duration").toNanos() : 0);
            RecordedThread thread =
                event.hasField("sampledThread") ? event.getThread("sampledThread") : null;
            thread = thread == null ? event.getThread() : thread;
            if (thread != null) {
                String name = thread.getJavaName();
                out.append(" thread=").append(text(name == null ? thread.getOSName() : name));
                out.append('/').append(Math.max(0, thread.getJavaThreadId()));
                out.append('/').append(Math.max(0, thread.getOSThreadId()));
            }
            for (ValueDescriptor field : event.getFields()) {
                String value = switch (event.<Object>getValue(field.getName())) {
                    case String string -> text(string);
                    case Boolean flag -> flag.toString();
                    case Long _, Integer _ -> "" + event.getLong(field.getName());
                    case Float _, Double _ -> "" + (long) (event.getDouble(field.getName()) * 1e6);
                    case null, default -> null;
                };
                if (value != null && !field.getName().matches("startTime|duration")) {
                    out.append(' ').append(field.getName()).append('=').append(value);
                }
            }
            if (event.getStackTrace() != null) {
                for (RecordedFrame frame : event.getStackTrace().getFrames()) {
                    RecordedMethod method = frame.getMethod();
                    out.append(' ').append(method.getType().getName().replace('/', '.'));
                    out.append('.').append(method.getName());
                    out.append(':').append(Math.max(0, frame.getLineNumber()));
                    out.append(':').append(frame.getType());
                }
            }
            out.append('\n');
        }
        System.out.write(out.toString().getBytes(StandardCharsets.UTF_8));
    }

    static String text(String text) {
        return text == null ? "" : text.replace('\n', ' ').replace('\r', ' ');
    }
}
