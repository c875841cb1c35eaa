// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop list: the events that this machine has. */
#include <errno.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/text.h"
#include "capture/doctor/diagnosis.h"
#include "capture/events/names.h"
#include "cli/command.h"

static const char *const list_titles[EVENT_KINDS] = {
	[EVENT_KIND_SOFTWARE] = "Software events", [EVENT_KIND_HARDWARE] = "Hardware events",
	[EVENT_KIND_CACHE] = "Cache events",	   [EVENT_KIND_PMU] = "PMU events",
	[EVENT_KIND_MODEL] = "Model events",	   [EVENT_KIND_TRACEPOINT] = "Tracepoints",
};

struct listing {
	const char *word; /* or NULL for all */
	struct buffer lines[EVENT_KINDS];
	bool has_pmu, is_unsure;
};

/* Only opening a generic event tells whether this machine has it. */
static bool list_machine_has(struct listing *listing, const char *name)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .exclude_kernel = 1, .exclude_hv = 1, .exclude_guest = 1
	};

	event_name_generic(name, &attr);

	int number = diagnosis_try_event(attr);
	bool is_refused = number == EACCES || number == EPERM;

	listing->is_unsure |= is_refused;
	return !number || is_refused;
}

static bool list_matches(const char *word, const struct event_entry *entry)
{
	const char *texts[] = { entry->name, entry->alias, entry->description,
				list_titles[entry->kind] };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (texts[i] && strcasestr(texts[i], word))
			return true;
	return false;
}

static void list_add(void *context, const struct event_entry *entry)
{
	struct listing *listing = context;
	struct buffer *lines = &listing->lines[entry->kind];

	if (entry->kind <= EVENT_KIND_CACHE && !list_machine_has(listing, entry->name))
		return;
	listing->has_pmu |= entry->kind == EVENT_KIND_HARDWARE;
	if ((entry->kind == EVENT_KIND_MODEL && !listing->has_pmu) ||
	    (listing->word && !list_matches(listing->word, entry)))
		return;
	buffer_printf(lines, "  %-*s", entry->description ? 26 : 0, entry->name);
	if (entry->description)
		buffer_printf(lines, "  %s", entry->description);
	if (entry->alias)
		buffer_printf(lines, " (or %s)", entry->alias);
	buffer_printf(lines, "\n");
}

static void list_warn_of_gaps(const struct listing *listing)
{
	struct error err;
	AUTO_FREE char *tracepoints = event_tracepoint_folder(SYSFS_ROOT, &err);

	if (listing->is_unsure)
		error_warn(
			"you may not open events, so some of these may not exist here; see 'sampletop doctor'");
	if (!listing->has_pmu)
		error_warn("no hardware events: %s", diagnosis_of_pmu().cause);
	if (!tracepoints)
		error_warn("no tracepoints: %s", err.message);
}

static int list_run(struct args *args)
{
	struct listing listing = { 0 };
	struct error err = { 0 };
	bool any = false;

	if (!args_parse(args, NULL, &err))
		return error_print(&err);
	listing.word = args->words.count ? text_trim(args->words.at[0]) : NULL;
	event_names_visit(SYSFS_ROOT, list_add, &listing);
	for (size_t kind = 0; kind < EVENT_KINDS; kind++) {
		if (listing.lines[kind].count)
			printf("%s%s:\n%s", any ? "\n" : "", list_titles[kind],
			       buffer_text(&listing.lines[kind]));
		any |= listing.lines[kind].count > 0;
		vec_free(&listing.lines[kind]);
	}
	fflush(stdout);
	if (!listing.word || !any)
		list_warn_of_gaps(&listing);
	if (any)
		return 0;
	error_set(&err, "no event matches '%s'", listing.word ? listing.word : "");
	return error_print(&err);
}

static const struct command command = {
	.name = "list",
	.rank = 80,
	.usage = "[WORD]",
	.summary = "list the events that this machine has",
	.most_words = 1,
	.run = list_run,
};
COMMAND(command);
