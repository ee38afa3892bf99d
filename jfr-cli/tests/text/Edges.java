import java.nio.file.Path;
import java.util.LinkedList;
import jdk.jfr.*;
import jdk.jfr.consumer.RecordingFile;

/** Records values at the edges of each unit, events in each other's context, and a leak. */
public class Edges {
    static final LinkedList<Object> LEAK = new LinkedList<>();

    @StackTrace(false)
    static class Longs extends Event {
        long plain;
        @Unsigned long unsigned;
        @Timespan long nanos;
        @Timespan(Timespan.MILLISECONDS) long millis;
        @Timestamp long moment;
        @DataAmount long bytes;
        @DataAmount(DataAmount.BITS) long bits;
        @DataAmount @Frequency long byteRate;
        @DataAmount(DataAmount.BITS) @Frequency long bitRate;
        @Frequency long hertz;
        @MemoryAddress long address;
        @Percentage long share;
    }

    @StackTrace(false)
    static class Doubles extends Event {
        double plain;
        float single;
        @Percentage double share;
        @Percentage float singleShare;
        @DataAmount double bytes;
        @Frequency double hertz;
    }

    @StackTrace(false)
    static class Request extends Event {
        @Contextual String url;
        @Contextual @DataAmount long size;
        int other;
    }

    @Description("A \"quoted\" text")
    @Category({"One", "Two"})
    @Threshold("0 ms")
    static class Step extends Event {
        String name;
        char letter = 'x';
        int absent = Integer.MIN_VALUE;
        @Unsigned int unsigned = -2;
        @Unsigned byte small = -2;
        Class<?> type = int[][].class;
        Class<?> none;
        Thread thread;
    }

    static void step(String name) {
        Step step = new Step();
        step.name = name;
        step.commit();
    }

    static void request(String url, Runnable body) {
        Request request = new Request();
        request.url = url;
        request.size = 2048;
        request.begin();
        body.run();
        request.commit();
    }

    public static void main(String[] arguments) throws Exception {
        try (Recording recording = new Recording()) {
            recording.enable("jdk.OldObjectSample").with("cutoff", "infinity");
            recording.start();
            for (long value : new long[] {0, 1, -1, 999, 1023, 1024, -1280, 12345, 999_499, 999_999,
                    1_048_575, 1_005_000, 9_996_000, 999_600_000, 59_996_000_000L, 89_600_000_000L,
                    3_599_700_000_000L, 5_000_000_000_000L, 86_399_000_000_000L, 200_000_000_000_000L,
                    Integer.MIN_VALUE, Long.MAX_VALUE, Long.MIN_VALUE}) {
                Longs e = new Longs();
                e.plain = e.nanos = e.moment = e.bytes = e.bits = value;
                e.unsigned = value == Long.MIN_VALUE ? 0 : value;
                // More than this overflows in the JDK's `--exact`.
                e.millis = value == (int) value || value == Long.MAX_VALUE ? value : 0;
                e.byteRate = e.bitRate = e.hertz = e.address = e.share = value;
                e.commit();
            }
            for (double value : new double[] {0, -0.0, 0.00125, 0.00015, 1e-5, 1500.75, 1e7, 1.0 / 0, -1.0 / 0, Double.NaN}) {
                Doubles e = new Doubles();
                e.plain = e.share = e.bytes = e.hertz = value;
                e.single = e.singleShare = (float) value;
                e.commit();
            }
            step("before");
            request("/outer", () -> {
                step("first");
                request(null, () -> step("second"));
                step("third");
            });
            step(null);
            Thread.ofVirtual().name("light").start(() -> step("virtual")).join();
            // The JVM only samples, and now and then finds no path to any of these.
            Path file = Path.of(arguments[0]);
            int rounds = 0;
            do {
                for (int i = 0; i < 3000; i++) {
                    LEAK.add(new int[2000]);
                }
                System.gc();
                recording.dump(file);
            } while (!showsTheLeak(file) && ++rounds < 10);
        }
    }

    static boolean showsTheLeak(Path file) throws Exception {
        return RecordingFile.readAllEvents(file).stream()
            .filter(e -> e.getEventType().getName().equals("jdk.OldObjectSample"))
            .anyMatch(e -> e.toString().contains("LEAK : java.lang.Class"));
    }
}
