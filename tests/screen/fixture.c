// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes a recording that is the same on every machine: a host with a web server and a VM.
 *
 * usage: [WAITS=1|bare] [SEGMENT=SECONDS] fixture FILE [CPUS [SECONDS [VARIETY]]]
 *
 * The server's collect_garbage runs from 12.0 to 12.5 s only. With VARIETY, stacks end in that many
 * further functions, which makes for a large call tree. WAITS adds the event off-cpu; with "bare"
 * its samples have no stacks, as for a plain user.
 */
#include <stdio.h>
#include <xxhash.h>

#include "base/clock.h"
#include "profile/builder.h"
#include "recording/writer.h"

#define ADD(self, table, type, ...) \
	builder_add(&(self)->builder, table, &(struct type){ __VA_ARGS__ })
#define TEXT(self, text) builder_text(&(self)->builder, text)

enum {
	DEPTH = 60
};
enum {
	WORKER = 1,
	LOGGER,
	HELPER,
	VMM,
	VCPU0,
	VCPU1,
	THREADS = VCPU1
};
enum {
	SERVER = 1,
	LIBC,
	KERNEL,
	JIT,
	GUEST,
	QEMU
};
enum {
	CLOCK,
	OFF_CPU
};

/* A frame is a module's number and a name, after "+" if it is inlined into the frame before. */
#define START "1_start;2__libc_start_main;1main;"
#define SERVE START "1serve;"

static const struct story {
	unsigned share; /* of 100 */
	uint32_t thread;
	enum sample_mode mode;
	enum stack_end end;
	const char *stack;
} stories[] = {
	{ 24, WORKER, MODE_USER, STACK_END_COMPLETE, SERVE "1parse_request;1scan_headers" },
	{ 9, WORKER, MODE_USER, STACK_END_COMPLETE,
	  SERVE "1parse_request;1scan_headers;+1is_space" },
	{ 9, WORKER, MODE_USER, STACK_END_COMPLETE, SERVE "1parse_request;2memcpy" },
	{ 3, WORKER, MODE_USER, STACK_END_COMPLETE, SERVE "1render;2memcpy" },
	{ 8, WORKER, MODE_USER, STACK_END_COMPLETE, SERVE "1render;4Template.fill" },
	{ 6, WORKER, MODE_USER, STACK_END_COMPLETE, SERVE "1render;1walk;1walk;1walk;1walk" },
	{ 7, WORKER, MODE_KERNEL, STACK_END_COMPLETE, SERVE "2write;3ksys_write;3tcp_sendmsg" },
	{ 5, WORKER, MODE_USER, STACK_END_COMPLETE,
	  SERVE "1std::vector<std::pair<int, Session>, std::allocator<std::pair<int, Session> > >::"
		"push_back(std::pair<int, Session> const&)" },
	{ 1, WORKER, MODE_USER, STACK_END_COPY_CUT, "1walk;1walk" },
	{ 4, LOGGER, MODE_USER, STACK_END_COMPLETE, "2clone3;1log_loop;1文字列を整える" },
	{ 2, LOGGER, MODE_USER, STACK_END_COMPLETE,
	  "2clone3;1log_loop;1cafe\xcc\x81_e\xcc\x81te\xcc\x81" },
	{ 2, HELPER, MODE_USER, STACK_END_COMPLETE, START "1evil\033]0:owned\a\033[2J\n\xff" },
	{ 2, HELPER, MODE_USER, STACK_END_COMPLETE, NULL /* a deep one */ },
	{ 10, VCPU0, MODE_GUEST_KERNEL, STACK_END_NOT_ASKED, "5clear_page_erms" },
	{ 4, VCPU1, MODE_GUEST_USER, STACK_END_NOT_ASKED, "5[guest user]" },
	{ 3, VCPU1, MODE_KERNEL, STACK_END_COMPLETE, "2clone3;6kvm_cpu_exec;2ioctl;3vcpu_run" },
	{ 1, VMM, MODE_USER, STACK_END_COMPLETE, "6_start;6main_loop_wait" },
};

struct fixture {
	struct builder builder;
	struct map frames;
	uint32_t stacks[ARRAY_SIZE(stories)], spike, wait;
	uint64_t cpus, variety, segment_seconds;
	bool has_waits, has_bare_waits;
};

static uint32_t add_frame(struct fixture *self, const char *word, uint32_t caller,
			  uint32_t *location)
{
	uint32_t module = (uint32_t)(*word - '0');
	uint64_t hash = XXH3_64bits(word, strlen(word));
	uint32_t id = (uint32_t)map_get(&self->frames, hash + caller);
	struct function_row function = { .name = TEXT(self, word + 1), .module = module };
	bool is_web = module == SERVER;

	*location = builder_location(
		&self->builder,
		&(struct location_row){ builder_function(&self->builder, &function), caller,
					TEXT(self, !is_web    ? ""
						   : hash & 1 ? "http.c"
							      : "page.c"),
					is_web ? (uint32_t)(hash % 400 + 1) : 0 });
	if (!id) {
		id = builder_new_id(&self->builder, TABLE_FRAME);
		ADD(self, TABLE_FRAME, frame_row, id, module, *location, hash >> 44);
		map_put(&self->frames, hash + caller, id);
	}
	return id;
}

static uint32_t add_stack(struct fixture *self, uint32_t stack, const char *frames)
{
	AUTO_FREE char *copy = mem_strdup(frames);
	uint32_t parent = stack, location = 0;

	for (char *rest = copy, *word; (word = strsep(&rest, ";"));) {
		bool inlined = *word == '+';
		uint32_t frame = add_frame(self, word + inlined, inlined ? location : 0, &location);

		parent = inlined ? parent : stack;
		stack = builder_stack(&self->builder, parent, frame);
	}
	return stack;
}

static uint32_t add_deep_stack(struct fixture *self)
{
	uint32_t stack = add_stack(self, STACK_END_COMPLETE, START "1descend");

	for (int level = 0; level < DEPTH; level++)
		stack = add_stack(self, stack, level % 2 ? "1ping" : "1pong");
	return add_stack(self, stack, "1rock_bottom");
}

static void add_code(struct fixture *self)
{
	static const struct {
		const char *path;
		enum module_kind kind;
	} modules[] = {
		{ "/usr/sbin/webd", MODULE_FILE }, { "/usr/lib/libc.so.6", MODULE_FILE },
		{ "[kernel]", MODULE_KERNEL },	   { "[jit]", MODULE_JIT },
		{ "[guest db]", MODULE_GUEST },	   { "/usr/bin/qemu", MODULE_FILE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		ADD(self, TABLE_MODULE, module_row, builder_new_id(&self->builder, TABLE_MODULE),
		    TEXT(self, modules[i].path), .kind = (uint8_t)modules[i].kind);
	for (size_t i = 0; i < ARRAY_SIZE(stories); i++)
		self->stacks[i] = stories[i].stack
					  ? add_stack(self, stories[i].end, stories[i].stack)
					  : add_deep_stack(self);
	self->spike = add_stack(self, STACK_END_COMPLETE, SERVE "1collect_garbage");
	self->wait =
		add_stack(self, STACK_END_COMPLETE,
			  "2clone3;1log_loop;1flush_log;2pthread_mutex_lock;3futex_wait;3schedule");
}

static void add_tasks(struct fixture *self)
{
	static const struct {
		uint32_t process, tid, vcpu;
		const char *name;
	} threads[THREADS] = {
		{ 1, 412, 0, "webd" }, { 1, 413, 0, "logger" },	   { 2, 420, 0, "cgi" },
		{ 3, 900, 0, "qemu" }, { 3, 901, 1, "CPU 0/KVM" }, { 3, 902, 2, "CPU 1/KVM" },
	};
	text_id web = TEXT(self, "/system.slice/webd.service");

	ADD(self, TABLE_PROCESS, process_row, builder_new_id(&self->builder, TABLE_PROCESS), 412, 0,
	    TEXT(self, "webd"), TEXT(self, "webd --port 8080 --root /srv/www"), web, .serial = 1);
	ADD(self, TABLE_PROCESS, process_row, builder_new_id(&self->builder, TABLE_PROCESS), 420, 0,
	    TEXT(self, "cgi"), TEXT(self, "cgi \033[31mred"), web, .serial = 2, .parent = 1);
	ADD(self, TABLE_PROCESS, process_row, builder_new_id(&self->builder, TABLE_PROCESS), 900, 0,
	    TEXT(self, "qemu"), TEXT(self, "qemu -name db -smp 2"), TEXT(self, "/machine.slice"),
	    TEXT(self, "db"), .serial = 3);
	for (size_t i = 0; i < THREADS; i++)
		ADD(self, TABLE_THREAD, thread_row, builder_new_id(&self->builder, TABLE_THREAD),
		    threads[i].process, threads[i].tid, threads[i].vcpu,
		    TEXT(self, threads[i].name), .serial = 10 + i);
}

static void describe_run(struct fixture *self)
{
	static const char *const counters[] = { "cycles", "instructions", "cache-references",
						"cache-misses" };

	ADD(self, TABLE_RUN, run_row, .target = TEXT(self, "whole system"),
	    .backend = TEXT(self, "kmod"), .flags = RUN_SYSTEM_WIDE | RUN_ENDED,
	    .arch = ARCH_X86_64);
	ADD(self, TABLE_EVENT, event_row, CLOCK, TEXT(self, "cpu-clock"), EVENT_TIME,
	    .frequency = 1000);
	if (self->has_waits)
		ADD(self, TABLE_EVENT, event_row, OFF_CPU, TEXT(self, "off-cpu"),
		    .flags = EVENT_TIME | EVENT_OFF_CPU);
	for (uint32_t cpu = 0; cpu < self->cpus; cpu++)
		ADD(self, TABLE_CPU, cpu_row, cpu, cpu / 2 % 64, cpu / 128, .present = true);
	for (uint32_t i = 0; i < ARRAY_SIZE(counters); i++)
		ADD(self, TABLE_COUNTER, counter_row, i, i & ~1U, COUNTER_CPU_TIMES,
		    .name = TEXT(self, counters[i]));
}

/* In percent. */
static uint64_t busy_share(uint64_t cpu, uint64_t second)
{
	return (90 - cpu * 23 % 80) * (second < 4 ? second + 1 : 5) / 5;
}

static uint32_t vary(struct fixture *self, uint32_t stack, uint64_t chance)
{
	char frames[64];

	snprintf(frames, sizeof(frames), "1step_%u;1task_%u", (unsigned)(chance % 16),
		 (unsigned)(chance / 16 % self->variety));
	return add_stack(self, stack, frames);
}

static void add_sample(struct fixture *self, uint64_t time, uint16_t cpu, uint64_t chance)
{
	size_t i = 0;

	for (uint64_t at = chance % 100; at >= stories[i].share; i++)
		at -= stories[i].share;

	struct sample_row sample = { time,
				     MSEC,
				     self->stacks[i],
				     stories[i].thread,
				     cpu,
				     .mode = (uint8_t)stories[i].mode };

	if (time >= 12 * SEC && time < 12500 * MSEC && sample.thread == WORKER) {
		sample.stack = self->spike;
		sample.mode = MODE_USER;
	}
	if (self->variety && sample.thread == WORKER)
		sample.stack = vary(self, sample.stack, chance / 100);
	builder_add(&self->builder, TABLE_SAMPLE, &sample);
}

static void add_readings(struct fixture *self, uint64_t second)
{
	static const uint64_t rates[] = { 3000, 4500, 60, 3 }; /* in a microsecond */
	uint64_t time = (second + 1) * SEC, all = 0, ran[THREADS + 1] = { 0 };

	for (uint32_t cpu = 0; cpu < self->cpus; cpu++) {
		uint64_t busy = busy_share(cpu, second) * SEC / 100;

		all += busy;
		ADD(self, TABLE_CPU_TIME, cpu_time_row, time, SEC, busy * 76 / 100, busy * 9 / 100,
		    busy / 100, busy * 14 / 100, SEC - busy, 0, cpu, 3000000 - 100000 * (cpu % 8));
		for (uint32_t i = 0; i < ARRAY_SIZE(rates); i++)
			ADD(self, TABLE_COUNT, count_row, time, SEC,
			    rates[i] * busy / USEC / (1 + i / 2), SEC, SEC / (1 + i / 2), i, 0,
			    (uint16_t)cpu);
	}
	for (size_t i = 0; i < ARRAY_SIZE(stories); i++)
		ran[stories[i].thread] += MIN(all, SEC) * stories[i].share / 100;
	for (uint32_t thread = 1; thread <= THREADS; thread++)
		ADD(self, TABLE_TASK_TIME, task_time_row, time, SEC, ran[thread] * 9 / 10,
		    ran[thread] / 10, ran[thread] / 20, thread);
	ADD(self, TABLE_USAGE, usage_row, time, SEC, all * 9 / 10, all / 10, 9 * MSEC, 40 * MIB);
	ADD(self, TABLE_VM_EXIT, vm_exit_row, .time = time, .span = SEC);
	ADD(self, TABLE_VM_EXIT, vm_exit_row, time, SEC, 1200, VCPU0,
	    .reason = TEXT(self, "EPT_VIOLATION"));
	ADD(self, TABLE_VM_EXIT, vm_exit_row, time, SEC, 250, VCPU1, .reason = TEXT(self, "HLT"));
}

static void add_second(struct fixture *self, uint64_t second)
{
	for (uint64_t time = second * SEC; time < (second + 1) * SEC; time += MSEC) {
		for (uint64_t cpu = 0; cpu < self->cpus; cpu++) {
			uint64_t chance = map_mix(time, cpu);

			if (chance % 100 < busy_share(cpu, second))
				add_sample(self, time, (uint16_t)cpu, chance / 100);
		}
	}
	if (self->has_waits)
		ADD(self, TABLE_SAMPLE, sample_row, (second + 1) * SEC - MSEC, 600 * MSEC,
		    self->has_bare_waits ? STACK_END_NOT_ASKED : self->wait, LOGGER, 0, OFF_CPU,
		    MODE_KERNEL, .wait = WAIT_LOCK);
	add_readings(self, second);
}

static bool write_segment(struct fixture *self, struct writer *writer, uint64_t from, uint64_t to,
			  struct error *err)
{
	builder_init(&self->builder, (uint32_t)(from / self->segment_seconds), from * SEC);
	describe_run(self);
	add_tasks(self);
	add_code(self);
	for (uint64_t second = from; second < to; second++)
		add_second(self, second);

	struct chunk *chunk = builder_take(&self->builder, to * SEC);
	bool ok = writer_add(writer, chunk, err);

	chunk_release(chunk);
	builder_deinit(&self->builder);
	map_deinit(&self->frames);
	return ok;
}

int main(int argc, char **argv)
{
	struct fixture self = { .has_waits = getenv("WAITS"),
				.has_bare_waits = !strcmp(getenv("WAITS") ?: "", "bare"),
				.segment_seconds = strtoull(getenv("SEGMENT") ?: "10", NULL, 10),
				.cpus = argc > 2 ? strtoull(argv[2], NULL, 10) : 4,
				.variety = argc > 4 ? strtoull(argv[4], NULL, 10) : 0 };
	uint64_t seconds = argc > 3 ? strtoull(argv[3], NULL, 10) : 20;
	struct error err = { 0 };
	struct writer *writer = writer_open(argc > 1 ? argv[1] : "-", &err);
	bool ok = writer;

	for (uint64_t from = 0; ok && from < seconds; from += self.segment_seconds)
		ok = write_segment(&self, writer, from, MIN(from + self.segment_seconds, seconds),
				   &err);
	ok = ok && writer_finish(writer, &err);
	writer_close(writer);
	return ok ? 0 : error_print(&err);
}
