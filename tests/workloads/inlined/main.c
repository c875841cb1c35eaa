/* Takes 7 faults in main;spin;outer;middle;inner. With an argument it then waits to be killed. */
#include "chain.h"

static inline __attribute__((always_inline)) void spin(int argc)
{
	/* Never run. It gives dwz something that the two units share. */
	if (argc > 9)
		middle();
	outer();
}

NOINLINE int main(int argc, char **argv __attribute__((unused)))
{
	spin(argc);
	return argc > 1 ? pause() : 0;
}
