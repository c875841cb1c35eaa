// SPDX-License-Identifier: GPL-2.0-or-later
#include "tape.h"

#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/map.h"

struct part {
	const void **bytes;
	size_t size;
};

enum {
	PARTS = 4
};

/* What a sample points to, in the order in which it follows the event in the file. */
static void tape_list_parts(struct raw_sample *sample, struct part parts[PARTS])
{
	parts[0] = (struct part){ &sample->kernel_chain, sample->kernel_count * sizeof(uint64_t) };
	parts[1] = (struct part){ &sample->user_chain, sample->user_count * sizeof(uint64_t) };
	parts[2] = (struct part){ &sample->registers,
				  __builtin_popcountll(sample->register_mask) * sizeof(uint64_t) };
	parts[3] = (struct part){ &sample->stack, sample->stack_size };
}

void tape_write(FILE *file, const struct raw_batch *batch)
{
	vec_for_each(each, &batch->events) {
		struct raw_event event = **each;
		struct part parts[PARTS];

		if (event.kind == RAW_MMAP) {
			fwrite(&event, sizeof(event), 1, file);
			fwrite(event.mmap.path, strlen(event.mmap.path) + 1, 1, file);
		} else if (event.kind == RAW_SAMPLE && !event.sample.shed) {
			fwrite(&event, sizeof(event), 1, file);
			tape_list_parts(&event.sample, parts);
			for (size_t i = 0; i < PARTS; i++)
				if (*parts[i].bytes)
					fwrite(*parts[i].bytes, parts[i].size, 1, file);
		}
	}
	if (fflush(file))
		err(1, "cannot write the tape");
}

/* Returns where the next event starts. */
static const char *tape_load_event(struct tape *tape, const char *at)
{
	struct raw_event event;
	struct part parts[PARTS];

	memcpy(&event, at, sizeof(event));
	at += sizeof(event);
	if (event.kind == RAW_MMAP) {
		event.mmap.path = at;
		vec_push(&tape->mappings, event);
		return at + strlen(at) + 1;
	}
	tape_list_parts(&event.sample, parts);
	for (size_t i = 0; i < PARTS; i++) {
		if (*parts[i].bytes) {
			*parts[i].bytes = at;
			at += parts[i].size;
		}
	}
	vec_push(&tape->samples, event);
	return at;
}

void tape_load(struct tape *tape, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size = lseek(fd, 0, SEEK_END);
	const char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);

	if (bytes == MAP_FAILED)
		errx(1, "cannot read the tape %s", path);
	*tape = (struct tape){ 0 };
	for (const char *at = bytes; at < bytes + size;)
		at = tape_load_event(tape, at);
	if (!tape->samples.count)
		errx(1, "the tape %s has no sample", path);
}

void tape_deinit(struct tape *tape)
{
	vec_free(&tape->mappings);
	vec_free(&tape->samples);
}

void tape_add_process(const struct tape *tape, struct raw_batch *batch, uint64_t time, uint32_t pid,
		      const char *name)
{
	struct raw_event *exec = raw_batch_add(batch, RAW_COMM, time, pid, pid);

	exec->comm.name = arena_strdup(&batch->arena, name);
	exec->comm.is_exec = true;
	vec_for_each(mapping, &tape->mappings)
		raw_batch_add(batch, RAW_MMAP, ++time, pid, pid)->mmap = mapping->mmap;
}

struct raw_event tape_draw(struct tape *tape, uint64_t time, uint32_t pid, unsigned cpu,
			   uint64_t weight)
{
	struct raw_event event = tape->samples.at[map_mix(tape->random++, 1) % tape->samples.count];

	event.time = time;
	event.pid = pid;
	event.tid = pid + cpu;
	event.cpu = cpu;
	event.sample.weight = weight;
	return event;
}

void tape_add_event(struct raw_batch *batch, uint64_t frequency)
{
	raw_batch_add_row(batch, 0, TABLE_EVENT,
			  &(struct event_row){ .flags = EVENT_TIME, .frequency = frequency },
			  (const char *[]){ "cpu-clock" });
}
