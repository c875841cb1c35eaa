// SPDX-License-Identifier: GPL-2.0-or-later
#include "simulation.h"

#include <err.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "pipeline/unwind_workers.h"
#include "resolve/resolver.h"

/* The linker's --wrap sends the program's calls of `name` to wrapped_name(). */
#define WRAP(name)                                                \
	__typeof__(name) wrapped_##name __asm__("__wrap_" #name); \
	__typeof__(name) real_##name __asm__("__real_" #name)

WRAP(clock_gettime);
WRAP(resolver_push);
WRAP(perf_source_open);
WRAP(unwind_workers_max);

#define SIMULATION(base) CONTAINER_OF(base, struct simulation, source)

static _Atomic uint64_t skipped, resolved;
static FILE *new_tape;

void simulation_skip(uint64_t nanoseconds)
{
	skipped += nanoseconds;
}

uint64_t simulation_resolved(void)
{
	return resolved;
}

int wrapped_clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = real_clock_gettime(clock, now);

	if (clock == CLOCK_MONOTONIC) {
		uint64_t time = (uint64_t)now->tv_sec * SEC + now->tv_nsec + skipped;

		*now = (struct timespec){ (time_t)(time / SEC), (long)(time % SEC) };
	}
	return result;
}

void wrapped_resolver_push(struct resolver *resolver, struct raw_batch *batch)
{
	uint64_t watermark = batch->watermark;

	if (new_tape)
		tape_write(new_tape, batch);
	real_resolver_push(resolver, batch);
	resolved = watermark;
}

unsigned wrapped_unwind_workers_max(void)
{
	const char *workers = getenv("WORKERS");

	return workers ? (unsigned)strtoul(workers, NULL, 10) : real_unwind_workers_max();
}

static bool simulation_start(struct source *source, struct raw_batch *batch, uint64_t now,
			     struct error *error UNUSED)
{
	SIMULATION(source)->time = now;
	if (getenv("RINGS"))
		rings_start(SIMULATION(source), batch);
	return true;
}

static void simulation_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct simulation *simulation = SIMULATION(source);
	uint64_t ticks;

	if (read(simulation->timer, &ticks, sizeof(ticks)) < 0 && errno != EAGAIN)
		err(1, "timer");
	if (!simulation->stopped)
		(getenv("RINGS") ? rings_drain : day_drain)(simulation, batch, now);
}

/* Leaves what was simulated in the file `simulated`, for the bench to compare with. */
static void simulation_stop(struct source *source)
{
	struct simulation *simulation = SIMULATION(source);
	FILE *file = fopen("simulated", "we");

	if (!file)
		err(1, "simulated");
	fprintf(file, "%llu %llu\n", (unsigned long long)simulation->made,
		(unsigned long long)simulation->most_descriptors);
	fclose(file);
	simulation->stopped = true;
	timerfd_settime(simulation->timer, 0, &(struct itimerspec){ 0 }, NULL);
}

static void simulation_destroy(struct source *source)
{
	struct simulation *simulation = SIMULATION(source);

	if (!getenv("RINGS"))
		day_clean_up(simulation);
	close(simulation->timer);
	tape_deinit(&simulation->tape);
	free(simulation);
}

static const struct source_ops simulation_ops = {
	.start = simulation_start,
	.drain = simulation_drain,
	.stop = simulation_stop,
	.destroy = simulation_destroy,
};

static struct source *simulation_open(const struct source_setup *setup, const char *tape,
				      const char *number)
{
	struct simulation *simulation = mem_new(struct simulation);
	struct timespec every = { .tv_nsec = (long)(getenv("RINGS") ? 5 * MSEC : MSEC) };

	simulation->source.ops = &simulation_ops;
	simulation->number = strtoul(number, NULL, 10);
	simulation->period = SEC / setup->options->frequency;
	simulation->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (timerfd_settime(simulation->timer, 0, &(struct itimerspec){ every, every }, NULL) ||
	    epoll_ctl(setup->epoll, EPOLL_CTL_ADD, simulation->timer,
		      &(struct epoll_event){ .events = EPOLLIN | EPOLLET }))
		err(1, "timer");
	tape_load(&simulation->tape, tape);
	tape_add_event(setup->batch, setup->options->frequency);
	return &simulation->source;
}

struct source *wrapped_perf_source_open(const struct source_setup *setup,
					const struct event_list *events,
					struct sampler_facts *facts, struct error *error)
{
	const char *tape = getenv("TAPE"), *number = getenv("RINGS") ?: getenv("BIRTHS");

	if (tape && number) {
		*facts = (struct sampler_facts){ .event_count = 1 };
		return simulation_open(setup, tape, number);
	}
	if (tape && !(new_tape = fopen(tape, "we")))
		err(1, "%s", tape);
	return real_perf_source_open(setup, events, facts, error);
}
