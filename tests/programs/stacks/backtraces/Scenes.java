// Calls between interpreted and compiled code, exceptions, deoptimisation and the library. Each
// reading of the clock is a point for probe.c.
import java.lang.reflect.Method;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

public class Scenes {
    final Random random;
    long sum;
    int phase;

    Scenes(int seed) { random = new Random(seed); }

    int point(int value) {
        if (random.nextInt(500) == 0)
            sum += System.nanoTime();
        return value;
    }

    int throwAt(int depth, int[] cells) {
        if (depth == 0) {
            if (random.nextInt(4) == 0)
                throw new IllegalStateException();
            return cells[point(random.nextInt(5))] / (phase % 3);
        }
        if (depth % 3 != 0)
            return point(throwAt(depth - 1, cells)) + 1;
        try {
            return throwAt(depth - 1, random.nextInt(9) == 0 ? null : cells);
        } catch (NullPointerException | ArithmeticException caught) {
            return point(depth);
        } finally {
            point(0);
        }
    }

    // Each phase takes a branch, and brings a class, that the compiled code has never seen.
    int inner(int value, IntUnaryOperator step) {
        return point(phase == value % 16 + 1 ? step.applyAsInt(point(value)) : value);
    }

    synchronized int middle(int value, IntUnaryOperator step) { return point(inner(value, step)) + 1; }

    int outer(int value, IntUnaryOperator step) { return point(middle(value, step)) + step.applyAsInt(1); }

    void run(int rounds) throws Exception {
        IntUnaryOperator[] steps = { x -> x + 1, this::point, x -> point(x) * 2, Math::abs };
        Method reflected = Scenes.class.getDeclaredMethod("point", int.class);
        for (phase = 0; phase < 8; phase++) {
            for (int i = 0; i < rounds; i++) {
                sum += outer(i, steps[phase / 2]);
                if (i % 8 != 0)
                    continue;
                try {
                    sum += throwAt(random.nextInt(8), new int[4]);
                } catch (RuntimeException caught) {
                    sum += (int)reflected.invoke(this, i);
                }
            }
            TreeMap<String, Integer> sorted = new TreeMap<>((a, b) -> point(a.compareTo(b)));
            IntStream.range(0, rounds / 20).map(this::point).forEach(x -> sorted.put("" + x, x));
        }
    }

    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        Thread other = new Thread(() -> {
            try {
                new Scenes(2).run(rounds / 4);
            } catch (Exception failure) {
                System.exit(1);
            }
        });
        other.start();
        new Scenes(1).run(rounds);
        other.join();
    }
}
