// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/ratios.h"

const char *ratios_event_name(const struct tree *tree, unsigned event)
{
	return event ? tree->member_names.at[event - 1] : tree->event_name;
}

struct group_ratios ratios_find(const struct tree *tree)
{
	uint8_t count = (uint8_t)(tree->member_names.count + 1);
	struct group_ratios ratios = { 0 };
	uint8_t instructions = 0;

	while (instructions < count &&
	       !event_name_is_instructions(ratios_event_name(tree, instructions)))
		instructions++;
	if (instructions == count)
		return ratios;

	unsigned modes = event_name_modes(ratios_event_name(tree, instructions));

	for (uint8_t event = 0; event < count && !ratios.count; event++) {
		const char *name = ratios_event_name(tree, event);

		if (event_name_is_cycles(name) && event_name_modes(name) == modes)
			ratios.at[ratios.count++] =
				(struct group_ratio){ instructions, event, true };
	}
	for (uint8_t event = 0; event < count; event++) {
		const char *name = ratios_event_name(tree, event);

		if (!event_name_counts_time(name) && !event_name_is_instructions(name) &&
		    event_name_modes(name) == modes)
			ratios.at[ratios.count++] =
				(struct group_ratio){ event, instructions, false };
	}
	return ratios;
}

static uint64_t ratios_weight(const struct tree_label *label, unsigned event)
{
	return event ? label->members[event - 1] : label->self[SIDE_NOW].weight;
}

struct cell ratios_cell(const struct tree_label *label, struct group_ratio ratio)
{
	uint64_t numerator = ratios_weight(label, ratio.numerator);
	uint64_t denominator = ratios_weight(label, ratio.denominator);

	/* Code that ran has instructions; where none were read, as for unsampled time, nothing was.
	 */
	if (label->self[SIDE_NOW].samples < RATIO_LEAST_SAMPLES || !denominator ||
	    (ratio.is_ipc && !numerator))
		return (struct cell){ 0 };
	return cell_number((ratio.is_ipc ? 1 : 1000) * (double)numerator / (double)denominator);
}
