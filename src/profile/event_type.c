// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/event_type.h"

#include <string.h>
#include <strings.h>

const struct event_type event_type_off_cpu = {
	.flags = EVENT_TIME | EVENT_OFF_CPU,
	.name = "off-cpu",
	.flag = "--off-cpu",
	.unit = UNIT_NANOSECONDS,
	.is_interval = true,
	.ranking = RANK_BY_WAITER,
	.accuracy = "Waits are measured, not sampled.",
	.greeting = "This is where threads waited. Press e for where they ran.",
};

const struct event_type event_type_calls = {
	.flags = EVENT_TIME | EVENT_CALLS,
	.name = "calls",
	.flag = "--calls",
	.unit = UNIT_NANOSECONDS,
	.is_interval = true,
	.accuracy = "Calls are measured, not sampled.",
};

const struct event_type event_type_alloc = {
	.flags = EVENT_BYTES,
	.name = "alloc",
	.flag = "--alloc",
	.unit = UNIT_BYTES,
	.pprof_name = "alloc_space",
};

const struct event_type event_type_faults = {
	.flags = EVENT_BYTES | EVENT_FAULTS,
	.name = "alloc",
	.flag = "--alloc",
	.unit = UNIT_BYTES,
	.pprof_name = "alloc_space",
	.greeting = "These are page faults: who made memory resident. Press e for other events.",
};

const struct event_type event_type_live = {
	.flags = EVENT_BYTES | EVENT_LEVEL,
	.name = "live",
	.flag = "--alloc",
	.unit = UNIT_BYTES,
	.is_level = true,
	.pprof_name = "inuse_space",
	.greeting = "This memory is allocated and not yet freed. Press e for other events.",
};

static const struct event_type cpu_time = {
	.flags = EVENT_TIME,
	.unit = UNIT_NANOSECONDS,
	.on_cpu = true,
	.pprof_name = "cpu",
};

static const struct event_type counter = { .unit = UNIT_COUNT, .on_cpu = true };

/* The most specific first. */
static const struct event_type *const types[] = { &event_type_off_cpu, &event_type_calls,
						  &event_type_live,    &event_type_faults,
						  &event_type_alloc,   &cpu_time };

const struct event_type *event_type_of(uint32_t flags)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((flags & types[i]->flags) == types[i]->flags)
			return types[i];
	return &counter;
}

const struct event_type *event_type_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (types[i]->name && !strcasecmp(types[i]->name, name))
			return types[i];
	return NULL;
}

const char *event_unit_name(enum event_unit unit)
{
	static const char *const names[] = {
		[UNIT_COUNT] = "events", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"
	};

	return names[unit];
}

unsigned event_name_modes(const char *name)
{
	const char *last = strrchr(name, strchr(name, '/') ? '/' : ':');
	const char *modifiers = last ? last + 1 + (last[1] == ':') : "";
	unsigned modes = 0;

	/* What follows a colon may also be a tracepoint or a unit mask. */
	if (!modifiers[strspn(modifiers, "ukhIGHpPSDWebRX")])
		modes = (strchr(modifiers, 'u') ? EVENT_MODE_USER : 0) |
			(strchr(modifiers, 'k') ? EVENT_MODE_KERNEL : 0);
	return modes ? modes : EVENT_MODE_USER | EVENT_MODE_KERNEL;
}

static bool event_name_is_any(const char *name, const char *const *words)
{
	const char *slash = strchr(name, '/');
	/* "cycles/period=1000/" has terms where "cpu/cycles/" has its event. */
	const char *word = slash && slash[1 + strcspn(slash + 1, "=,/")] != '=' ? slash + 1 : name;
	size_t length = strcspn(word, ":/,");

	while (*words && (strlen(*words) != length || strncasecmp(*words, word, length) != 0))
		words++;
	return *words;
}

bool event_name_is_cycles(const char *name)
{
	static const char *const words[] = { "cycles",
					     "cpu-cycles",
					     "cpu_cycles",
					     "cpu_clk_unhalted.thread",
					     "cpu_clk_unhalted.thread_p",
					     "cpu_clk_unhalted.core",
					     "cpu_clk_unhalted.core_p",
					     "ls_not_halted_cyc",
					     NULL };

	return event_name_is_any(name, words);
}

bool event_name_is_instructions(const char *name)
{
	static const char *const words[] = { "instructions",	 "inst_retired",
					     "inst_retired.any", "inst_retired.any_p",
					     "ex_ret_instr",	 NULL };

	return event_name_is_any(name, words);
}

bool event_name_counts_time(const char *name)
{
	static const char *const words[] = { "cpu-clock", "task-clock", "ref-cycles", "bus-cycles",
					     NULL };

	return event_name_is_cycles(name) || event_name_is_any(name, words);
}
