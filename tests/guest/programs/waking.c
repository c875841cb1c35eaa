// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * waking CASE: waits whose wakers are known. On one CPU and the instruction clock, each of the
 * ROUNDS waits blocks, since its waker first sleeps.
 *
 *   pipe      await_byte() is woken by a child's send_byte()
 *   loopback  the same, over TCP
 *   timer     nap() is woken by a timer, which interrupts a child's spin()
 *   interrupt await_samples() is woken by another kind of interrupt, likewise
 *   read      await_byte() reads its input
 *   write     send_byte() writes to its output, from a thread named "courier"
 */
#include <arpa/inet.h>
#include <err.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum {
	ROUNDS = 5,
	PAUSE_US = 20000
};

static NOINLINE void nap(void)
{
	if (usleep(PAUSE_US))
		err(1, "usleep");
}

static NOINLINE void send_byte(int fd)
{
	if (write(fd, "x", 1) != 1)
		err(1, "write");
}

static NOINLINE void await_byte(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		err(1, "read");
}

/* The kernel wakes the reader of a ring from an interrupt that it sends to itself. */
static NOINLINE void await_samples(pid_t child)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = PAUSE_US * 1000ULL,
					.wakeup_events = 1 };
	struct pollfd ring = { .fd = (int)syscall(SYS_perf_event_open, &attr, child, -1, -1, 0),
			       .events = POLLIN };

	if (mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ, MAP_SHARED, ring.fd, 0) == MAP_FAILED)
		err(1, "perf_event_open");
	for (int i = 0; i < ROUNDS; i++)
		poll(&ring, 1, -1);
}

static NOINLINE void spin(void)
{
	for (;;)
		__asm__ volatile(".rept 200; nop; .endr");
}

static void *send_all(void *fd)
{
	pthread_setname_np(pthread_self(), "courier");
	for (int i = 0; i < ROUNDS; i++) {
		nap();
		send_byte(*(int *)fd);
	}
	return NULL;
}

static void await_all(int fd)
{
	for (int i = 0; i < ROUNDS; i++)
		await_byte(fd);
}

static void connect_on_loopback(int ends[2])
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	if (listener < 0 || ends[1] < 0 || bind(listener, (void *)&address, size) ||
	    listen(listener, 1) || getsockname(listener, (void *)&address, &size) ||
	    connect(ends[1], (void *)&address, size) ||
	    (ends[0] = accept(listener, NULL, NULL)) < 0)
		err(1, "loopback");
}

static void exchange(int ends[2])
{
	if (!fork()) {
		send_all(&ends[1]);
		_exit(0);
	}
	await_all(ends[0]);
	wait(NULL);
}

static void beside_a_spinner(bool naps)
{
	pid_t child = fork();

	if (!child)
		spin();
	if (!naps)
		await_samples(child);
	for (int i = 0; naps && i < ROUNDS; i++)
		nap();
	kill(child, SIGKILL);
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	int ends[2] = { STDIN_FILENO, STDOUT_FILENO };
	pthread_t courier;

	if (!strcmp(name, "pipe") && !pipe(ends)) {
		exchange(ends);
	} else if (!strcmp(name, "loopback")) {
		connect_on_loopback(ends);
		exchange(ends);
	} else if (!strcmp(name, "timer") || !strcmp(name, "interrupt")) {
		beside_a_spinner(!strcmp(name, "timer"));
	} else if (!strcmp(name, "read")) {
		await_all(ends[0]);
	} else if (!strcmp(name, "write")) {
		pthread_create(&courier, NULL, send_all, &ends[1]);
		pthread_join(courier, NULL);
	} else {
		errx(2, "usage: waking pipe|loopback|timer|interrupt|read|write");
	}
	return 0;
}
