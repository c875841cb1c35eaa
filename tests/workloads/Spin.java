// SPDX-License-Identifier: GPL-2.0-or-later
public class Spin {
	static long fibonacci(int n) {
		return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
	}

	public static void main(String[] arguments) {
		System.out.println(ProcessHandle.current().pid());
		System.err.println(fibonacci(41));
	}
}
