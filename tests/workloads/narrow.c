// SPDX-License-Identifier: GPL-2.0-or-later
/* A 32-bit x86 program that needs no 32-bit libraries. It starts at start(). */

void start(void);

__attribute__((noinline)) static void spin(void)
{
	for (volatile int i = 0; i < 100000000; i++)
		;
}

void start(void)
{
	spin();
#ifdef __i386__
	__asm__ volatile("int $0x80" : : "a"(1), "b"(0));
#endif
}
