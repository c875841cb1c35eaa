// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * replay FILE URL MEMORY [LABEL...]: pushes a recording as `record --push` would have, had it been
 * a system-wide run that began five minutes ago. A process named NAME|CGROUP|VM gets those. With
 * the URL's server still silent, it says "queued" once all is in the queue.
 */
#include <stdio.h>

#include "base/clock.h"
#include "cli/capture_flags.h"
#include "cli/push.h"

/* Cuts the text at its first bar, and returns what follows that. */
static text_id cut(struct segment *segment, text_id text)
{
	char *bar = strchr(segment->rows.text.at + text, '|');

	if (!bar)
		return 0;
	*bar = '\0';
	return (text_id)(bar + 1 - segment->rows.text.at);
}

static void say(UNUSED void *context, const char *text)
{
	error_warn("%s", text);
}

int main(int argc, char **argv)
{
	struct error err = { 0 };
	struct session *session =
		argc > 3 ? session_open(argv[1], &(struct replay_options){ 0 }, &err) : NULL;

	if (!session || !session_wait(session, &err))
		return error_print(&err);

	struct session_options options = { .memory = strtoull(argv[3], NULL, 10) };
	struct push push = { .url = argv[2], .warn = say };
	uint64_t began = clock_read(CLOCK_REALTIME) / SEC * SEC - 300 * SEC;

	vec_for_each(segment, &session->profile.segments) {
		(*segment)->rows.run.at[0].began = began;
		(*segment)->rows.run.at[0].flags = RUN_SYSTEM_WIDE;
		vec_for_each(process, &(*segment)->rows.processes) {
			process->cgroup = cut(*segment, process->name);
			process->vm = cut(*segment, process->cgroup);
		}
	}
	for (int i = 4; i < argc; i++)
		if (!pyroscope_labels_add(&push.labels, argv[i], &err))
			return error_print(&err);
	if (!push_prepare(&push, &options, &err) || !push_start(&push, session, &err))
		return error_print(&err);
	push_advance(&push, &session->profile);
	/* The patience at the end of a run is short, and the stand-in may be slow to get a CPU. */
	puts("queued");
	fflush(stdout);
	getchar();

	bool all = push_finish(&push, &session->profile, false);

	push_deinit(&push);
	capture_flags_deinit(&options);
	session_destroy(session);
	return !all;
}
