// SPDX-License-Identifier: GPL-2.0-or-later
/* Leaves its CPU 100 times, and does nothing else. */
#include <unistd.h>

int main(void)
{
	for (int i = 0; i < 100; i++)
		usleep(500);
	return 0;
}
