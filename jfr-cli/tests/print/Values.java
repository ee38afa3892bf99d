// Records values at the edges of each type, in two chunks, to the file that the argument names.

import java.nio.file.Path;
import java.util.Random;
import jdk.jfr.*;

public class Values {
    @Name("test.Edges")
    static class Edges extends Event {
        String text = "a/b\"\\\n\t \u00e9<>&'", missing, empty = "";
        char letter = '\u00e9';
        byte small = -5;
        @Unsigned byte unsignedByte = -5;
        @Unsigned int unsignedInt = -5;
        @Unsigned long unsignedLong = -5;
        double nan = Double.NaN;
        float infinite = Float.NEGATIVE_INFINITY;
        @Timespan long noSpan = Long.MIN_VALUE, forever = Long.MAX_VALUE, minute = 60_000_000_000L;
        @Timespan("MILLISECONDS") int leastInt = Integer.MIN_VALUE;
        @Timespan @Unsigned long unsignedSpan = -5;
        @Timestamp long noTime = Long.MIN_VALUE, last = Long.MAX_VALUE, epoch = 0;
        Thread nobody;
        Class<?> type = int[].class;
    }

    @Name("test.Numbers")
    @StackTrace(false)
    static class Numbers extends Event {
        float anyFloat, roundFloat;
        double anyDouble, roundDouble;
        @Timespan("MICROSECONDS") long span;
        @Timestamp long time;
    }

    public static void main(String[] arguments) throws Exception {
        var random = new Random(1);
        try (var recording = new Recording()) {
            recording.start();
            for (int chunk = 0; chunk < 2; chunk++) {
                new Edges().commit();
                for (int i = 0; i < 2000; i++) {
                    var event = new Numbers();
                    event.anyFloat = Float.intBitsToFloat(random.nextInt() >> random.nextInt(2) * 24);
                    event.anyDouble = Double.longBitsToDouble(random.nextLong());
                    event.roundDouble = random.nextInt(200) * Math.pow(10, random.nextInt(-9, 25));
                    event.roundFloat = (float) event.roundDouble;
                    event.span = random.nextLong() >> random.nextInt(12, 64);
                    event.time = random.nextLong() >> random.nextInt(64);
                    event.commit();
                }
                recording.dump(Path.of(arguments[0]));
            }
        }
    }
}
