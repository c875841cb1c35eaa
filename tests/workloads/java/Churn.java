// SPDX-License-Identifier: GPL-2.0-or-later
// java Churn ROUNDS: loads, runs and unloads two classes in turn, so that each one's methods and
// compiled code take the other's addresses. Only viaRed ever calls Red, and only viaBlue Blue.
import java.nio.file.Files;
import java.nio.file.Paths;

public class Churn {
	public interface Work {
		default long red(long x) { return x; }
		default long blue(long x) { return x; }
	}

	public static class Red implements Work {
		public long red(long x) {
			for (int i = 0; i < 1000; i++)
				x = x * 31 + (x >>> 7);
			return x;
		}
	}

	public static class Blue implements Work {
		public long blue(long x) {
			for (int i = 0; i < 1000; i++)
				x = x * 31 + (x >>> 7);
			return x;
		}
	}

	static class Loader extends ClassLoader {
		Work load(String name) throws Exception {
			byte[] code = Files.readAllBytes(
				Paths.get(System.getProperty("java.class.path"), name + ".class"));

			return (Work)defineClass(name, code, 0, code.length).getConstructor().newInstance();
		}
	}

	static long sink = 1;

	static void viaRed(Work work) {
		for (int i = 0; i < 3000; i++)
			sink += work.red(sink);
	}

	static void viaBlue(Work work) {
		for (int i = 0; i < 3000; i++)
			sink += work.blue(sink);
	}

	public static void main(String[] arguments) throws Exception {
		for (int i = Integer.parseInt(arguments[0]); i > 0; i--) {
			viaRed(new Loader().load("Churn$Red"));
			System.gc();
			viaBlue(new Loader().load("Churn$Blue"));
			System.gc();
		}
	}
}
