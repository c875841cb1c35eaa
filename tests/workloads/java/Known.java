// SPDX-License-Identifier: GPL-2.0-or-later
// java Known MILLISECONDS: spends its CPU time 50/30/20 under alpha, beta and gamma, in tiny calls,
// in deep recursion, and in a lambda and native code. It starts once the file `go` exists.
import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.LongUnaryOperator;
import java.util.zip.Deflater;

public class Known {
	static final ThreadMXBean clock = ManagementFactory.getThreadMXBean();
	static final Deflater deflater = new Deflater();
	static final byte[] input = new byte[512], output = new byte[1024];
	static long sink = 1;

	static long tiny(long x) {
		return x * 6364136223846793005L + (x >>> 29);
	}

	static long calls(long x) {
		for (int i = 0; i < 100000; i++)
			x = tiny(x);
		return x;
	}

	static long recurse(int depth, long x) {
		return depth == 0 ? tiny(x) : recurse(depth - 1, x + depth) ^ depth;
	}

	static long compress(long x) {
		deflater.reset();
		deflater.setInput(input);
		deflater.finish();
		return x + deflater.deflate(output);
	}

	static void alpha(long until) {
		while (clock.getCurrentThreadCpuTime() < until)
			sink += calls(sink);
	}

	static void beta(long until) {
		while (clock.getCurrentThreadCpuTime() < until)
			for (int i = 0; i < 500; i++)
				sink += recurse(100, sink);
	}

	static void gamma(long until) {
		LongUnaryOperator lambda = x -> compress(x);

		while (clock.getCurrentThreadCpuTime() < until)
			for (int i = 0; i < 20; i++)
				sink += lambda.applyAsLong(sink);
	}

	public static void main(String[] arguments) throws Exception {
		long round = 100_000_000, rounds = Long.parseLong(arguments[0]) / 100;

		System.out.println("ready");
		while (!new File("go").exists())
			Thread.sleep(20);
		for (long i = 0; i < rounds; i++) {
			alpha(clock.getCurrentThreadCpuTime() + round / 2);
			beta(clock.getCurrentThreadCpuTime() + round * 3 / 10);
			gamma(clock.getCurrentThreadCpuTime() + round / 5);
		}
		Thread.sleep(500); // a profiler cannot read a process that has ended
	}
}
