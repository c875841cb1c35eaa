// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * waking CASE: waits whose wakers are known. On one CPU and the instruction clock, each of the
 * ROUNDS waits blocks, since its waker first sleeps.
 *
 *   pipe      await_byte() is woken by a child's send_byte()
 *   loopback  the same, over TCP
 *   timer     nap() is woken by a timer, which interrupts a child's spin()
 *   read      await_byte() reads its input
 *   write     send_byte() writes to its output, from a thread named "courier"
 *   file PATH read_file() waits for the device that holds the file, while a child spins
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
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

static NOINLINE void read_file(const char *path)
{
	static char page[4096] __attribute__((aligned(4096)));
	int fd = open(path, O_RDONLY | O_DIRECT);

	if (read(fd, page, sizeof(page)) <= 0)
		err(1, "%s", path);
	close(fd);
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

static void beside_a_spinner(const char *path)
{
	pid_t child = fork();

	if (!child)
		spin();
	for (int i = 0; i < ROUNDS; i++) {
		if (path)
			read_file(path);
		else
			nap();
	}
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
	} else if (!strcmp(name, "timer") || !strcmp(name, "file")) {
		beside_a_spinner(argv[2]);
	} else if (!strcmp(name, "read")) {
		await_all(ends[0]);
	} else if (!strcmp(name, "write")) {
		pthread_create(&courier, NULL, send_all, &ends[1]);
		pthread_join(courier, NULL);
	} else {
		errx(2, "usage: waking pipe|loopback|timer|read|write|file PATH");
	}
	return 0;
}
