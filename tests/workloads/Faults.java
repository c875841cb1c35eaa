// java Faults LIBRARY: once the file `go` exists, calls drive, descend and fault_library.c.
public class Faults {
	static native void take();

	static void descend() {
		take();
	}

	static void drive() {
		descend();
	}

	public static void main(String[] arguments) throws InterruptedException {
		System.load(arguments[0]);
		System.out.println("ready");
		while (!new java.io.File("go").exists())
			Thread.sleep(20);
		drive();
	}
}
