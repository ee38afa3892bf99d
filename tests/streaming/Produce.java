import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;

/** Commits numbered events over several flushes and chunks, and waits for a line before it exits. */
public class Produce {
    @Name("test.Step")
    static class Step extends Event {
        long number;
    }

    public static void main(String[] arguments) throws Exception {
        for (long number = 0; number < 30_010; number++) {
            Step step = new Step();
            step.number = number;
            step.commit();
            if (number % 1000 == 999) {
                Thread.sleep(150);
            }
            if (number % 10_000 == 9000) {
                // Its start and its end each begin a chunk.
                try (Recording other = new Recording()) {
                    other.start();
                }
            }
            if (number == 29_999) {
                System.in.read();
            }
        }
    }
}
