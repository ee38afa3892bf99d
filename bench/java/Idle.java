import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

/// Sleeps under a recording with the default settings, and prints what that costs: the twin of
/// `upkeep.rs`. The arguments are the milliseconds to settle and to watch.
public final class Idle {
    public static void main(String[] arguments) throws Exception {
        long resident = statusBytes("VmRSS:");
        try (Recording recording = new Recording(Configuration.getConfiguration("default"))) {
            recording.start();
            cpuNanos();
            Thread.sleep(Long.parseLong(arguments[0]));

            long cpuBefore = cpuNanos();
            long start = System.nanoTime();
            Thread.sleep(Long.parseLong(arguments[1]));
            double share = (double) (cpuNanos() - cpuBefore) / (System.nanoTime() - start);

            long added = statusBytes("VmHWM:") - resident;
            System.out.println("{\"core_share\": " + share + ", \"added_bytes\": " + added + "}");
        }
    }

    /// Of the live threads. The JDK's own figure for the process moves in steps of 10 ms.
    static long cpuNanos() throws IOException {
        long sum = 0;
        for (String thread : Path.of("/proc/self/task").toFile().list()) {
            String figures = Files.readString(Path.of("/proc/self/task", thread, "schedstat"));
            sum += Long.parseLong(figures.split(" ")[0]);
        }
        return sum;
    }

    static long statusBytes(String name) throws IOException {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith(name)) {
                return Long.parseLong(line.split("\\s+")[1]) * 1024;
            }
        }
        throw new IOException("/proc/self/status has no " + name);
    }
}
