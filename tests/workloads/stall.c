// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For the picture of the timeline: two workers serve requests, and both stall when a third thread
 * reloads the configuration with their lock held.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
/* Under QEMU's instruction clock each round takes a microsecond, and costs the host little. */
#define WORK(microseconds)                                   \
	for (int round = 0; round < (microseconds); round++) \
	__asm__ volatile(".rept 1000; nop; .endr")

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool done;

static KEEP void parse_request(void)
{
	WORK(3000);
}

static KEEP void render_reply(void)
{
	WORK(4000);
}

static KEEP void handle_request(void)
{
	parse_request();
	pthread_rwlock_rdlock(&lock);
	render_reply();
	pthread_rwlock_unlock(&lock);
	__asm__ volatile("");
}

static void *serve(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	while (!done) {
		handle_request();
		usleep(14000);
	}
	return unused;
}

static KEEP void fetch_config(void)
{
	usleep(70000);
	__asm__ volatile("");
}

static KEEP void compile_rules(void)
{
	WORK(60000);
}

static KEEP void reload_config(void)
{
	pthread_rwlock_wrlock(&lock);
	fetch_config();
	compile_rules();
	pthread_rwlock_unlock(&lock);
	__asm__ volatile("");
}

int main(void)
{
	pthread_t workers[2];

	/* The profiler reads debug info first, and would compete for the CPUs. */
	for (int i = 0; i < 60; i++)
		usleep(50000);
	for (int i = 0; i < 2; i++) {
		pthread_create(&workers[i], NULL, serve, NULL);
		usleep(10000);
	}
	usleep(90000);
	reload_config();
	usleep(90000);
	done = true;
	for (int i = 0; i < 2; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
