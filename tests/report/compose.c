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
 *	cpu N			their CPU; 0 at first
 *	segment			starts a new segment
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
#include "query/site.h"
#include "recording/writer.h"

#define ADD(self, table, type, ...) \
	builder_add(&(self)->builder, table, &(struct type){ __VA_ARGS__ })
#define TEXT(self, text) builder_text(&(self)->builder, text)

enum {
	CLOCK,
	OFF_CPU
};

struct composer {
	struct writer *writer;
	struct builder builder;
	struct map ids[TABLES]; /* of the segment's keyed rows */
	uint64_t time, busy, period, seed;
	uint32_t pid, tid;
	uint16_t cpu;
	char name[64];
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

static uint32_t add_thread(struct composer *self)
{
	uint32_t process, thread;

	if (is_new(self, TABLE_PROCESS, self->pid, &process))
		ADD(self, TABLE_PROCESS, process_row, .id = process, .pid = self->pid,
		    .name = TEXT(self, self->name), .serial = self->pid);
	if (is_new(self, TABLE_THREAD, self->tid, &thread))
		ADD(self, TABLE_THREAD, thread_row, .id = thread, .process = process,
		    .tid = self->tid, .name = TEXT(self, self->name),
		    .serial = 1000000 + self->tid);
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
		    .stack = stack, .thread = thread, .cpu = self->cpu);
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
	    .thread = add_thread(self), .cpu = self->cpu, .event = OFF_CPU, .wait = WAIT_LOCK);
}

static void start_segment(struct composer *self, uint32_t number)
{
	builder_init(&self->builder, number, self->time);
	ADD(self, TABLE_RUN, run_row, .target = TEXT(self, "app (10)"),
	    .backend = TEXT(self, "perf"), .flags = RUN_LAUNCHED | RUN_ENDED);
	ADD(self, TABLE_EVENT, event_row, .id = CLOCK, .name = TEXT(self, "cpu-clock"),
	    .flags = EVENT_TIME, .frequency = 1000);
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

static void take_step(struct composer *self, char *line)
{
	const char *word = *line > '9' ? strsep(&line, " ") : "";
	uint64_t number = line ? take_number(&line) : 0;

	if (!line) {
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
	} else {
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
	return ok ? 0 : error_print(&err);
}
