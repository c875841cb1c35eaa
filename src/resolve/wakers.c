// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/wakers.h"

#include "base/text.h"
#include "profile/wait_classify.h"

enum {
	SENDER_REACH = 4 /* frames from a softirq's entry to the function that let it run */
};

static const char *const timer_functions[] = { "hrtimer_interrupt", "__hrtimer_run_queues",
					       "call_timer_fn", "run_timer_softirq", NULL };
static const char *const receiving_functions[] = { "process_backlog", NULL };
static const char *const sending_functions[] = { "__dev_queue_xmit", "ip_finish_output2",
						 "ip6_finish_output2", "netif_rx", NULL };

static const char *name_at(const struct trace *trace, size_t index)
{
	return module_symbol(trace->frames.at[index].module, trace->frames.at[index].offset).name;
}

/* Whether a frame from `first` up to `end` is one of the functions, or a compiler's clone of it. */
static bool has_function(const struct trace *trace, size_t first, size_t end,
			 const char *const *functions)
{
	for (size_t i = first; i < end; i++) {
		const char *name = name_at(trace, i);
		size_t length = strcspn(name, ".");

		for (const char *const *function = functions; *function; function++)
			if (strlen(*function) == length && !memcmp(name, *function, length))
				return true;
	}
	return false;
}

/* A packet for this machine is received in a softirq, which the sender runs itself. */
static bool is_local_delivery(const struct trace *trace, size_t kernel, size_t entry)
{
	size_t caller = MAX(kernel, sub_or_zero(entry, SENDER_REACH));

	return entry > kernel && text_starts_with(name_at(trace, entry - 1), "do_softirq") &&
	       has_function(trace, caller, entry, sending_functions) &&
	       has_function(trace, entry, trace->frames.count, receiving_functions);
}

enum wakeup_cause waker_find(const struct raw_sample *sample, const struct trace *trace,
			     struct trace *own)
{
	size_t count = trace->frames.count, kernel = sub_or_zero(count, sample->kernel_count);
	size_t entry = count;

	*own = *trace;
	if (sample->wake_cause == WAKEUP_TASK)
		return WAKEUP_TASK;
	for (size_t i = count; i > kernel && entry == count; i--)
		if (wait_classify(name_at(trace, i - 1), true).interrupt)
			entry = i - 1;
	if (entry < count && (sample->registers || sample->user_count) &&
	    is_local_delivery(trace, kernel, entry))
		return WAKEUP_TASK;
	*own = (struct trace){ .end = STACK_END_COMPLETE };
	if (entry < count) {
		own->frames.at = trace->frames.at + entry;
		own->frames.count = count - entry;
	}
	if (has_function(trace, entry, count, timer_functions))
		return WAKEUP_TIMER;
	return sample->wake_cause;
}
