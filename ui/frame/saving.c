// SPDX-License-Identifier: GPL-2.0-or-later
/* Saves the profile as a recording, one segment between keys. */
#include "ui/frame/saving.h"

#include <sys/stat.h>
#include <unistd.h>

#include "recording/writer.h"

static void stop(struct saving *saving)
{
	writer_close(saving->writer);
	saving->writer = NULL;
}

void saving_deinit(struct saving *saving)
{
	stop(saving);
	free(saving->path);
}

char *saving_unused_name(const char *extension)
{
	const char *ending = extension + (*extension == '.');
	char *name = mem_printf("sampletop.%s", ending);

	for (unsigned number = 2; !lstat(name, &(struct stat){ 0 }); number++) {
		free(name);
		name = mem_printf("sampletop-%u.%s", number, ending);
	}
	return name;
}

void saving_begin(struct saving *saving, struct ui_state *ui)
{
	const struct profile *profile = &ui->session->profile;
	struct error err = { 0 };

	if (saving->writer)
		return;
	if (!profile->segments.count) {
		ui_state_say(ui, STYLE_PLAIN, "There is nothing to save yet.");
		return;
	}
	free(saving->path);
	saving->path = saving_unused_name("data");
	saving->first = saving->next = profile->segments.at[0]->number;
	saving->last = profile->segments.at[profile->segments.count - 1]->number;
	saving->writer = writer_open(saving->path, &err);
	if (!saving->writer)
		ui_state_say(ui, STYLE_BAD, "%.500s", err.message);
}

static const struct segment *next_segment(const struct saving *saving,
					  const struct profile *profile)
{
	vec_for_each(segment, &profile->segments)
		if ((*segment)->number >= saving->next)
			return *segment;
	return NULL;
}

static bool write_segment(struct saving *saving, const struct segment *segment, struct error *err)
{
	saving->next = segment->number + 1;
	return writer_add_segment(saving->writer, segment, err);
}

void saving_step(struct saving *saving, struct ui_state *ui, struct buffer *written)
{
	const struct segment *segment = next_segment(saving, &ui->session->profile);
	bool is_last = !segment || segment->number >= saving->last;
	struct error err = { 0 };

	if ((segment && !write_segment(saving, segment, &err)) ||
	    (is_last && !writer_finish(saving->writer, &err))) {
		ui_state_say(ui, STYLE_BAD, "%.500s", err.message);
		stop(saving);
	} else if (is_last) {
		ui_state_say(ui, STYLE_PLAIN, "Saved %s. Open it with: sampletop replay %s",
			     saving->path, saving->path);
		buffer_printf(written, "%s\n", ui->message);
		stop(saving);
	}
}

void saving_cancel(struct saving *saving)
{
	stop(saving);
	unlink(saving->path);
}

double saving_done(const struct saving *saving)
{
	return (saving->next - saving->first) / (saving->last - saving->first + 1.0);
}
