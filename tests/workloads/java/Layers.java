// SPDX-License-Identifier: GPL-2.0-or-later
// java Layers LIBRARY: once the file `go` exists, takes faults in fault_library.c below a lambda, a
// recursion and small methods that compilers inline. It then creates `done`, and stays.
import java.io.File;

public class Layers {
	static volatile boolean armed;

	static void inner() {
		if (armed)
			Faults.take(); // line: inner
	}

	static void outer() {
		inner(); // line: outer
	}

	static void recurse(int depth) {
		if (depth > 0)
			recurse(depth - 1); // line: recurse
		else
			outer();
	}

	public static void main(String[] arguments) throws Exception {
		Runnable lambda = () -> recurse(40);

		System.load(arguments[0]);
		Class.forName("Faults");
		lambda.run();
		System.out.println("ready");
		while (!new File("go").exists())
			Thread.sleep(20);
		armed = true;
		lambda.run(); // line: main
		new File("done").createNewFile();
		Thread.sleep(Long.MAX_VALUE); // line: sleep
	}
}
