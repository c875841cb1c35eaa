// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the address and the function of each sample in a recording that is in a guest's kernel. */
#include <inttypes.h>
#include <stdio.h>

#include "profile/profile.h"
#include "recording/reader.h"

static void print_leaves(const struct segment *segment)
{
	const union tables *rows = &segment->rows;

	vec_for_each(sample, &rows->samples) {
		const struct frame_row *frame =
			&rows->frames.at[rows->stacks.at[sample->stack].frame];
		uint32_t function = rows->locations.at[frame->location].function;

		if (sample->mode == MODE_GUEST_KERNEL && frame->offset)
			printf("%016" PRIx64 " %s\n", frame->offset,
			       segment_text(segment, rows->functions.at[function].name));
	}
}

int main(int argc, char **argv)
{
	struct profile profile = { 0 };
	struct input input;
	struct error err;
	struct chunk *chunk;
	enum input_status status;

	if (!input_open(&input, argc > 1 ? argv[1] : "-", &err))
		return error_print(&err);

	struct reader *reader = reader_create(&input);

	while ((status = reader_next(reader, &chunk, &err)) == INPUT_READY) {
		if (chunk && !profile_add(&profile, chunk, &err))
			return error_print(&err);
		if (chunk)
			chunk_release(chunk);
	}
	if (status != INPUT_END)
		return error_print(&err);
	vec_for_each(segment, &profile.segments)
		print_leaves(*segment);
	profile_deinit(&profile);
	reader_destroy(reader);
	input_close(&input);
	return 0;
}
