// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/unsampled.h"

static uint32_t unsampled_add_stack(struct open_segment *segment)
{
	struct builder *builder = &segment->builder;
	struct function_row function = { .name = builder_text(builder, UNSAMPLED_FUNCTION) };
	struct location_row location = { .function = builder_function(builder, &function) };
	struct frame_row frame = { .id = builder_new_id(builder, TABLE_FRAME),
				   .location = builder_location(builder, &location) };

	vec_extend(&segment->frames, 1);
	builder_add(builder, TABLE_FRAME, &frame);
	return builder_stack(builder, STACK_END_NOT_ASKED, frame.id);
}

void unsampled_add(struct unsampled *unsampled, struct open_segment *segment, struct thread *thread,
		   const struct raw_event *event, uint64_t time)
{
	if (unsampled->segment != segment->number + 1)
		*unsampled =
			(struct unsampled){ segment->number + 1, unsampled_add_stack(segment) };
	builder_add(&segment->builder, TABLE_SAMPLE,
		    &(struct sample_row){ .time = time,
					  .weight = event->sample.weight,
					  .stack = unsampled->stack,
					  .thread = thread_id(thread, segment),
					  .cpu = event->cpu,
					  .event = event->sample.event });
	thread->sampled = true;
}
