// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata/folder.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/events/pmu.h"

/* An interrupt can write its record before the one that it interrupted. */
#define DISORDER MSEC

static bool path_is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

char *perfdata_folder_header(const char *path)
{
	char *header = mem_printf("%s%sdata", path, text_ends_with(path, "/") ? "" : "/");

	if (*path && strcmp(path, "-") != 0 && path_is_file(header))
		return header;
	free(header);
	return NULL;
}

static bool folder_add_ring(struct perfdata_folder *folder, const char *path, struct error *err)
{
	struct perfdata_ring *ring = mem_new(struct perfdata_ring);

	if (!input_open(&ring->input, path, err)) {
		free(ring);
		return false;
	}
	ring->stream = (struct perfdata_stream){ .input = &ring->input, .end = UINT64_MAX };
	vec_push(&folder->rings, ring);
	return true;
}

bool perfdata_folder_open(struct perfdata_folder *folder, const struct input *header,
			  struct error *err)
{
	CLEANUP(name_list_deinit) struct name_list names = { 0 };
	int length = (int)(basename(header->name) - header->name);
	uint64_t greatest = 0, number;
	struct error ignored;

	file_raise_limit();
	if (path_is_file(header->name))
		name_list_read(&names, "%.*s.", length, header->name);
	vec_for_each(name, &names) {
		AUTO_FREE char *path = mem_printf("%.*s%s", length, header->name, *name);

		if (!text_starts_with(*name, "data.") || !path_is_file(path) ||
		    !text_parse_number("", *name + strlen("data."), 0, CPUSET_MAX - 1, &number,
				       &ignored))
			continue;
		if (!folder_add_ring(folder, path, err))
			return false;
		greatest = MAX(greatest, number);
	}
	folder->missing = sub_or_zero(greatest + 1, folder->rings.count);
	return folder->rings.count ||
	       error_set(err,
			 "it is the header of a folder from `perf record --threads`, and its "
			 "samples (data.0 and so on) are not beside it; name the whole folder");
}

void perfdata_folder_deinit(struct perfdata_folder *folder)
{
	vec_for_each(ring, &folder->rings) {
		perfdata_stream_deinit(&(*ring)->stream);
		input_close(&(*ring)->input);
		free(*ring);
	}
	vec_free(&folder->rings);
}

static void folder_choose_ring(struct perfdata_folder *folder)
{
	folder->current = folder->rings.at[0];
	folder->others = UINT64_MAX;
	vec_for_each(ring, &folder->rings)
		if ((*ring)->latest < folder->current->latest)
			folder->current = *ring;
	vec_for_each(ring, &folder->rings)
		if (*ring != folder->current)
			folder->others = MIN(folder->others, (*ring)->latest);
}

enum input_status perfdata_folder_next(struct perfdata_folder *folder,
				       struct perfdata_record *record, struct error *err)
{
	for (;;) {
		/* Staying a little past the others saves a search for each record. */
		if (!folder->current || folder->current->latest == UINT64_MAX ||
		    sub_or_zero(folder->current->latest, folder->others) > 10 * MSEC)
			folder_choose_ring(folder);
		if (folder->current->latest == UINT64_MAX)
			return INPUT_END;

		enum input_status status =
			perfdata_stream_next(&folder->current->stream, record, err);

		if (status != INPUT_END)
			return status;
		folder->current->latest = UINT64_MAX;
	}
}

uint64_t perfdata_folder_safe_time(const struct perfdata_folder *folder)
{
	return folder->current ? sub_or_zero(MIN(folder->current->latest, folder->others), DISORDER)
			       : 0;
}

uint64_t perfdata_folder_bytes_read(const struct perfdata_folder *folder)
{
	uint64_t bytes = 0;

	vec_for_each(ring, &folder->rings)
		bytes += (*ring)->input.offset;
	return bytes;
}
