// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/scan/wakeups.h"

struct wakeups {
	const struct wakeup_row *rows;
	uint32_t *first_row; /* by thread row: the first that has its serial */
	uint32_t *starts;    /* by that: where its wakeups start in `order` */
	uint32_t *order;
};

static int wakeups_compare(const void *left, const void *right, void *context)
{
	const struct wakeup_row *rows = context;

	return COMPARE(rows[*(const uint32_t *)left].time, rows[*(const uint32_t *)right].time);
}

struct wakeups *wakeups_create(const struct segment *segment)
{
	size_t threads = segment->rows.threads.count, count = segment->rows.wakeups.count;
	struct wakeup_row *rows = segment->rows.wakeups.at;
	struct wakeups *wakeups = mem_new(struct wakeups);
	uint32_t *first_row = mem_alloc(threads + 1, sizeof(*first_row));
	uint32_t *starts = mem_alloc(threads + 1, sizeof(*starts));
	uint32_t *order = mem_alloc(count + 1, sizeof(*order));
	CLEANUP(map_deinit) struct map by_serial = { 0 };
	bool in_order = true;

	for (uint32_t thread = 1; thread < threads; thread++) {
		uint64_t serial = segment->rows.threads.at[thread].serial;

		first_row[thread] = (uint32_t)map_get(&by_serial, serial) ?: thread;
		map_put(&by_serial, serial, first_row[thread]);
	}
	for (size_t i = 0; i < count; i++) {
		starts[first_row[rows[i].thread]]++;
		in_order &= !i || rows[i - 1].time <= rows[i].time;
	}
	for (size_t thread = 0; thread < threads; thread++)
		starts[thread + 1] += starts[thread];
	for (size_t i = count; i--;)
		order[--starts[first_row[rows[i].thread]]] = (uint32_t)i;
	for (size_t thread = 0; !in_order && thread < threads; thread++)
		qsort_r(order + starts[thread], starts[thread + 1] - starts[thread], sizeof(*order),
			wakeups_compare, rows);
	*wakeups = (struct wakeups){ rows, first_row, starts, order };
	return wakeups;
}

void wakeups_destroy(struct wakeups *wakeups)
{
	if (!wakeups)
		return;
	free(wakeups->first_row);
	free(wakeups->starts);
	free(wakeups->order);
	free(wakeups);
}

const struct wakeup_row *wakeups_find(const struct wakeups *wakeups, uint32_t thread, uint64_t from,
				      uint64_t to)
{
	const uint32_t *starts = &wakeups->starts[wakeups->first_row[thread]];
	uint32_t low = starts[0], high = starts[1];

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (wakeups->rows[wakeups->order[middle]].time <= to)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == starts[0] || wakeups->rows[wakeups->order[low - 1]].time < from)
		return NULL;
	return &wakeups->rows[wakeups->order[low - 1]];
}
