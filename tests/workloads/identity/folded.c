/* Two functions that the linker can fold into one, each with an inlined call of its own. */
#include "../faults.h"

void unused(volatile char *page);
void used(volatile char *page);

static inline __attribute__((always_inline)) void unused_inner(volatile char *page)
{
	*page = 1; /* in unused */
}

static inline __attribute__((always_inline)) void used_inner(volatile char *page)
{
	*page = 1; /* in used */
}

NOINLINE void unused(volatile char *page)
{
	unused_inner(page);
}

NOINLINE void used(volatile char *page)
{
	used_inner(page);
}

NOINLINE int main(int argc, char **argv __attribute__((unused)))
{
	for (int i = 0; i < 7; i++)
		if (argc > 5)
			unused(fresh_page());
		else
			used(fresh_page());
	return 0;
}
