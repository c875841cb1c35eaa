/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stacks and tasks of samples that were taken inside virtual machines. */
#pragma once

#include "resolve/resolver.h"
#include "resolve/tasks.h"
#include "symbols/guest/guest.h"

/* Set `options`, and zero the rest. */
struct guests {
	const struct resolver_options *options;
	struct trace trace;	 /* its memory is used again */
	struct guest_trace last; /* of the last address */
};

void guests_deinit(struct guests *guests);
/* Sets the trace of a guest's sample, and returns the sample's mode. */
enum sample_mode guests_trace(struct guests *guests, const struct thread *vcpu,
			      const struct raw_event *event, struct trace *trace);
/* The id of the thread row for the sample that was traced last. */
uint32_t guests_thread_id(struct guests *guests, struct thread *vcpu, struct open_segment *segment);
/* The id of the stack that has only the guest's address in a row of exits. */
uint32_t guests_stack_at(struct guests *guests, struct thread *vcpu, struct open_segment *segment,
			 const struct raw_event *event);
