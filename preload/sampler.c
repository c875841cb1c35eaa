// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the allocations to sample, and reports them and their frees. */
#include "preload/sampler.h"

#include <dlfcn.h>

#include "preload/draw.h"
#include "preload/next.h"
#include "preload/python.h"
#include "preload/session.h"
#include "preload/stack.h"

enum {
	THINNING_LEAST = 4096
};

typedef int atfork_function(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			    void *module);

__thread uint64_t sampler_countdown;

static __thread struct {
	uint64_t random;
	uint32_t pid;  /* for which `random` was seeded */
	uint64_t rest; /* with sampler_countdown, the struct draw of blocks */
	struct draw mappings;
} thread;

static atomic_bool has_sampled_mappings;

/* NULL once there is nothing more to report. */
static struct preload_shared *sampler_shared(void)
{
	return python_is_exiting() ? NULL : session_shared();
}

/* The threshold of a second draw, which doubles with every two rings that are full. */
static uint64_t sampler_thinning(const struct writer *writer)
{
	const struct preload_shared *shared = writer->shared;
	uint32_t rings = shared->full_rate_rings;

	if (writer->ring < rings)
		return 0;
	return MAX(shared->interval, THINNING_LEAST) << (1 + (writer->ring - rings) / 2);
}

/* Its frame must stay as it is from the saving of the registers to the copying of the stack. */
SLOW_PATH void sampler_report(enum preload_record_kind kind, const void *block, size_t size,
			      uint64_t weight, const void *caller)
{
	struct preload_shared *shared = sampler_shared();

	if (!shared || !block || !weight || next_is_allocator(caller))
		return;

	struct preload_sample sample = {
		.header = { .kind = kind, .address = (uintptr_t)block, .size = size },
	};
	struct writer writer = { .shared = shared };

	stack_save_registers(sample.registers);

	struct stack_extent stack = stack_extent_at(sample.registers[PRELOAD_REGISTER_SP]);

	while (writer_begin(&writer, sizeof(sample) / 8 + stack.words, PRELOAD_SAMPLE_RINGS)) {
		if (!sample.weight) {
			sample.weight =
				draw_again(&thread.random, sampler_thinning(&writer), weight);
			if (sample.weight != weight && !shared->thinned)
				shared->thinned = true;
		}
		if (!sample.weight) {
			writer_cancel(&writer);
			return;
		}
		sample.header.time = session_time();
		writer.at += sizeof(sample) / 8;
		stack_add(&writer, &stack, &sample);
		python_add_frames(&writer, code_range_has(next.loader, caller));
		if (writer.overflowed) {
			writer_cancel(&writer);
			continue;
		}
		if (kind == PRELOAD_MAP)
			has_sampled_mappings = true;
		else
			blocks_add(block);
		writer_commit(&writer, &sample.header, sizeof(sample));
		return;
	}
	shared->lost_samples++;
}

static uint64_t *sampler_random(struct preload_shared *shared)
{
	if (thread.pid != session_pid()) {
		thread.pid = session_pid();
		thread.random = random_next(&(uint64_t){ shared->cookie + shared->seeds++ });
	}
	return &thread.random;
}

uint64_t sampler_draw(uint64_t left, size_t size)
{
	struct preload_shared *shared = session_shared();
	struct draw draw = { left, thread.rest };

	if (!shared) {
		sampler_countdown = session_is_pending() ? 0 : UINT64_MAX;
		return 0;
	}

	uint64_t weight = draw_block(&draw, sampler_random(shared), shared->interval, size);

	thread.rest = draw.rest;
	sampler_countdown = draw.left;
	return weight;
}

uint64_t sampler_draw_mapping(size_t size)
{
	struct preload_shared *shared = session_shared();

	return shared ? draw_block(&thread.mappings, sampler_random(shared), shared->interval, size)
		      : 0;
}

uint64_t sampler_begin_free(const void *block)
{
	return (blocks_remove(block) || blocks_is_unknown(block)) && sampler_shared()
		       ? session_time()
		       : 0;
}

uint64_t sampler_begin_unmap(void)
{
	return has_sampled_mappings && sampler_shared() ? session_time() : 0;
}

static bool sampler_write(struct preload_shared *shared, struct preload_record record)
{
	struct writer writer = { .shared = shared };

	if (!writer_begin(&writer, sizeof(record) / 8, PRELOAD_RINGS))
		return false;
	writer.at += sizeof(record) / 8;
	writer_commit(&writer, &record, sizeof(record));
	return true;
}

void sampler_end_free(enum preload_record_kind kind, const void *address, size_t size,
		      uint64_t time)
{
	struct preload_shared *shared = time ? session_shared() : NULL;
	struct preload_record record = {
		.kind = kind, .time = time, .address = (uintptr_t)address, .size = size
	};

	if (shared && !sampler_write(shared, record))
		shared->lost_frees++;
}

/* Children that kept their parent's count would all take their first sample at the same byte. */
static void sampler_forked(void)
{
	session_shared();
	sampler_countdown = thread.rest = 0;
	thread.mappings = (struct draw){ 0 };
}

static __attribute__((constructor)) void sampler_start(void)
{
	struct preload_shared *shared = session_shared();

	next_find_all();

	uint64_t left = sampler_pause();
	/* Calling pthread_atfork() would bind to the first of these, which musl lacks. */
	atfork_function *atfork =
		dlsym(RTLD_NEXT, "__register_atfork") ?: dlsym(RTLD_NEXT, "pthread_atfork");

	/* The program must not find the message of a look-up that failed here. */
	dlerror();
	if (shared && atfork)
		atfork(NULL, NULL, sampler_forked, NULL);
	sampler_resume(left);
	if (shared)
		sampler_write(shared, (struct preload_record){ .kind = PRELOAD_START,
							       .time = session_time() });
}
