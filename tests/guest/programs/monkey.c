// SPDX-License-Identifier: GPL-2.0-or-later
/* monkey SEED STEPS: threads give shared contexts random commands, many of them wrong. */
#include <linux/perf_event.h>
#include <pthread.h>

#include "device.h"

#define THREADS 4
#define SLOTS 3
#define COMMANDS 11

/* dup2() replaces a slot's context while other threads are inside its commands. */
static int slots[SLOTS];
static unsigned steps, accepted[COMMANDS], refused[COMMANDS];
static char *edge; /* the last 8 bytes before an unmapped page */

union argument {
	struct sampletop_config config;
	struct sampletop_ring ring;
	struct sampletop_task task;
	struct sampletop_cpu_stats stats;
	struct sampletop_lists lists;
	uint32_t words[_IOC_SIZEMASK / 4 + 1];
};

static unsigned below(unsigned *seed, unsigned limit)
{
	return rand_r(seed) % limit;
}

static uint64_t odd_number(unsigned *seed)
{
	uint64_t power = 1ULL << below(seed, 64);

	return below(seed, 4) ? power - below(seed, 2) : -(uint64_t)below(seed, 100000);
}

static void make_config(unsigned *seed, struct sampletop_config *config)
{
	struct sampletop_event event = { .type = PERF_TYPE_SOFTWARE, .config = below(seed, 7) };

	config->flags = below(seed, 16) | (below(seed, 4) ? 0 : below(seed, 512));
	config->rate = 1 + below(seed, RATE);
	config->target = below(seed, 3);
	config->user_stack = below(seed, 3);
	config->budget_permille = 1 + below(seed, 30);
	config->nr_counters = below(seed, 3);
	for (unsigned i = 0; i < config->nr_counters; i++)
		config->counters[i] = event;
	if (config->flags & SAMPLETOP_ON_OVERFLOW)
		config->event = event;
	if (config->target == SAMPLETOP_TARGET_TASKS)
		config->max_tasks = 1 + below(seed, 16);
	if (config->target == SAMPLETOP_TARGET_CGROUP)
		config->cgroup_fd = STDIN_FILENO;
}

/* Lists that loop, that run off a mapping, or that lie anywhere. */
static void make_lists(unsigned *seed, struct sampletop_lists *lists)
{
	static void *loop[SAMPLETOP_MAX_NODE_BYTES / 8] = { loop };
	const uint64_t starts[] = { (uintptr_t)loop, (uintptr_t)edge, odd_number(seed) };

	lists->tid = gettid();
	for (int i = 0; i < SAMPLETOP_MAX_LISTS; i++)
		lists->lists[i] = (struct sampletop_list){
			.address = starts[below(seed, ARRAY_SIZE(starts))],
			.nr_hops = below(seed, 3),
			.size = 8 * below(seed, 65),
			.next = 8 * below(seed, 2),
			.side_size = 8 * below(seed, 65),
		};
}

static void make_argument(unsigned *seed, unsigned long code, union argument *argument)
{
	memset(argument, 0, sizeof(*argument));
	if (code == SAMPLETOP_IOC_CONFIGURE)
		make_config(seed, &argument->config);
	else if (code == SAMPLETOP_IOC_SET_LISTS)
		make_lists(seed, &argument->lists);
	else if (code == SAMPLETOP_IOC_ADD_RING)
		argument->ring = (struct sampletop_ring){ .cpu = below(seed, cpu_count()),
							  .bytes = 64 * KIB << below(seed, 2) };
	else if (code == SAMPLETOP_IOC_ADD_TASK)
		argument->task =
			(struct sampletop_task){ getpid() + below(seed, 8), below(seed, 4) };
	if (!below(seed, 4))
		argument->words[below(seed, _IOC_SIZE(code) / 4 + 1)] = odd_number(seed);
}

/* Keeps the newest ring's reader page, which may outlive its context. */
static void take_ring(unsigned *seed, int fd, struct sampletop_ring_reader **reader)
{
	size_t page = getpagesize(), size = page << below(seed, 8);
	char *odd = mmap(NULL, size, below(seed, 8), below(seed, 4), fd, page * below(seed, 40));

	if (odd != MAP_FAILED)
		munmap(odd, size);
	if (*reader)
		munmap(*reader, page);
	*reader = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(*reader != MAP_FAILED);
	close(fd);
}

static void give_command(unsigned *seed, int fd, struct sampletop_ring_reader **reader)
{
	static const unsigned long codes[COMMANDS] = {
		SAMPLETOP_IOC_INFO,	 SAMPLETOP_IOC_CONFIGURE, SAMPLETOP_IOC_ADD_RING,
		SAMPLETOP_IOC_ADD_TASK,	 SAMPLETOP_IOC_START,	  SAMPLETOP_IOC_PAUSE,
		SAMPLETOP_IOC_RESUME,	 SAMPLETOP_IOC_STOP,	  SAMPLETOP_IOC_STATUS,
		SAMPLETOP_IOC_CPU_STATS, SAMPLETOP_IOC_SET_LISTS,
	};
	unsigned which = below(seed, COMMANDS);
	unsigned long code = codes[which];
	union argument argument;
	void *const bad_pointers[] = { (void *)8, (void *)-4096, edge };
	void *pointer = _IOC_SIZE(code) ? &argument : NULL;
	bool wrong = false;

	if (code == SAMPLETOP_IOC_STOP && below(seed, 8))
		return;
	make_argument(seed, code, &argument);
	if (!below(seed, 8)) {
		unsigned size = below(seed, 2) ? below(seed, 400) : below(seed, _IOC_SIZEMASK);
		unsigned least =
			code == SAMPLETOP_IOC_CPU_STATS ? FIRST_STATS_BYTES : _IOC_SIZE(code);

		wrong = size < least || (size && !_IOC_SIZE(code));
		code = _IOC(_IOC_DIR(code), _IOC_TYPE(code), _IOC_NR(code), size);
	} else if (!below(seed, 8)) {
		pointer = bad_pointers[below(seed, ARRAY_SIZE(bad_pointers))];
		wrong = _IOC_SIZE(code) > (pointer == edge ? 8 : 0);
	}

	int result = ioctl(fd, code, pointer);

	CHECK(!wrong || result == -1);
	__atomic_fetch_add(result < 0 ? &refused[which] : &accepted[which], 1, __ATOMIC_RELAXED);
	if (result >= 0 && codes[which] == SAMPLETOP_IOC_ADD_RING)
		take_ring(seed, result, reader);
	if (result >= 0 && code == SAMPLETOP_IOC_CPU_STATS)
		CHECK(stats_balance(&argument.stats));
}

static void *run_thread(void *first_seed)
{
	struct sampletop_ring_reader *reader = NULL;
	unsigned seed = (uintptr_t)first_seed;

	for (unsigned step = 0; step < steps; step++) {
		int fd = slots[below(&seed, SLOTS)], fresh;
		unsigned action = below(&seed, 100);

		if (action < 1) {
			fresh = device_open();
			CHECK(dup2(fresh, fd) == fd && !close(fresh));
		} else if (action < 10 && reader) {
			reader->tail += below(&seed, 2) ? below(&seed, 4096) : odd_number(&seed);
		} else if (action < 15) {
			CHECK(poll(&(struct pollfd){ fd, POLLIN | POLLPRI, 0 }, 1,
				   below(&seed, 2)) >= 0);
		} else if (action < 18) {
			spin(PERIOD);
		} else {
			give_command(&seed, fd, &reader);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	size_t page = getpagesize();

	CHECK(argc == 3);
	steps = strtoul(argv[2], NULL, 10);
	edge = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(!mprotect(edge + page, page, PROT_NONE));
	edge += page - 8;
	CHECK(dup2(open("/sys/fs/cgroup", O_RDONLY), STDIN_FILENO) == STDIN_FILENO);
	for (int i = 0; i < SLOTS; i++)
		slots[i] = device_open();
	for (int i = 0; i < THREADS; i++) {
		uintptr_t seed = strtoul(argv[1], NULL, 10) * THREADS + i;

		CHECK(!pthread_create(&threads[i], NULL, run_thread, (void *)seed));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < COMMANDS; i++) {
		printf("command %d: %u accepted, %u refused\n", i, accepted[i], refused[i]);
		CHECK(accepted[i] && refused[i]);
	}
	return 0;
}
