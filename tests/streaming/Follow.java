import java.nio.file.Path;
import java.time.Instant;
import jdk.jfr.consumer.EventStream;

/** Prints the number of each step in a repository, as it is written. */
public class Follow {
    public static void main(String[] arguments) throws Exception {
        Thread watchdog = new Thread(() -> {
            try {
                Thread.sleep(60_000);
            } catch (InterruptedException ignored) {
            }
            Runtime.getRuntime().halt(1);
        });
        watchdog.setDaemon(true);
        watchdog.start();
        try (EventStream stream = EventStream.openRepository(Path.of(arguments[0]))) {
            stream.setStartTime(Instant.EPOCH);
            stream.onEvent("test.Step", event -> System.out.println(event.getLong("number")));
            stream.start();
        }
    }
}
