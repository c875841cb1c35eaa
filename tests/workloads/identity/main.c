/* Three functions called work: 3 faults in this one, 5 and 7 in those of a/ and b/util.c. */
#include "../faults.h"

void from_a(void);
void from_b(void);
void work(void);

NOINLINE void work(void)
{
	FAULT(3);
}

NOINLINE int main(void)
{
	work();
	from_a();
	from_b();
	return 0;
}
