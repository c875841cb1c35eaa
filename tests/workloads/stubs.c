/* Never run: it only calls the C library, for the tests of PLT stubs. */
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	return getpid() + isatty(argc) + (strcmp(argv[0], argv[1]) > 0);
}
