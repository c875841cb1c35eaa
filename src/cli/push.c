// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/push.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/capture_flags.h"
#include "cli/push_settings.h"

#define FREQUENCY 49
#define WINDOW (10 * SEC)
/* A window waits this long for its lines and inlined calls. */
#define NAMES_DELAY (5 * SEC)
/* Readings set the pace of every thread, and at this rate waking up is most of the cost. */
#define READING_INTERVAL (4 * SEC)
#define KEPT_TIME (3 * WINDOW)
#define EXIT_PATIENCE (5 * SEC)
#define WARNING_INTERVAL (10 * (60 * SEC))

FLAG_TEXT(set_url, struct push, url)
FLAG_TEXT(set_config, struct push, config)

static bool set_label(void *settings, const char *value, struct error *err)
{
	return pyroscope_labels_add(&((struct push *)settings)->labels, value, err);
}

static const struct flag push_table[] = {
	{ "push", 0, "URL", "send a profile of each 10 s to Pyroscope; -F is then 49", set_url },
	{ "label", 0, "KEY=VALUE", "a label for them; service_name names the service", set_label },
	{ "push-config", 0, "FILE", "credentials, in place of the SAMPLETOP_PUSH_ variables",
	  set_config },
};

const struct flag_set push_flags = FLAG_SET("Server", push_table);

bool push_prepare(struct push *push, struct session_options *options, struct error *err)
{
	struct capture_options *capture = &options->capture;
	size_t memory = options->memory ? options->memory : SESSION_MEMORY;
	char *settings[PUSH_SETTINGS] = { 0 };

	if (!push->url)
		return (!push->config && !push->labels.given.count) ||
		       error_usage(err, "--label and --push-config go with --push URL");
	if (session_keeps(options))
		return error_usage(err, "choose one of --push and --keep");
	if (!capture->chose_rate)
		capture->frequency = FREQUENCY;
	capture->chose_rate = true;
	/* The server's CPU profiles are in nanoseconds, on machines with a PMU too. */
	if (!capture->events)
		capture_flags_append(&capture->events, "cpu-clock");
	/* Nothing else would read them. */
	capture->no_source |= !options->output;
	if (!options->output)
		capture->reading_interval = READING_INTERVAL;

	bool ok = push_settings_read(settings, push->config, err) &&
		  pusher_init(&push->pusher, push->url, settings, memory / 16, err);

	for (enum push_setting id = 0; id < PUSH_SETTINGS; id++)
		free(settings[id]);
	return ok;
}

bool push_start(struct push *push, struct session *session, struct error *err)
{
	if (!push->url)
		return true;
	/* A recording's summary covers all that is held. */
	if (!session->path)
		session->profile.time_budget = KEPT_TIME;
	return pusher_start(&push->pusher, err);
}

static void push_take(void *context, struct upload *upload)
{
	pusher_add(context, upload);
}

static void push_window(struct push *push, const struct profile *profile, uint64_t to)
{
	if (profile->start > push->sent_until)
		push->warn(
			push->context,
			"some samples were forgotten before they could be pushed; raise --memory, or lower -F");
	pyroscope_export(profile, (struct window){ push->sent_until, to }, &push->labels, push_take,
			 &push->pusher);
	push->sent_until = to;
}

/* A server that stays away for a day must not fill the log. */
static void push_report(struct push *push, uint64_t time)
{
	struct push_counts counts = pusher_counts(&push->pusher);
	uint64_t dropped = counts.refused + counts.abandoned;
	bool fails = *counts.problem.message;

	if (time < push->quiet_until || (!fails && dropped == push->told_dropped))
		return;

	AUTO_FREE char *text =
		mem_printf("after %s, %s profiles are pushed and %s dropped%s%s",
			   text_duration(time).text, text_count(counts.taken).text,
			   text_count(dropped).text, fails ? "; " : "", counts.problem.message);

	push->warn(push->context, text);
	push->told_dropped = dropped;
	push->quiet_until = time + WARNING_INTERVAL;
}

void push_advance(struct push *push, const struct profile *profile)
{
	if (!push->url)
		return;
	while (profile->end >= push->sent_until + WINDOW + NAMES_DELAY)
		push_window(push, profile, push->sent_until + WINDOW);
	push_report(push, profile->end);
}

bool push_finish(struct push *push, const struct profile *profile, bool quiet)
{
	if (!push->url)
		return true;
	while (profile->end > push->sent_until + WINDOW)
		push_window(push, profile, push->sent_until + WINDOW);
	push_window(push, profile, profile->end + 1);
	pusher_finish(&push->pusher, EXIT_PATIENCE);

	struct push_counts counts = pusher_counts(&push->pusher);

	if (counts.refused || counts.abandoned)
		error_warn("profiles pushed: %s; dropped: %s refused, %s not delivered%s%s",
			   text_count(counts.taken).text, text_count(counts.refused).text,
			   text_count(counts.abandoned).text, *counts.problem.message ? "; " : "",
			   counts.problem.message);
	else if (!quiet)
		error_warn("profiles pushed: %s", text_count(counts.taken).text);
	return !counts.refused && !counts.abandoned;
}

void push_deinit(struct push *push)
{
	if (push->pusher.client)
		pusher_deinit(&push->pusher);
	pyroscope_labels_deinit(&push->labels);
}
