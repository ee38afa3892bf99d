import java.io.IOException;
import java.nio.file.Path;
import jdk.jfr.consumer.EventStream;

/// Sums one field of a recording with the JDK's reader, and prints the time of its best pass: the
/// twin of `readers.rs`. The arguments are the file and the number of timed passes.
public final class Sum {
    static final int WARM_UPS = 2;

    public static void main(String[] arguments) throws IOException {
        Path file = Path.of(arguments[0]);
        for (int i = 0; i < WARM_UPS; i++) {
            sum(file);
        }
        long sum = 0;
        long best = Long.MAX_VALUE;
        for (int i = 0; i < Integer.parseInt(arguments[1]); i++) {
            long start = System.nanoTime();
            sum = sum(file);
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println("{\"nanos\": " + best + ", \"sum\": " + sum + "}");
    }

    static long sum(Path file) throws IOException {
        long[] sum = {0};
        try (EventStream stream = EventStream.openFile(file)) {
            stream.setOrdered(false);
            stream.setReuse(true);
            stream.onEvent("bench.RestCall", event -> sum[0] += event.getLong("dataSize"));
            stream.start();
        }
        return sum[0];
    }
}
