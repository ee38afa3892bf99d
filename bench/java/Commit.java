import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import jdk.jfr.DataAmount;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;
import jdk.jfr.Throttle;

/// Runs one job on the JDK's recorder, and prints its timing: the twin of `child.rs` and
/// `workload.rs`. The job comes in system properties, and the event's settings as arguments.
public final class Commit {
    @Name("bench.RestCall")
    static final class RestCall extends Event {
        String path;
        String key;
        @DataAmount long dataSize;
    }

    /// Only a type with the annotation can be throttled.
    @Name("bench.RestCallThrottled")
    @Throttle
    static final class ThrottledCall extends Event {
        String path;
        String key;
        @DataAmount long dataSize;
    }

    enum Case {
        Disabled, Instant, BeginCommit, BelowThreshold, RepeatedStack, RandomStacks,
        ThrottledInstant, ThrottledBeginCommit
    }

    record Work(long events, long nanos) {}

    static final Case CASE = Case.valueOf(System.getProperty("case"));
    static final int THREADS = Integer.getInteger("threads");
    static final long EVENTS_PER_THREAD = Long.getLong("eventsPerThread");
    static final int BATCH = Integer.getInteger("batch");
    static final long TIME_LIMIT = Long.getLong("timeLimit");

    /// The calls that, with the thread's own frames and the committing method, make 20 frames.
    static final int DESCENT = 13;
    static final int STACKS = 64;

    static final int WARM_UPS = 3;
    static final long WARM_UP_NANOS = Math.min(200_000_000, TIME_LIMIT);

    // Volatile, so that the compiler cannot see the values.
    static volatile String path = "get";
    static volatile String key = "ABC-123456";
    static volatile long dataSize = 4096;

    public static void main(String[] settings) throws Exception {
        Recording recording = Boolean.getBoolean("warmUp") ? warmUp(settings) : start(settings);
        recording.setDestination(Path.of(System.getProperty("file")));

        long cpuBefore = processCpu();
        Work work = onThreads(EVENTS_PER_THREAD, TIME_LIMIT);
        recording.stop();
        long cpu = processCpu() - cpuBefore;

        System.out.println("{\"events\": " + work.events + ", \"committed\": " + work.events
                + ", \"thread_ns\": " + work.nanos + ", \"cpu_ns\": " + cpu + "}");
    }

    /// The JIT needs a long warm-up, which therefore goes to recordings of its own. They overlap, so
    /// the event stays instrumented, and the compiled code has met a new chunk and a new thread.
    /// Returns a recording that is still empty.
    static Recording warmUp(String[] settings) throws Exception {
        Recording recording = start(settings);
        // Loads the classes that write the file, while there is nothing to copy.
        recording.dump(Path.of("warm-up.jfr"));
        for (int i = 0; i < WARM_UPS; i++) {
            onThreads(Long.MAX_VALUE, WARM_UP_NANOS);
            Recording next = start(settings);
            recording.close();
            recording = next;
        }
        return recording;
    }

    static Recording start(String[] settings) {
        Map<String, String> values = new HashMap<>();
        for (String setting : settings) {
            String[] pair = setting.split("=");
            values.put("bench.RestCall#" + pair[0], pair[1]);
            values.put("bench.RestCallThrottled#" + pair[0], pair[1]);
        }
        Recording recording = new Recording(values);
        recording.start();
        return recording;
    }

    /// Counted in steps of 10 ms, which is 2 ns for each of 5 million events.
    static long processCpu() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    static Work onThreads(long eventsPerThread, long timeLimit) throws InterruptedException {
        LongAdder events = new LongAdder();
        LongAdder nanos = new LongAdder();
        Phaser barrier = new Phaser(THREADS);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < THREADS; i++) {
            threads.add(Thread.ofPlatform().name("committer").start(() -> {
                barrier.arriveAndAwaitAdvance();
                Work work = inBatches(eventsPerThread, timeLimit);
                events.add(work.events);
                nanos.add(work.nanos);
            }));
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return new Work(events.sum(), nanos.sum());
    }

    static Work inBatches(long eventsPerThread, long timeLimit) {
        long events = 0;
        long nanos = 0;
        long start = System.nanoTime();
        while (events < eventsPerThread && nanos < timeLimit) {
            int count = (int) Math.min(BATCH, eventsPerThread - events);
            switch (CASE) {
                case Disabled, Instant -> instant(count);
                case BeginCommit, BelowThreshold -> timed(count);
                case RepeatedStack -> onOneStack(count);
                case RandomStacks -> onRandomStacks(count);
                case ThrottledInstant, ThrottledBeginCommit -> throttled(count);
            }
            events += count;
            nanos = System.nanoTime() - start;
        }
        return new Work(events, nanos);
    }

    static void instant(int count) {
        for (int i = 0; i < count; i++) {
            RestCall call = new RestCall();
            call.path = path;
            call.key = key;
            call.dataSize = dataSize;
            call.commit();
        }
    }

    static void timed(int count) {
        for (int i = 0; i < count; i++) {
            RestCall call = new RestCall();
            call.begin();
            call.path = path;
            call.key = key;
            call.dataSize = dataSize;
            call.commit();
        }
    }

    static void throttled(int count) {
        for (int i = 0; i < count; i++) {
            ThrottledCall call = new ThrottledCall();
            if (CASE == Case.ThrottledBeginCommit) call.begin();
            call.path = path;
            call.key = key;
            call.dataSize = dataSize;
            call.commit();
        }
    }

    static void onOneStack(int count) {
        left(DESCENT, 0, count);
    }

    static void onRandomStacks(int count) {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        for (int i = 0; i < count; i++) {
            left(DESCENT, random.nextInt(STACKS), 1);
        }
    }

    /// Commits from `depth` frames down. Each bit of `turns` picks this method or its twin.
    static void left(int depth, int turns, int count) {
        if (depth == 1) instant(count);
        else if ((turns & 1) == 0) left(depth - 1, turns >> 1, count);
        else right(depth - 1, turns >> 1, count);
    }

    static void right(int depth, int turns, int count) {
        if (depth == 1) instant(count);
        else if ((turns & 1) == 0) left(depth - 1, turns >> 1, count);
        else right(depth - 1, turns >> 1, count);
    }
}
