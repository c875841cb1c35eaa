// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * compose FILE: writes the recording that standard input describes, one step on each line.
 *
 *	COUNT STACK		that many samples, one period apart
 *	random COUNT DEPTH	that many, each under main() and DEPTH calls chosen at random
 *	wait MS STACK		a wait for a lock, as a sample of off-cpu
 *	sleep MS		time without samples
 *	period NS		the weight of later samples; 1 ms at first
 *	task PID TID NAME	the thread of later samples; "10 10 app" at first
 *	exit			ends that thread's process
 *	cpu N			their CPU; 0 at first
 *	segment			starts a new segment
 *	events PERIOD		gives the run wakers and every event, with a sample in PERIOD bytes
 *	waker TID STACK		ends the last wait; a TID of 0 is a timer
 *	enter STACK		a timed call, which lasts until one of these two:
 *	return, throw		times it, or leaves it untimed
 *	probes HITS NAME	the probes of a function, at a microsecond a hit
 *	lose COUNT CAUSE	that many of an enum loss_cause
 *	alloc BYTES STACK	allocates, and takes a millisecond
 *	free BYTES STACK	frees what that stack allocated in this segment, likewise
 *	vm NAME			makes the next new process a virtual machine
 *	guest PID NAME		the guest's task in later samples; without NAME, the host's work
 *
 * A stack is "main;work;+helper;libc.so.6!read;[kernel]!sys_read", where + marks an inlined call.
 * Modules [python] and [jit] are a runtime's and generated code. A name may be followed by @ and
 * its enum function_flag. A function's line in /src/app.c is the length of its name. In a name, %XX
 *is that byte.
 */
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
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
	ALLOC,
	LIVE,
};

struct composer {
	struct writer *writer;
	struct builder builder;
	struct map ids[TABLES]; /* of the segment's keyed rows */
	uint64_t time, busy, period, seed;
	uint32_t pid, tid;
	uint16_t cpu;
	char name[64], vm[64], guest[64];
	uint32_t guest_pid;
	uint64_t byte_period; /* 0 until the step `events` */
	VEC(struct sample_row) calls;
};

static char *unescape(char *name)
{
	char *to = name;

	for (const char *at = name; *at; at++, to++) {
		*to = *at;
		if (*at == '%') {
			*to = (char)strtol((char[]){ at[1], at[2], 0 }, NULL, 16);
			at += 2;
		}
	}
	*to = '\0';
	return name;
}

/* Gives the id of the table's row with this key, and says whether that is yet to be added. */
static bool is_new(struct composer *self, enum table_id table, uint64_t key, uint32_t *id)
{
	*id = (uint32_t)map_get(&self->ids[table], key);
	if (*id)
		return false;
	map_put(&self->ids[table], key, *id = builder_new_id(&self->builder, table));
	return true;
}

static enum module_kind module_kind(const char *path)
{
	if (!strcmp(path, "[python]"))
		return MODULE_RUNTIME;
	if (!strcmp(path, "[jit]"))
		return MODULE_JIT;
	return strcmp(path, "[kernel]") ? MODULE_FILE : MODULE_KERNEL;
}

static uint32_t add_module(struct composer *self, const char *path)
{
	uint32_t id;

	if (is_new(self, TABLE_MODULE, site_hash(path), &id))
		ADD(self, TABLE_MODULE, module_row, .id = id, .path = TEXT(self, path),
		    .kind = module_kind(path));
	return id;
}

static uint32_t add_process(struct composer *self, uint64_t end)
{
	uint32_t id;

	if (is_new(self, TABLE_PROCESS, self->pid, &id) || end)
		ADD(self, TABLE_PROCESS, process_row, .id = id, .pid = self->pid,
		    .name = TEXT(self, self->name), .serial = self->pid, .vm = TEXT(self, self->vm),
		    .end = end);
	return id;
}

static uint32_t add_thread(struct composer *self)
{
	uint32_t process = add_process(self, 0), thread;

	if (is_new(self, TABLE_THREAD, map_mix(self->tid, site_hash(self->guest)), &thread))
		ADD(self, TABLE_THREAD, thread_row, .id = thread, .process = process,
		    .tid = self->tid, .name = TEXT(self, self->name), .serial = 1000000 + self->tid,
		    .guest_pid = self->guest_pid, .guest_name = TEXT(self, self->guest));
	*self->vm = '\0';
	return thread;
}

static uint32_t add_frame(struct composer *self, char *word, uint32_t caller, uint32_t *location)
{
	char *bang = strchr(word, '!'), *name = bang ? bang + 1 : word;
	char *flags = strchr(name, '@');

	if (bang)
		*bang = '\0';
	if (flags)
		*flags++ = '\0';

	bool has_source = !bang || module_kind(word) == MODULE_RUNTIME;
	struct function_row function = { .name = TEXT(self, unescape(name)),
					 .module = add_module(self, bang ? word : "/bin/app"),
					 .size = bang && module_kind(word) == MODULE_JIT &&
						 !strstr(name, "+0x"),
					 .flags = flags ? (uint32_t)strtoul(flags, NULL, 10) : 0 };
	uint32_t id;

	*location = builder_location(
		&self->builder,
		&(struct location_row){ .function = builder_function(&self->builder, &function),
					.caller = caller,
					.file = TEXT(self, has_source ? "/src/app.c" : ""),
					.line = has_source ? (uint32_t)strlen(name) : 0 });
	if (is_new(self, TABLE_FRAME, *location, &id))
		ADD(self, TABLE_FRAME, frame_row, .id = id, .module = function.module,
		    .location = *location);
	return id;
}

static uint32_t add_stack(struct composer *self, char *frames)
{
	uint32_t stack = STACK_END_COMPLETE, parent = stack, location = 0;

	for (char *word; (word = strsep(&frames, ";"));) {
		bool inlined = *word == '+';
		uint32_t frame = add_frame(self, word + inlined, inlined ? location : 0, &location);

		parent = inlined ? parent : stack;
		stack = builder_stack(&self->builder, parent, frame);
	}
	return stack;
}

static void add_samples(struct composer *self, uint64_t count, uint32_t stack)
{
	uint32_t thread = add_thread(self);

	for (; count--; self->time += self->period, self->busy += self->period)
		ADD(self, TABLE_SAMPLE, sample_row, .time = self->time, .weight = self->period,
		    .stack = stack, .thread = thread, .cpu = self->cpu,
		    .mode = *self->guest ? MODE_GUEST_KERNEL : MODE_USER);
}

static void add_random(struct composer *self, uint64_t count, uint64_t depth)
{
	uint32_t frames[8], location, root = add_stack(self, (char[]){ "main" });

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		frames[i] = add_frame(self, (char[]){ 'f', (char)('0' + i), 0 }, 0, &location);
	while (count--) {
		uint32_t stack = root;

		for (uint64_t level = 0; level < depth; level++)
			stack = builder_stack(
				&self->builder, stack,
				frames[map_mix(self->seed++, 1) % ARRAY_SIZE(frames)]);
		add_samples(self, 1, stack);
	}
}

static void add_wait(struct composer *self, uint64_t length, uint32_t stack)
{
	self->time += length;
	ADD(self, TABLE_EVENT, event_row, .id = OFF_CPU, .name = TEXT(self, "off-cpu"),
	    .flags = EVENT_TIME | EVENT_OFF_CPU);
	ADD(self, TABLE_SAMPLE, sample_row, .time = self->time, .weight = length, .stack = stack,
	    .thread = add_thread(self), .cpu = self->cpu, .event = OFF_CPU, .wait = WAIT_LOCK,
	    .flags = self->calls.count ? SAMPLE_IN_CALL : 0);
}

static void add_waker(struct composer *self, uint32_t tid, uint32_t stack)
{
	struct wakeup_row row = { .time = self->time,
				  .thread = add_thread(self),
				  .stack = stack,
				  .cause = tid ? WAKEUP_TASK : WAKEUP_TIMER };
	uint32_t own = self->tid;

	self->tid = tid;
	row.waker = tid ? add_thread(self) : 0;
	self->tid = own;
	builder_add(&self->builder, TABLE_WAKEUP, &row);
	self->time += USEC;
}

static void end_call(struct composer *self, uint8_t flags)
{
	if (!self->calls.count)
		return;

	struct sample_row call = self->calls.at[--self->calls.count];

	call.weight = self->time - call.time;
	call.time = self->time;
	call.flags = flags;
	builder_add(&self->builder, TABLE_SAMPLE, &call);
	self->time += USEC;
}

static void change_memory(struct composer *self, uint64_t bytes, uint32_t stack, uint8_t flags)
{
	for (unsigned event = flags ? LIVE : ALLOC; event <= LIVE; event++)
		ADD(self, TABLE_SAMPLE, sample_row, .time = self->time, .weight = bytes,
		    .stack = stack, .thread = add_thread(self), .event = (uint8_t)event,
		    .flags = flags);
	self->time += MSEC;
}

static void describe_run(struct composer *self)
{
	const struct event_type *types[] = { [OFF_CPU] = &event_type_off_cpu,
					     &event_type_calls,
					     &event_type_alloc,
					     &event_type_live };

	ADD(self, TABLE_RUN, run_row, .target = TEXT(self, "app (10)"),
	    .backend = TEXT(self, "perf"),
	    .flags = RUN_LAUNCHED | RUN_ENDED | (self->byte_period ? RUN_WAKERS : 0));
	ADD(self, TABLE_EVENT, event_row, .id = CLOCK, .name = TEXT(self, "cpu-clock"),
	    .flags = EVENT_TIME, .frequency = 1000);
	for (uint32_t id = OFF_CPU; self->byte_period && id <= LIVE; id++)
		ADD(self, TABLE_EVENT, event_row, .id = id, .name = TEXT(self, types[id]->name),
		    .flags = types[id]->flags, .period = self->byte_period);
}

static void start_segment(struct composer *self, uint32_t number)
{
	builder_init(&self->builder, number, self->time);
	describe_run(self);
	self->busy = 0;
}

static void end_segment(struct composer *self)
{
	struct error err = { 0 };

	ADD(self, TABLE_USAGE, usage_row, .time = self->time,
	    .span = self->time - self->builder.chunk->start, .user = self->busy);

	struct chunk *chunk = builder_take(&self->builder, self->time);

	if (!writer_add(self->writer, chunk, &err))
		exit(error_print(&err));
	chunk_release(chunk);
	builder_deinit(&self->builder);
	for (enum table_id id = 0; id < TABLES; id++)
		map_deinit(&self->ids[id]);
}

static uint64_t take_number(char **line)
{
	return strtoull(*line, line, 10);
}

/* The steps about calls, wakers, memory and guests. False if `word` is none of them. */
static bool take_rarer_step(struct composer *self, const char *word, uint64_t number, char *rest)
{
	if (!strcmp(word, "events")) {
		self->byte_period = number;
		describe_run(self);
	} else if (!strcmp(word, "waker")) {
		add_waker(self, (uint32_t)number, add_stack(self, rest));
	} else if (!strcmp(word, "enter")) {
		vec_push(&self->calls, (struct sample_row){ .time = self->time,
							    .stack = add_stack(self, rest),
							    .thread = add_thread(self),
							    .event = CALLS,
							    .depth = (uint16_t)self->calls.count });
	} else if (!strcmp(word, "return") || !strcmp(word, "throw")) {
		end_call(self, *word == 't' ? SAMPLE_UNTIMED : 0);
	} else if (!strcmp(word, "probes")) {
		ADD(self, TABLE_PROBE, probe_row, .time = self->time, .span = self->time,
		    .hits = number, .cost = number * USEC, .function = TEXT(self, rest),
		    .module = TEXT(self, "/bin/app"));
	} else if (!strcmp(word, "lose")) {
		ADD(self, TABLE_LOSS, loss_row, .time = self->time, .count = number,
		    .cpu = CPU_NONE, .cause = (uint8_t)take_number(&rest));
	} else if (!strcmp(word, "alloc") || !strcmp(word, "free")) {
		change_memory(self, number, add_stack(self, rest), *word == 'f' ? SAMPLE_FREED : 0);
	} else if (!strcmp(word, "exit")) {
		add_process(self, self->time);
	} else if (!strcmp(word, "vm")) {
		snprintf(self->vm, sizeof(self->vm), "%s", rest);
	} else if (!strcmp(word, "guest")) {
		self->guest_pid = (uint32_t)number;
		snprintf(self->guest, sizeof(self->guest), "%s", rest);
	} else {
		return false;
	}
	return true;
}

static void take_step(struct composer *self, char *line)
{
	const char *word = *line > '9' ? strsep(&line, " ") : "";
	char nothing[] = "";

	line = line ?: nothing;

	uint64_t number = take_number(&line);

	if (!strcmp(word, "segment")) {
		uint32_t next = self->builder.chunk->segment + 1;

		end_segment(self);
		start_segment(self, next);
	} else if (!strcmp(word, "random")) {
		add_random(self, number, take_number(&line));
	} else if (!strcmp(word, "wait")) {
		add_wait(self, number * MSEC, add_stack(self, text_trim(line)));
	} else if (!strcmp(word, "sleep")) {
		self->time += number * MSEC;
	} else if (!strcmp(word, "period")) {
		self->period = number;
	} else if (!strcmp(word, "cpu")) {
		self->cpu = (uint16_t)number;
	} else if (!strcmp(word, "task")) {
		self->pid = (uint32_t)number;
		self->tid = (uint32_t)take_number(&line);
		snprintf(self->name, sizeof(self->name), "%s", unescape(text_trim(line)));
	} else if (!take_rarer_step(self, word, number, text_trim(line))) {
		add_samples(self, number, add_stack(self, text_trim(line)));
	}
}

int main(int argc, char **argv)
{
	struct error err = { 0 };
	struct composer self = { .writer = writer_open(argc > 1 ? argv[1] : "-", &err),
				 .period = MSEC,
				 .pid = 10,
				 .tid = 10,
				 .name = "app" };
	char line[4096];

	if (!self.writer)
		return error_print(&err);
	start_segment(&self, 0);
	while (fgets(line, sizeof(line), stdin))
		take_step(&self, text_trim(line));
	end_segment(&self);

	bool ok = writer_finish(self.writer, &err);

	writer_close(self.writer);
	vec_free(&self.calls);
	return ok ? 0 : error_print(&err);
}
