/* Functions with the symbols that other compilers give them. They take 3 and 4 faults. */
#include "../faults.h"

/* template <std::integral T> void constrained(T) */
void constrained(void) __asm__("_Z11constrainedITkSt8integraliEvT_");
/* No demangler knows this one. */
void from_the_future(void) __asm__("_Z15from_the_futureIYYY");

NOINLINE void constrained(void)
{
	FAULT(3);
}

NOINLINE void from_the_future(void)
{
	FAULT(4);
}

NOINLINE int main(void)
{
	constrained();
	from_the_future();
	return 0;
}
