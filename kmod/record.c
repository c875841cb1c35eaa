// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/pid_namespace.h>

#include "arch.h"
#include "counters.h"
#include "guest.h"
#include "lists.h"
#include "record.h"
#include "stack.h"
#include "tasks.h"

/* The most that a record needs without its user stack, and the notices that may precede it. */
#define SAMPLE_ROOM                        \
	(sizeof(struct sampletop_sample) + \
	 sizeof(u64) * (SAMPLETOP_MAX_COUNTERS + ST_KERNEL_SCRATCH + ST_MAX_REGS))
#define NOTICE_ROOM (sizeof(struct sampletop_lost) + sizeof(struct sampletop_throttle))

static void commit(struct st_cpu *cpu, struct sampletop_record *header, u16 type, u64 time,
		   const void *end)
{
	struct st_context *ctx = cpu->ctx;
	u32 size = end - (void *)header;

	*header = (struct sampletop_record){ size, type, cpu->stats.cpu, time };
	st_ring_commit(cpu->ring, size);
	cpu->stats.bytes += size;
	/* Neither an NMI nor the scheduler can wake a task directly. */
	if (READ_ONCE(ctx->reader_waits) && st_ring_unread(cpu->ring) >= cpu->ring->watermark) {
		WRITE_ONCE(ctx->reader_waits, false);
		irq_work_queue(&ctx->wake);
	}
}

static u64 count_losses(const struct st_cpu *cpu)
{
	const struct sampletop_cpu_stats *stats = &cpu->stats;

	return stats->ticks.taken - stats->ticks.delivered + stats->switches.taken -
	       stats->switches.delivered + atomic64_read(&cpu->nested) +
	       atomic64_read(&cpu->unsignalled);
}

/* There is NOTICE_ROOM in the ring. */
static void write_notices(struct st_cpu *cpu, u64 time)
{
	u64 losses = count_losses(cpu);

	if (losses != cpu->losses_reported) {
		struct sampletop_lost *lost = st_ring_next(cpu->ring);

		memcpy(lost->ticks, cpu->stats.ticks.lost, sizeof(lost->ticks));
		memcpy(lost->switches, cpu->stats.switches.lost, sizeof(lost->switches));
		lost->ticks[SAMPLETOP_LOST_NESTED] = atomic64_read(&cpu->nested);
		lost->ticks[SAMPLETOP_LOST_NO_INTERRUPT] = atomic64_read(&cpu->unsignalled);
		commit(cpu, &lost->header, SAMPLETOP_RECORD_LOST, time, lost + 1);
		cpu->losses_reported = losses;
	}
	if (cpu->shift != cpu->shift_reported) {
		struct sampletop_throttle *throttle = st_ring_next(cpu->ring);

		*throttle = (struct sampletop_throttle){ .slowdown = 1 << cpu->shift };
		commit(cpu, &throttle->header, SAMPLETOP_RECORD_THROTTLE, time, throttle + 1);
		cpu->shift_reported = cpu->shift;
	}
}

void st_record_flush(struct st_cpu *cpu)
{
	struct st_ring *ring = smp_load_acquire(&cpu->ring);

	if (ring && st_ring_unread(ring) <= ring->size - NOTICE_ROOM)
		write_notices(cpu, ktime_get_mono_fast_ns());
}

static struct sampletop_sample *lose(struct sampletop_account *account, enum sampletop_loss cause)
{
	account->taken++;
	account->lost[cause]++;
	return NULL;
}

/*
 * Returns a cleared record with SAMPLE_ROOM, or counts it as lost. A user stack may reach to
 * *stack_end, short of the ring's last eighth: that is kept for records without one.
 */
static struct sampletop_sample *begin(struct st_cpu *cpu, struct sampletop_account *account,
				      u64 time, u8 **stack_end)
{
	struct st_ring *ring = smp_load_acquire(&cpu->ring);
	struct sampletop_sample *sample;
	u64 unread;

	if (READ_ONCE(cpu->ctx->out_of_memory))
		return lose(account, SAMPLETOP_LOST_NO_MEMORY);
	if (!ring)
		return lose(account, SAMPLETOP_LOST_NO_RING);
	unread = st_ring_unread(ring);
	if (unread > ring->size)
		return lose(account, SAMPLETOP_LOST_BAD_TAIL);
	/* Twice, so that a flush finds room in a full ring. */
	if (ring->size - unread < SAMPLE_ROOM + 2 * NOTICE_ROOM)
		return lose(account, SAMPLETOP_LOST_RING_FULL);

	write_notices(cpu, time);
	account->taken++;
	sample = st_ring_next(ring);
	*sample = (struct sampletop_sample){ .vcpu = SAMPLETOP_NONE };
	*stack_end = (u8 *)sample + max_t(s64, ring->size / 8 * 7 - unread, 0);
	return sample;
}

static void number_pid(struct pid *pid, struct pid_namespace *ns, u32 *outer, u32 *inner)
{
	*outer = pid ? pid_nr_ns(pid, ns) : SAMPLETOP_NONE;
	*inner = pid ? pid->numbers[pid->level].nr : SAMPLETOP_NONE;
}

static void describe_task(struct sampletop_sample *sample, struct task_struct *task,
			  struct pid_namespace *ns)
{
	/* Interrupts are off, which holds off the RCU callback that frees a struct pid. */
	struct pid *thread = READ_ONCE(task->thread_pid);
	struct pid *process = thread ? READ_ONCE(task->signal->pids[PIDTYPE_TGID]) : NULL;

	number_pid(thread, ns, &sample->tid, &sample->inner_tid);
	number_pid(process, ns, &sample->pid, &sample->inner_pid);
	/* A reaped task runs on for a moment with only its global numbers. */
	if (!ns->level) {
		sample->pid = task->tgid;
		sample->tid = task->pid;
	}
}

static u64 *write_kernel_chain(const struct st_context *ctx, struct sampletop_sample *sample,
			       const struct st_moment *moment, u64 *out)
{
	unsigned long leaf = moment->regs ? instruction_pointer(moment->regs) : moment->caller;
	bool cut = false;

	if (sample->mode == SAMPLETOP_MODE_USER)
		return out;
	if (!ctx->sees_kernel) {
		sample->flags |= SAMPLETOP_SAMPLE_KERNEL_WITHHELD;
		return out;
	}
	/* A precise event was in the kernel, and the task has left it since. */
	if (moment->regs && user_mode(moment->regs))
		return out;
	out[0] = leaf;
	sample->nr_kernel =
		ctx->config.flags & SAMPLETOP_KERNEL_CHAIN ? st_stack_kernel(out, leaf, &cut) : 1;
	if (cut)
		sample->flags |= SAMPLETOP_SAMPLE_KERNEL_CUT;
	return out + sample->nr_kernel;
}

static void *write_user_state(struct st_cpu *cpu, struct sampletop_sample *sample,
			      struct pt_regs *user, u64 *out, u8 *stack_end)
{
	const struct sampletop_config *config = &cpu->ctx->config;
	bool extras = config->flags & SAMPLETOP_STACK_EXTRAS;
	struct st_stack_output stack = { .end = stack_end, .left = config->stack_bytes };

	sample->nr_regs = st_arch_save_regs(out, user, extras);
	out += sample->nr_regs;
	stack.next = (u8 *)out;
	if (st_arch_is_32_bit(user))
		sample->flags |= SAMPLETOP_SAMPLE_32_BIT;
	if (config->user_stack == SAMPLETOP_STACK_BYTES) {
		st_stack_copy(&stack, user, cpu->task ? st_task_first_sp(cpu->task) : 0, extras);
		stack.next = st_lists_copy(cpu->ctx, sample->tid, stack.next, stack_end);
	} else if (config->user_stack == SAMPLETOP_STACK_CHAIN) {
		st_stack_walk(&stack, user);
		sample->nr_user = (u64 *)stack.next - out;
	}
	sample->stack_end = stack.why;
	cpu->stats.stacks_cut += stack.why == SAMPLETOP_END_RING_FULL;
	return stack.next;
}

static void *write_guest_state(struct st_cpu *cpu, struct sampletop_sample *sample, u64 *out,
			       u8 *stack_end)
{
	struct st_stack_output stack = { .next = (u8 *)out, .end = stack_end };

	st_guest_copy_state(cpu->ctx->guest, sample, &stack);
	sample->stack_end = stack.why;
	cpu->stats.stacks_cut += stack.why == SAMPLETOP_END_RING_FULL;
	return stack.next;
}

/* Writes all that a sample and a switch-out share, and returns the end of the record. */
static void *write_current(struct st_cpu *cpu, struct sampletop_sample *sample,
			   const struct st_moment *moment, u8 *stack_end)
{
	struct pt_regs *user = st_stack_user_regs(moment->regs);
	u64 *out = (u64 *)(sample + 1);

	describe_task(sample, current, cpu->ctx->pid_ns);
	if (!moment->switching && cpu->ctx->config.nr_counters) {
		sample->nr_counters = cpu->ctx->config.nr_counters;
		sample->counters_valid = st_counters_take(cpu, out);
		out += sample->nr_counters;
	}
	out = write_kernel_chain(cpu->ctx, sample, moment, out);
	if (sample->mode == SAMPLETOP_MODE_GUEST && cpu->ctx->config.flags & SAMPLETOP_GUEST_STATE)
		return write_guest_state(cpu, sample, out, stack_end);
	return user ? write_user_state(cpu, sample, user, out, stack_end) : out;
}

static enum sampletop_mode find_mode(const struct st_cpu *cpu, struct pt_regs *regs)
{
	if (!regs)
		return SAMPLETOP_MODE_KERNEL;
	if (user_mode(regs))
		return SAMPLETOP_MODE_USER;
	/* One level of interrupt is the tick's own. */
	if (hardirq_count() > HARDIRQ_OFFSET || in_serving_softirq())
		return SAMPLETOP_MODE_INTERRUPT;
	return st_guest_interrupted(cpu->ctx->guest) ? SAMPLETOP_MODE_GUEST : SAMPLETOP_MODE_KERNEL;
}

static bool is_wanted(u32 flags, enum sampletop_mode mode)
{
	if (mode == SAMPLETOP_MODE_GUEST)
		return true;
	if (mode == SAMPLETOP_MODE_USER)
		return !(flags & SAMPLETOP_EXCLUDE_USER);
	if (mode == SAMPLETOP_MODE_KERNEL && is_idle_task(current) && !(flags & SAMPLETOP_IDLE))
		return false;
	return !(flags & SAMPLETOP_EXCLUDE_KERNEL);
}

/* Records the event's own address, and goes on with the registers that the interrupt saved. */
static void take_precise_address(const struct st_context *ctx, struct sampletop_sample *sample,
				 struct st_moment *moment)
{
	if (sample->mode == SAMPLETOP_MODE_USER || ctx->sees_kernel) {
		sample->precise_address = instruction_pointer(moment->regs);
		sample->flags |= SAMPLETOP_SAMPLE_PRECISE_ADDRESS;
	}
	moment->regs = st_arch_interrupt_regs(moment->regs);
}

void st_record_sample(struct st_cpu *cpu, const struct st_moment *moment, u64 weight)
{
	enum sampletop_mode mode = find_mode(cpu, moment->regs);
	struct st_moment interrupt = *moment;
	struct sampletop_sample *sample;
	u8 *stack_end;

	if (!is_wanted(cpu->ctx->config.flags, mode))
		return;
	sample = begin(cpu, &cpu->stats.ticks, moment->time, &stack_end);
	if (!sample)
		return;
	sample->weight = weight;
	sample->mode = mode;
	if (mode == SAMPLETOP_MODE_GUEST)
		st_guest_describe(cpu->ctx->guest, sample, cpu->ctx->sees_kernel);
	else if (moment->regs && cpu->ctx->config.event.flags & SAMPLETOP_EVENT_PRECISE)
		take_precise_address(cpu->ctx, sample, &interrupt);
	commit(cpu, &sample->header, SAMPLETOP_RECORD_SAMPLE, moment->time,
	       write_current(cpu, sample, &interrupt, stack_end));
	cpu->stats.ticks.delivered++;
}

static enum sampletop_task_state describe_state(unsigned int state)
{
	if (state == TASK_RUNNING)
		return SAMPLETOP_TASK_RUNNABLE;
	if (state & TASK_DEAD)
		return SAMPLETOP_TASK_DEAD;
	if (state & (__TASK_STOPPED | __TASK_TRACED | TASK_FROZEN))
		return SAMPLETOP_TASK_STOPPED;
	/* The scheduler leaves a task runnable if a signal came as it went to sleep. */
	if (task_is_running(current))
		return SAMPLETOP_TASK_RUNNABLE;
	if (current->in_iowait)
		return SAMPLETOP_TASK_IO_WAIT;
	if (state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(state & TASK_NOLOAD))
		return SAMPLETOP_TASK_UNINTERRUPTIBLE;
	return SAMPLETOP_TASK_SLEEPING;
}

void st_record_switch_out(struct st_cpu *cpu, const struct st_moment *moment, unsigned int state)
{
	struct sampletop_sample *sample;
	u8 *stack_end;

	sample = begin(cpu, &cpu->stats.switches, moment->time, &stack_end);
	if (!sample)
		return;
	sample->mode = SAMPLETOP_MODE_KERNEL;
	sample->state = describe_state(state);
	commit(cpu, &sample->header, SAMPLETOP_RECORD_SWITCH_OUT, moment->time,
	       write_current(cpu, sample, moment, stack_end));
	cpu->stats.switches.delivered++;
}

void st_record_switch_in(struct st_cpu *cpu, struct task_struct *next)
{
	u64 time = ktime_get_mono_fast_ns();
	struct sampletop_sample *sample;
	u8 *stack_end;

	sample = begin(cpu, &cpu->stats.switches, time, &stack_end);
	if (!sample)
		return;
	sample->mode = SAMPLETOP_MODE_KERNEL;
	describe_task(sample, next, cpu->ctx->pid_ns);
	commit(cpu, &sample->header, SAMPLETOP_RECORD_SWITCH_IN, time, sample + 1);
	cpu->stats.switches.delivered++;
}

/* Of a task outside the target, only what ps would show. */
static void *write_outsider(struct st_context *ctx, struct sampletop_sample *sample)
{
	struct sampletop_run *run = (void *)(sample + 1);
	char *name = (char *)(run + 1);

	describe_task(sample, current, ctx->pid_ns);
	if (!sample->pid)
		return run;
	*run = (struct sampletop_run){ SAMPLETOP_RUN_NAME, 2 * SAMPLETOP_NAME_BYTES };
	strscpy_pad(name, current->comm, SAMPLETOP_NAME_BYTES);
	/* Once a task has been waited for, its leader may be gone. */
	strscpy_pad(name + SAMPLETOP_NAME_BYTES,
		    pid_alive(current) ? current->group_leader->comm : current->comm,
		    SAMPLETOP_NAME_BYTES);
	return name + run->size;
}

static void *write_waker(struct st_cpu *cpu, struct sampletop_sample *sample,
			 const struct st_moment *moment, bool with_task, u8 *stack_end)
{
	u64 *out = write_kernel_chain(cpu->ctx, sample, moment, (u64 *)(sample + 1));
	struct pt_regs *user;

	if (!with_task)
		return out;
	describe_task(sample, current, cpu->ctx->pid_ns);
	user = st_stack_user_regs(NULL);
	return user ? write_user_state(cpu, sample, user, out, stack_end) : out;
}

void st_record_wakeup(struct st_cpu *cpu, const struct st_moment *moment, struct task_struct *woken,
		      enum st_waker waker, bool inside)
{
	struct sampletop_sample *sample, ids;
	u8 *stack_end;
	void *end;

	sample = begin(cpu, &cpu->stats.wakeups, moment->time, &stack_end);
	if (!sample)
		return;
	describe_task(&ids, woken, cpu->ctx->pid_ns);
	sample->woken_tid = ids.tid;
	sample->mode = waker == ST_WAKER_TASK ? SAMPLETOP_MODE_KERNEL : SAMPLETOP_MODE_INTERRUPT;
	sample->flags = waker == ST_WAKER_TIMER ? SAMPLETOP_SAMPLE_TIMER : 0;
	if (waker == ST_WAKER_TASK && !inside) {
		sample->flags |= SAMPLETOP_SAMPLE_OUTSIDE;
		end = write_outsider(cpu->ctx, sample);
	} else {
		/* A softirq may be the task's own work, as when it sends over the loopback. */
		end = write_waker(cpu, sample, moment, inside && waker <= ST_WAKER_SOFTIRQ,
				  stack_end);
	}
	commit(cpu, &sample->header, SAMPLETOP_RECORD_WAKEUP, moment->time, end);
	cpu->stats.wakeups.delivered++;
}

u64 st_record_time_handler(struct sampletop_account *account, u64 start)
{
	/* The fast clock can step back a little across a timekeeping update. */
	u64 cost = max_t(s64, ktime_get_mono_fast_ns() - start, 0);

	account->min_ns = account->calls ? min(account->min_ns, cost) : cost;
	account->max_ns = max(account->max_ns, cost);
	account->total_ns += cost;
	account->calls++;
	return cost;
}

void st_record_read_stats(struct st_cpu *cpu, struct sampletop_cpu_stats *stats)
{
	u64 nested = atomic64_read(&cpu->nested), unsignalled = atomic64_read(&cpu->unsignalled);

	for (;; cond_resched()) {
		unsigned int sequence = smp_load_acquire(&cpu->sequence);

		*stats = data_race(cpu->stats);
		stats->slowdown = 1 << READ_ONCE(cpu->shift);
		smp_rmb();
		if (!(sequence & 1) && sequence == READ_ONCE(cpu->sequence))
			break;
		cpu_relax();
	}
	stats->ticks.taken += nested + unsignalled;
	stats->ticks.lost[SAMPLETOP_LOST_NO_INTERRUPT] = unsignalled;
	stats->ticks.lost[SAMPLETOP_LOST_NESTED] = nested;
	stats->wakeups.lost[SAMPLETOP_LOST_NESTED] = atomic64_read(&cpu->nested_wakeups);
	stats->wakeups.taken += stats->wakeups.lost[SAMPLETOP_LOST_NESTED];
	stats->event_failures = cpu->event_failures;
}
