/* The function that the chain is inlined into, in a compilation unit of its own. */
#include "chain.h"

NOINLINE void outer(void)
{
	middle();
}
