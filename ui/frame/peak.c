// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/frame/peak.h"

#include "base/clock.h"
#include "query/level.h"
#include "query/views/summary.h"
#include "ui/widgets/strip.h"

/* A shorter part holds too few samples to tell a peak from chance. */
#define MIN_PART (20 * MSEC)

enum {
	MAX_PARTS = 1 << 16
};

struct stretch {
	size_t first, end;
};

/* The consecutive parts that rise most above both the mean and half the maximum. */
static struct stretch highest_stretch(const uint64_t *weights, size_t count)
{
	struct stretch best = { 0 };
	double mean = 0, greatest = 0, sum = 0, best_sum = 0;

	for (size_t i = 0; i < count; i++) {
		mean += (double)weights[i] / (double)count;
		greatest = MAX(greatest, (double)weights[i]);
	}
	for (size_t i = 0, first = 0; i < count; i++) {
		sum += (double)weights[i] - MAX(mean, greatest / 2);
		if (sum > best_sum) {
			best_sum = sum;
			best = (struct stretch){ first, i + 1 };
		} else if (sum <= 0) {
			sum = 0;
			first = i + 1;
		}
	}
	return best;
}

static bool function_activity(struct ui_state *ui, uint64_t *weights, size_t count)
{
	struct query query = ui_state_query(ui);
	struct filter filter;

	filter_copy(&filter, query.filter);
	filter_narrow(&filter,
		      &(struct narrowing){ .kind = FILTER_FUNCTION, .value = ui->cursor.function });
	query.filter = &filter;

	bool finished = activity_build(&query, ui->time_window.extent, weights, count);

	filter_deinit(&filter);
	return finished;
}

void peak_select(struct ui_state *ui)
{
	struct window extent = ui->time_window.extent;
	uint64_t length = sub_or_zero(extent.to, extent.from);
	size_t count = CLAMP(length / MIN_PART, 1, MAX_PARTS);
	AUTO_FREE uint64_t *weights = mem_alloc(count, sizeof(*weights));

	if (!ui->cursor.function) {
		ui_state_say(ui, STYLE_PLAIN, "Select a function first.");
		return;
	}
	if (!function_activity(ui, weights, count))
		return;

	struct stretch peak = highest_stretch(weights, count);

	if (!peak.end) {
		ui_state_say(ui, STYLE_PLAIN, "%.200s has no peak.", ui->cursor.function);
		return;
	}
	time_window_select(&ui->time_window,
			   (struct window){ extent.from + mul_div(length, peak.first, count),
					    extent.from + mul_div(length, peak.end, count) });
}

/* The end of the first part of the run in which resident memory was highest. */
static uint64_t resident_peak(const struct query *query, struct window extent, uint64_t *bytes)
{
	uint64_t length = sub_or_zero(extent.to, extent.from);
	size_t count = CLAMP(length / MIN_PART, 1, MAX_PARTS), part = 0;
	AUTO_FREE uint64_t *levels = mem_alloc(count, sizeof(*levels));

	*bytes = resident_build(query, extent, levels, count).most;
	while (part + 1 < count && levels[part] < *bytes)
		part++;
	return extent.from + mul_div(length, part + 1, count);
}

void peak_select_memory(struct ui_state *ui)
{
	struct query query = ui_state_query(ui);
	uint64_t time = 0, bytes = 0;

	if (!ui->is_level)
		time = resident_peak(&query, ui->time_window.extent, &bytes);
	else if (level_peak(&query, &time, &bytes))
		time++;
	else
		return;
	if (!bytes) {
		ui_state_say(ui, STYLE_PLAIN, "No memory was recorded for this selection.");
		return;
	}
	ui->time_window.to = time;
	ui->time_window.playing = false;
	ui->shows_memory |= !ui->is_level;
	ui_state_say(ui, STYLE_PLAIN, "The window now ends at the peak: %s %s at %s.",
		     text_size(bytes).text, ui->is_level ? "live" : "resident",
		     time_window_clock(time, 3).text);
}
