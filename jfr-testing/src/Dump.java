import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordedStackTrace;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/** Prints each event of a recording as a line of JSON, as RecordingFile reads it. */
public class Dump {
    public static void main(String[] arguments) throws Exception {
        for (RecordedEvent event : RecordingFile.readAllEvents(Path.of(arguments[0]))) {
            String fields = event.getFields().stream()
                .map(field -> quote(field.getName()) + ":[" + quote(field.getTypeName()) + ","
                    + json(event.getValue(field.getName())) + "]")
                .collect(Collectors.joining(","));
            System.out.println("{\"type\":" + quote(event.getEventType().getName())
                + ",\"startMillis\":" + event.getStartTime().toEpochMilli()
                + ",\"nanos\":" + event.getDuration().toNanos()
                + ",\"fields\":{" + fields + "}}");
        }
    }

    static String json(Object value) {
        if (value instanceof RecordedThread thread) {
            return quote(thread.getJavaName());
        } else if (value instanceof RecordedStackTrace trace) {
            return trace.getFrames().stream().map(Dump::json).toList().toString();
        } else if (value instanceof RecordedFrame frame) {
            String method = frame.getMethod().getType().getName() + "::" + frame.getMethod().getName();
            return List.of(quote(method), frame.getLineNumber()).toString();
        } else if (value instanceof Number number && Double.isFinite(number.doubleValue())) {
            return number.toString();
        } else if (value == null || value instanceof Boolean) {
            return String.valueOf(value);
        }
        return quote(value.toString());
    }

    static String quote(String text) {
        return text.chars()
            .mapToObj(c -> c < ' ' || c > '~' || c == '"' || c == '\\'
                ? String.format("\\u%04x", c) : Character.toString(c))
            .collect(Collectors.joining("", "\"", "\""));
    }
}
