// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a sample that was taken inside a virtual machine into a stack and a guest process. */
#include "resolve/guests.h"

void guests_deinit(struct guests *guests)
{
	vec_free(&guests->trace.frames);
}

static void guests_trace_at(struct guests *guests, const struct process *vmm,
			    struct guest_sample sample, struct trace *trace)
{
	const struct guest_stack *stack = &guests->last.stack;

	sample.vm = vmm->vm ? vmm->vm : vmm->name ? vmm->name : "";
	sample.pid = vmm->row.pid;
	sample.serial = vmm->row.serial;
	sample.is_live = guests->options->is_live;
	sample.wants_stacks = guests->options->guest_stacks;
	symbols_trace_guest(guests->options->symbols, &sample, &guests->last);
	trace->frames.count = 0;
	trace->end = stack->end;
	trace->flags = 0;
	for (size_t i = stack->count; i--;)
		vec_push(&trace->frames,
			 (struct frame){ guests->last.module, stack->addresses[i] });
}

enum sample_mode guests_trace(struct guests *guests, const struct thread *vcpu,
			      const struct raw_event *event, struct trace *trace)
{
	const struct raw_sample *sample = &event->sample;

	guests_trace_at(guests, vcpu->process,
			(struct guest_sample){
				.time = event->time, .ip = sample->ip, .state = sample->guest },
			trace);
	if (!sample->ip)
		return sample->mode;
	/* Some kernels get the mode wrong, but the upper half of the addresses is the kernel's. */
	if (!guest_is_kernel_address(sample->ip))
		return MODE_GUEST_USER;
	if (sample->shed && sample->guest)
		trace->end = STACK_END_SHED;
	return MODE_GUEST_KERNEL;
}

uint32_t guests_thread_id(struct guests *guests, struct thread *vcpu, struct open_segment *segment)
{
	const struct guest_process *process = &guests->last.process;

	if (!guests->last.has_process)
		return thread_id(vcpu, segment);
	return thread_guest_id(vcpu, segment, process->pid, *process->name ? process->name : "?");
}

uint32_t guests_stack_at(struct guests *guests, struct thread *vcpu, struct open_segment *segment,
			 const struct raw_event *event)
{
	const struct vm_exit_row *exits = event->row.row;
	/* Its kernel is known to have run in that span, but may have been idle by the end. */
	struct guest_sample sample = { .time = event->time - exits->span,
				       .ip = event->row.guest_ip };

	guests_trace_at(guests, vcpu->process, sample, &guests->trace);
	return trace_intern(&guests->trace, segment);
}
