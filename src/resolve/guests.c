// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/guests.h"

void guests_deinit(struct guests *guests)
{
	vec_free(&guests->trace.frames);
}

static void guests_trace_leaf(struct guests *guests, const struct process *vmm, uint64_t ip,
			      struct trace *trace)
{
	trace->frames.count = 0;
	trace->end = STACK_END_NOT_ASKED;
	trace->flags = 0;
	vec_push(&trace->frames,
		 symbols_guest_frame(guests->options->symbols, vmm->vm ? vmm->vm : vmm->name,
				     vmm->row.pid, ip));
}

enum sample_mode guests_trace(struct guests *guests, const struct thread *vcpu,
			      const struct raw_event *event, struct trace *trace)
{
	const struct raw_sample *sample = &event->sample;

	guests_trace_leaf(guests, vcpu->process, sample->ip, trace);
	if (!sample->ip)
		return sample->mode;
	/* Some kernels get the mode wrong, but the upper half of the addresses is the kernel's. */
	return sample->ip >> 63 ? MODE_GUEST_KERNEL : MODE_GUEST_USER;
}

uint32_t guests_thread_id(UNUSED struct guests *guests, struct thread *vcpu,
			  struct open_segment *segment, UNUSED const struct raw_event *event)
{
	return thread_id(vcpu, segment);
}

uint32_t guests_stack_at(struct guests *guests, struct thread *vcpu, struct open_segment *segment,
			 uint64_t ip)
{
	guests_trace_leaf(guests, vcpu->process, ip, &guests->trace);
	return trace_intern(&guests->trace, segment, &vcpu->memo);
}
