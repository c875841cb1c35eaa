// SPDX-License-Identifier: GPL-2.0-or-later
/* Leaves its CPU 300 times, and does nothing else. */
#include <unistd.h>

int main(void)
{
	for (int i = 0; i < 300; i++)
		usleep(2000);
	return 0;
}
