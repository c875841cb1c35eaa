// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/stack_tops.h"

#include <xxhash.h>

#include "base/map.h"
#include "symbols/unwind/unwinder.h"

enum {
	/* They hold the return address into the outermost frame, and the registers saved with it.
	 */
	PROOF_BYTES = 128,
	FORGET_ONE_IN =
		2048, /* samples: how often the deepest stack is taken to be a quarter less */
	MARGIN = 256, /* kept above the top */
};

/* The address of the copy's first byte; or 0. Sources that send pieces stop at the top themselves.
 */
static uint64_t sample_stack_address(const struct raw_sample *sample)
{
	if (!sample->registers || sample->piece_count || sample->guest)
		return 0;
	return regs_perf_sp(ARCH_HOST, sample->register_mask, sample->registers);
}

static uint64_t top_proof(const struct raw_event *event, uint64_t address, size_t used)
{
	const char *end = (const char *)event->sample.stack + used;

	return XXH3_64bits_withSeed(end - PROOF_BYTES, PROOF_BYTES, map_mix(event->tid, address))
	       << 1;
}

void stack_tops_note(struct stack_tops *tops, const struct raw_event *event, size_t used,
		     bool can_wait)
{
	struct stack_top *top = &tops->by_thread[event->tid % ARRAY_SIZE(tops->by_thread)];
	uint64_t start = sample_stack_address(&event->sample);

	if (!start || used < PROOF_BYTES || used > event->sample.stack_size)
		return;

	uint64_t proof = top_proof(event, start + used, used) | can_wait;
	uint64_t deepest = atomic_load_explicit(&top->deepest, memory_order_relaxed);

	/* Each store takes the cache line from the CPU that drains, so there are few. */
	if (used > deepest || map_mix(event->time, 0) % FORGET_ONE_IN == 0)
		atomic_store_explicit(&top->deepest, MAX(used, deepest / 4 * 3),
				      memory_order_relaxed);
	if (atomic_load_explicit(&top->proof, memory_order_relaxed) == proof)
		return;
	atomic_store_explicit(&top->address, start + used, memory_order_relaxed);
	atomic_store_explicit(&top->proof, proof, memory_order_relaxed);
}

bool stack_tops_trim(const struct stack_tops *tops, struct raw_event *event)
{
	const struct stack_top *top = &tops->by_thread[event->tid % ARRAY_SIZE(tops->by_thread)];
	struct raw_sample *sample = &event->sample;
	uint64_t address = atomic_load_explicit(&top->address, memory_order_relaxed);
	uint64_t proof = atomic_load_explicit(&top->proof, memory_order_relaxed);
	uint64_t start = sample_stack_address(sample), used = address - start;

	if (!start || used < PROOF_BYTES || used > sample->stack_size ||
	    top_proof(event, address, used) != (proof & ~(uint64_t)1))
		return false;
	if (used + MARGIN < sample->stack_size) {
		sample->stack_size = (uint32_t)(used + MARGIN);
		sample->copy_end = COPY_END_TOP;
	}
	return proof & 1 &&
	       used <= atomic_load_explicit(&top->deepest, memory_order_relaxed) / 8 * 9;
}
