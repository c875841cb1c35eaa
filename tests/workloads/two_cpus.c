// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes 600 page faults in on_first_cpu() and 200 in on_second_cpu(), on the first two CPUs that it
 * may use, and prints their numbers. With one CPU it uses that one twice.
 */
#include <err.h>
#include <sched.h>

#include "faults.h"

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot move to CPU %d", cpu);
}

static NOINLINE void on_first_cpu(void)
{
	FAULT(300);
}

static NOINLINE void on_second_cpu(void)
{
	FAULT(100);
}

int main(void)
{
	int cpus[2] = { 0 }, found = 0;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "cannot list the CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	if (found == 1)
		cpus[1] = cpus[0];
	for (int round = 0; round < 2; round++) {
		move_to(cpus[0]);
		on_first_cpu();
		move_to(cpus[1]);
		on_second_cpu();
	}
	printf("%d %d\n", cpus[0], cpus[1]);
	return 0;
}
