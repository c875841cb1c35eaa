// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes recordings in which the order of events matters: scenes stall|build FILE
 *
 * stall: 4 s of a server, in two segments, with waits, wakers, timed calls and memory. `worker`
 * handles a request every 20 ms; two of the 200 are slow. At 1.9 s `holder` sleeps with a lock, for
 * which `first` and `second` wait in turn. Memory rises from 2.5 to 3 s, and falls at 3.5 s.
 *
 * build: 5,002 processes, with CPU samples only. It is serial for 2 s, eight-way parallel for
 * 13.2 s, and then links for 4.8 s.
 */
#include <stdio.h>

#include "base/clock.h"
#include "profile/builder.h"
#include "profile/event_type.h"
#include "query/site.h"
#include "recording/writer.h"

#define ADD(self, table, type, ...) \
	builder_add(&(self)->builder, table, &(struct type){ __VA_ARGS__ })
#define TEXT(self, text) builder_text(&(self)->builder, text)

enum {
	CLOCK,
	OFF_CPU,
	CALLS,
	LIVE
};

/* Each scene is played whole for each segment, which keeps the part from `from` to `to`. */
struct scene {
	struct builder builder;
	struct map frames;
	uint64_t from, to; /* these and `now` are in milliseconds */
	uint64_t now;
	uint32_t thread;
};

/* "main;work;2read;3sys_read", where 2 marks libc and 3 the kernel. */
static uint32_t add_stack(struct scene *self, const char *frames)
{
	AUTO_FREE char *copy = mem_strdup(frames);
	uint32_t stack = STACK_END_COMPLETE;

	for (char *rest = copy, *word; (word = strsep(&rest, ";"));) {
		uint32_t module = *word == '2' || *word == '3' ? (uint32_t)(*word++ - '0') : 1;
		uint32_t id = (uint32_t)map_get(&self->frames, site_hash(word));

		if (!id) {
			struct function_row function = { .name = TEXT(self, word),
							 .module = module };
			struct location_row location = { .function = builder_function(
								 &self->builder, &function) };

			id = builder_new_id(&self->builder, TABLE_FRAME);
			ADD(self, TABLE_FRAME, frame_row, id, module,
			    builder_location(&self->builder, &location), site_hash(word) >> 44);
			map_put(&self->frames, site_hash(word), id);
		}
		stack = builder_stack(&self->builder, stack, id);
	}
	return stack;
}

static bool is_kept(const struct scene *self, uint64_t time)
{
	return time > self->from && time <= self->to;
}

static void run_until(struct scene *self, uint64_t end, const char *frames)
{
	uint32_t stack = end > self->from && self->now < self->to ? add_stack(self, frames) : 0;

	while (self->now < end)
		if (is_kept(self, ++self->now))
			ADD(self, TABLE_SAMPLE, sample_row, self->now * MSEC, MSEC, stack,
			    self->thread, .event = CLOCK);
}

static void add_interval(struct scene *self, uint64_t start, uint8_t event, enum wait_kind wait,
			 const char *frames)
{
	uint64_t from = MAX(start, self->from), to = MIN(self->now, self->to);

	if (from < to)
		ADD(self, TABLE_SAMPLE, sample_row, to * MSEC, (to - from) * MSEC,
		    add_stack(self, frames), self->thread, .event = event, .wait = (uint8_t)wait,
		    .flags = (from > start ? SAMPLE_CONTINUED : 0) |
			     (to < self->now ? SAMPLE_OPEN : 0));
}

static void wait_until(struct scene *self, uint64_t end, enum wait_kind wait, const char *frames)
{
	uint64_t start = self->now;

	self->now = end;
	add_interval(self, start, OFF_CPU, wait, frames);
}

/* A `waker` of 0 is a timer. */
static void wake(struct scene *self, uint64_t time, uint32_t waker, const char *frames)
{
	if (is_kept(self, time))
		ADD(self, TABLE_WAKEUP, wakeup_row, time * MSEC, self->thread, waker,
		    add_stack(self, frames), waker ? WAKEUP_TASK : WAKEUP_TIMER);
}

static uint32_t add_process(struct scene *self, uint32_t pid, const char *name, uint64_t start,
			    uint64_t end)
{
	uint32_t id = builder_new_id(&self->builder, TABLE_PROCESS);

	ADD(self, TABLE_PROCESS, process_row, id, pid, 0, TEXT(self, name), .serial = pid,
	    .start = start * MSEC, .end = end * MSEC);
	return id;
}

static void add_thread(struct scene *self, uint32_t process, uint32_t tid, const char *name,
		       uint64_t start, uint64_t end)
{
	self->thread = builder_new_id(&self->builder, TABLE_THREAD);
	self->now = start;
	ADD(self, TABLE_THREAD, thread_row, self->thread, process, tid, 0, TEXT(self, name),
	    100000 + tid, .start = start * MSEC, .end = end * MSEC);
}

static void describe(struct scene *self, const char *target, uint32_t flags)
{
	static const char *const modules[] = { "/usr/bin/app", "/usr/lib/libc.so.6", "[kernel]" };

	ADD(self, TABLE_RUN, run_row, .target = TEXT(self, target), .backend = TEXT(self, "kmod"),
	    .flags = RUN_ENDED | flags, .arch = ARCH_X86_64);
	ADD(self, TABLE_EVENT, event_row, CLOCK, TEXT(self, "cpu-clock"), EVENT_TIME,
	    .frequency = 1000);
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		ADD(self, TABLE_MODULE, module_row, builder_new_id(&self->builder, TABLE_MODULE),
		    TEXT(self, modules[i]), .kind = i == 2 ? MODULE_KERNEL : MODULE_FILE);
}

#define HANDLE "main;serve;handle"
#define POLL ";2epoll_wait;3ep_poll;3schedule"
#define LOCK ";2pthread_mutex_lock;3futex_wait;3schedule"
#define UNLOCK ";2pthread_mutex_unlock;3futex_wake;3try_to_wake_up"

static void play_requests(struct scene *self)
{
	for (uint64_t start = 0; start < 4000; start += 20) {
		run_until(self, start + 2, HANDLE ";parse");
		if (start % 2000 == 1000) {
			run_until(self, start + 12, HANDLE ";rebuild_cache");
			if (start == 1000)
				wake(self, start + 14, self->thread + 2,
				     "2clone3;work;compute;2write");
			wait_until(self, start + 14, WAIT_IO, HANDLE ";load;2read;3io_schedule");
		}
		run_until(self, self->now + 2, HANDLE ";render");
		add_interval(self, start, CALLS, WAIT_NONE, HANDLE);
		wait_until(self, start + 20, WAIT_POLL, "main;serve" POLL);
	}
}

static void play_convoy(struct scene *self, uint32_t process)
{
	add_thread(self, process, 101, "holder", 1800, 2300);
	run_until(self, 1900, "2clone3;refresh;reload");
	wake(self, 2090, 0, "3hrtimer_wakeup");
	wait_until(self, 2090, WAIT_SLEEP, "2clone3;refresh;reload;2nanosleep;3schedule");
	run_until(self, 2300, "2clone3;refresh;reload");

	add_thread(self, process, 102, "first", 1000, 3000);
	run_until(self, 1910, "2clone3;work;compute");
	wake(self, 2100, self->thread - 1, "2clone3;refresh;reload" UNLOCK);
	wait_until(self, 2102, WAIT_LOCK, "2clone3;work;update" LOCK);
	run_until(self, 2110, "2clone3;work;update");
	run_until(self, 3000, "2clone3;work;compute");

	add_thread(self, process, 103, "second", 1000, 3000);
	run_until(self, 1900, "2clone3;work;compute");
	wake(self, 2110, self->thread - 1, "2clone3;work;update" UNLOCK);
	wait_until(self, 2111, WAIT_LOCK, "2clone3;work;lookup" LOCK);
	run_until(self, 2500, "2clone3;work;compute");
	run_until(self, 3000, "2clone3;work;fill_cache");
}

static void play_memory(struct scene *self)
{
	for (uint64_t time = self->from + 100; time <= self->to; time += 100) {
		uint64_t cache = time >= 3500 ? 100 : 60 * (CLAMP(time, 2500, 3000) - 2500) / 100;
		struct sample_row row = { time * MSEC, 60 * MIB,
					  add_stack(self, "2clone3;work;fill_cache"), self->thread,
					  .event = LIVE };

		ADD(self, TABLE_MEMORY, memory_row, time * MSEC, (100 + cache) * MIB,
		    .peak = (100 + (time >= 3000 ? 300 : cache)) * MIB, .thread = 1);
		if (time == 3500) {
			row.weight = 200 * MIB;
			row.flags = SAMPLE_FREED;
		}
		if (time == 3500 || (time > 2500 && time <= 3000))
			builder_add(&self->builder, TABLE_SAMPLE, &row);
	}
}

static void play_stall(struct scene *self)
{
	const struct event_type *const types[] = { &event_type_off_cpu, &event_type_calls,
						   &event_type_live };
	uint32_t process = add_process(self, 100, "server", 0, 0);

	describe(self, "server (100)", RUN_WAKERS);
	for (uint32_t i = 0; i < ARRAY_SIZE(types); i++)
		ADD(self, TABLE_EVENT, event_row, OFF_CPU + i, TEXT(self, types[i]->name),
		    .flags = types[i]->flags);
	add_thread(self, process, 100, "worker", 0, 0);
	play_requests(self);
	play_convoy(self, process);
	play_memory(self);
}

static void play_job(struct scene *self, uint32_t pid, const char *name, uint64_t start,
		     uint64_t length)
{
	static const char *const phases[] = { "main;parse", "main;optimise", "main;emit" };
	uint64_t end = start + length;

	if (end <= self->from || start >= self->to)
		return;

	uint64_t known_end = end <= self->to ? end : 0;
	uint32_t process = add_process(self, pid, name, start, known_end);

	/* Before exec it had its parent's name, in a row that never ends. */
	add_thread(self, process, pid, "make", start, 0);
	add_thread(self, process, pid, name, start, known_end);
	if (!strcmp(name, "cc1"))
		for (uint64_t i = 0; i < 3; i++)
			run_until(self, start + length * (2 * i + 1) / 5, phases[i]);
	run_until(self, end, !strcmp(name, "ld") ? "main;relocate" : "main;2read");
}

static void play_build(struct scene *self)
{
	uint32_t pid = 1000;

	describe(self, "make -j8", RUN_LAUNCHED);
	add_thread(self, add_process(self, pid, "make", 0, 0), pid, "make", 0, 0);
	run_until(self, 1, "main;read_makefile");
	for (uint64_t i = 0; i < 200; i++)
		play_job(self, ++pid, "conftest", 10 * i + !i, 10 - !i);
	for (uint64_t i = 0; i < 2400; i++) {
		play_job(self, ++pid, "cc1", 2000 + i / 8 * 44, 43);
		play_job(self, ++pid, "as", 2043 + i / 8 * 44, 1);
	}
	play_job(self, ++pid, "ld", 15200, 4800);
}

static int compare_times(const void *left, const void *right)
{
	const struct sample_row *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->thread, b->thread) ?: a->event - b->event;
}

int main(int argc, char **argv)
{
	bool is_build = argc > 1 && !strcmp(argv[1], "build");
	uint64_t length = is_build ? 20000 : 4000, step = is_build ? 5000 : 2000;
	struct error err = { 0 };
	struct writer *writer = writer_open(argc > 2 ? argv[2] : "-", &err);
	bool ok = writer;

	for (uint64_t from = 0; ok && from < length; from += step) {
		struct scene scene = { .from = from, .to = from + step };

		builder_init(&scene.builder, (uint32_t)(from / step), from * MSEC);
		(is_build ? play_build : play_stall)(&scene);
		vec_sort(&scene.builder.chunk->rows.samples, compare_times);

		struct chunk *chunk = builder_take(&scene.builder, scene.to * MSEC);

		ok = writer_add(writer, chunk, &err);
		chunk_release(chunk);
		builder_deinit(&scene.builder);
		map_deinit(&scene.frames);
	}
	ok = ok && writer_finish(writer, &err);
	writer_close(writer);
	return ok ? 0 : error_print(&err);
}
