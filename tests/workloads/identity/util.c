/* Built several times over. ENTRY takes COUNT faults in its own work(), 2 of them in work.cold. */
#include "../faults.h"

#ifndef ENTRY
#define ENTRY from_a
#define COUNT 5
#endif

void ENTRY(void);

static NOINLINE __attribute__((cold)) void complain(void)
{
}

static NOINLINE void work(int is_rare)
{
	FAULT(COUNT - 2);
	if (is_rare) {
		complain();
		*fresh_page() = 1;
		*fresh_page() = 1;
	}
}

NOINLINE void ENTRY(void)
{
	work(1);
}
