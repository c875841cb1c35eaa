/* A library whose run() takes COUNT faults in a function called NAME. */
#include "faults.h"

__asm__(".hidden _etext"); /* faults.h means this library's own */

#ifndef NAME
#define NAME work
#define COUNT 7
#endif

void run(void);

static NOINLINE void NAME(void)
{
	FAULT(COUNT);
}

NOINLINE void run(void)
{
	NAME();
	/* Leaves nothing behind, so that the next plugin is loaded at the same address. */
	munmap((void *)fresh_page(), FAULT_PAGE);
}
