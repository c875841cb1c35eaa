// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/event_type.h"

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

static const struct event_type cpu_time = {
	.flags = EVENT_TIME,
	.unit = UNIT_NANOSECONDS,
	.on_cpu = true,
	.pprof_name = "cpu",
};

static const struct event_type counter = { .unit = UNIT_COUNT, .on_cpu = true };

/* The most specific first. */
static const struct event_type *const types[] = { &event_type_off_cpu, &cpu_time };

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
	return unit == UNIT_NANOSECONDS ? "nanoseconds" : "events";
}
