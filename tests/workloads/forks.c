// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * forks COUNT: starts so many children one after another, each of which exits at once. Prints the
 * microseconds of CPU time that one took, in the parent and the child together.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double microseconds(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e6 +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	double before = microseconds(RUSAGE_SELF);

	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			return 1;
	}
	if (count <= 0)
		return 2;
	printf("%.1f\n", (microseconds(RUSAGE_SELF) - before + microseconds(RUSAGE_CHILDREN)) /
				 (double)count);
	return 0;
}
