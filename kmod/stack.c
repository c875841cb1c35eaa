// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mm_types.h>
#include <linux/sched/signal.h>
#include <linux/stacktrace.h>

#include "arch.h"
#include "compat.h"
#include "stack.h"

/* How far below each kind of top a stack pointer is still taken to be on that stack. */
#define MAIN_REACH SZ_128M /* the kernel maps nothing else this near */
#define THREAD_REACH SZ_8M /* glibc's default size */
#define CLONE_REACH SZ_256K

#define TOP_SLACK 64	       /* start-up code pops a few words */
#define MAX_ABSENT_BYTES SZ_4M /* each absent page costs a fault */
#define MAX_BLIND_BYTES SZ_64K /* with no top known, most of it is likely to be heap */

unsigned int st_stack_kernel(u64 *out, unsigned long leaf, bool *cut)
{
	unsigned int count = stack_trace_save((unsigned long *)out, ST_KERNEL_SCRATCH, 0);
	unsigned int first = 0;

	/* The walk that starts from given registers is not exported: drop our own frames. */
	while (first < count && out[first] != leaf)
		first++;
	if (first == count) {
		out[0] = leaf;
		*cut = true;
		return 1;
	}
	*cut = count == ST_KERNEL_SCRATCH || count - first > ST_KERNEL_FRAMES;
	count = min_t(unsigned int, count - first, ST_KERNEL_FRAMES);
	memmove(out, out + first, count * sizeof(*out));
	return count;
}

struct pt_regs *st_stack_user_regs(struct pt_regs *interrupted)
{
	struct mm_struct *mm = current->mm;

	if (interrupted && user_mode(interrupted))
		return interrupted;
	if (!mm || current->flags & (PF_KTHREAD | ST_PF_WORKER))
		return NULL;
	/* Half-way through exec, the registers are the old program's but the memory is not. */
	if (current->in_execve && !mm->end_code)
		return NULL;
	if (interrupted && in_nmi() && !st_arch_user_regs_saved(interrupted))
		return NULL;
	return task_pt_regs(current);
}

static bool lies_below(unsigned long sp, unsigned long top, unsigned long reach)
{
	return top && top - sp <= reach;
}

/*
 * An interrupt cannot look up a mapping, so the top comes from what is at hand. 0 if unknown.
 *
 *   main thread          other threads, in glibc and musl
 *   | environment |      | thread block |
 *   | argc        | <-   +--------------+ <- thread pointer
 *   | frames      |      | static TLS   |
 *                        +--------------+ <- first_sp
 *                        | frames       |
 */
static unsigned long find_top(unsigned long sp, unsigned long first_sp)
{
	unsigned long top = READ_ONCE(current->mm->start_stack) + TOP_SLACK;
	unsigned long birth = first_sp ? first_sp + TOP_SLACK : 0;

	if (lies_below(sp, top, MAIN_REACH))
		return top;
	/* The first thread of a program has its thread block elsewhere. */
	if (!(current->flags & PF_FORKNOEXEC))
		return 0;
	top = st_arch_thread_pointer();
	if (lies_below(sp, top, THREAD_REACH))
		return lies_below(sp, birth, top - sp) ? birth : top;
	return lies_below(sp, birth, CLONE_REACH) ? birth : 0;
}

/* Appends pages to one run until `stop`, an absent page or the end of the output. */
static unsigned long copy_run(struct st_stack_output *out, unsigned long base, unsigned long from,
			      unsigned long stop)
{
	struct sampletop_run *run = (void *)out->next;
	u8 *bytes = (u8 *)(run + 1);
	unsigned long done = 0;

	while (from + done < stop) {
		unsigned long at = from + done;
		size_t size = min(stop - at, PAGE_SIZE - offset_in_page(at));

		if (bytes + done + size > out->end) {
			out->why = SAMPLETOP_END_RING_FULL;
			break;
		}
		if (!st_arch_read_user(bytes + done, at, size))
			break;
		done += size;
	}
	if (done) {
		*run = (struct sampletop_run){ .offset = from - base, .size = done };
		out->next = bytes + done;
		out->left -= done;
	}
	return done;
}

/* From `base` to `top`, or with a `top` of 0 to the first absent page. */
static void copy_stack(struct st_stack_output *out, unsigned long base, unsigned long top)
{
	unsigned long at = base, absent = 0;

	out->why = SAMPLETOP_END_UNREADABLE;
	if (base >= TASK_SIZE_MAX)
		return;
	if (!top) {
		unsigned long size = min_t(unsigned long, out->left, MAX_BLIND_BYTES);

		if (copy_run(out, base, base, base + size) == size)
			out->why = SAMPLETOP_END_LIMIT;
		return;
	}
	top = round_down(top, 8);
	while (at < top && out->left && absent <= MAX_ABSENT_BYTES) {
		unsigned long stop = min(top, at + out->left);

		at += copy_run(out, base, at, stop);
		if (out->why == SAMPLETOP_END_RING_FULL)
			return;
		if (at < stop) {
			at = round_down(at, PAGE_SIZE) + PAGE_SIZE;
			absent += PAGE_SIZE;
		}
	}
	out->why = at >= top ? SAMPLETOP_END_TOP : SAMPLETOP_END_LIMIT;
}

/* The same from the red zone below `sp`, after a run that gives the new base. */
static void copy_with_red_zone(struct st_stack_output *out, unsigned long sp, unsigned long top)
{
	struct sampletop_run *run = (void *)out->next;
	u64 *base = (u64 *)(run + 1), word;
	unsigned long from = sp - ST_RED_ZONE;

	if ((u8 *)(base + 1) > out->end) {
		out->why = SAMPLETOP_END_RING_FULL;
		return;
	}
	if (offset_in_page(sp) < ST_RED_ZONE && !st_arch_read_user(&word, from, sizeof(word)))
		from = round_down(sp, PAGE_SIZE);
	*run = (struct sampletop_run){ .offset = SAMPLETOP_RUN_BASE, .size = sizeof(*base) };
	*base = from;
	out->next = (u8 *)(base + 1);
	copy_stack(out, from, top);
}

/*
 * The stack pointer that a signal left for the alternate stack, from that stack's runs; or 0.
 * Where the signal frame lies depends on the CPU's state, but its uc_stack describes this stack.
 */
static unsigned long find_interrupted_sp(const u8 *runs, const u8 *end)
{
	unsigned long sp = 0;

	while (runs < end) {
		const struct sampletop_run *run = (const void *)runs;
		const u64 *words = (const u64 *)(run + 1);

		for (long i = (long)(run->size / 8) - ST_SIGNAL_SP_WORD - 1; i >= 0; i--) {
			if (words[i] == current->sas_ss_sp &&
			    words[i + 2] == current->sas_ss_size) {
				sp = words[i + ST_SIGNAL_SP_WORD];
				break;
			}
		}
		runs = (const u8 *)words + run->size;
	}
	return on_sig_stack(sp) ? 0 : round_down(sp, 8);
}

void st_stack_copy(struct st_stack_output *out, struct pt_regs *user, unsigned long first_sp,
		   bool extras)
{
	unsigned long sp = round_down(user_stack_pointer(user), 8);
	const u8 *runs = out->next;

	if (!extras) {
		copy_stack(out, sp, find_top(sp, first_sp));
		return;
	}
	if (on_sig_stack(sp)) {
		copy_with_red_zone(out, sp, current->sas_ss_sp + current->sas_ss_size);
		sp = out->why == SAMPLETOP_END_TOP ? find_interrupted_sp(runs, out->next) : 0;
		if (!sp)
			return;
	}
	copy_with_red_zone(out, sp, find_top(sp, first_sp));
}

void st_stack_walk(struct st_stack_output *out, struct pt_regs *user)
{
	unsigned long fp = frame_pointer(user), floor = user_stack_pointer(user);
	struct {
		unsigned long fp;
		unsigned long return_address;
	} frame;

	out->why = SAMPLETOP_END_UNREADABLE;
	if (st_arch_is_32_bit(user))
		return;
	for (; fp; floor = fp + sizeof(frame), fp = frame.fp) {
		if (fp < floor || fp % 8 || !st_arch_read_user(&frame, fp, sizeof(frame)))
			return;
		if (!frame.return_address)
			break;
		if (!out->left || out->next + sizeof(u64) > out->end) {
			out->why = out->left ? SAMPLETOP_END_RING_FULL : SAMPLETOP_END_LIMIT;
			return;
		}
		*(u64 *)out->next = st_arch_return_address(frame.return_address);
		out->next += sizeof(u64);
		out->left -= sizeof(u64);
	}
	out->why = SAMPLETOP_END_TOP;
}
