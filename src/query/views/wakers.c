// SPDX-License-Identifier: GPL-2.0-or-later
/* The Wakers view: what ended the waits, and from where it was called. */
#include "query/intervals.h"
#include "query/views/latency.h"

enum {
	WAKERS_SHARE,
	WAKERS_TIME,
	WAKERS_COUNT,
	WAKERS_LONGEST,
	WAKERS_THREAD,
	WAKERS_NAME,
	WAKERS_MODULE,
};

static const struct sheet_column columns[] = {
	[WAKERS_SHARE] = { "percent", "Share", CELL_PERCENT, 0, 0 },
	[WAKERS_TIME] = { "wait_ns", "Time", CELL_DURATION, 0, 1 },
	[WAKERS_COUNT] = { "waits", "Waits", CELL_COUNT, 0, 3 },
	[WAKERS_LONGEST] = { "max_ns", "Longest", CELL_DURATION, 0, 4 },
	[WAKERS_THREAD] = { "thread", "Thread", CELL_TEXT, 0, 2 },
	[WAKERS_NAME] = { "waker", "Waker and its callers", CELL_TEXT, COLUMN_NAME, 0 },
	[WAKERS_MODULE] = { "module", "", CELL_TEXT, COLUMN_DATA, 0 },
};

struct wakes {
	uint64_t time, count, longest;
	const struct segment *segment; /* with `thread`, the first waker's; or NULL */
	uint32_t thread;
	bool many_threads;
};

struct waker_node {
	uint64_t id;
	const char *name;
	uint32_t site; /* 0 if it is not code */
	uint32_t parent, child, sibling, depth;
	struct wakes wakes;
};

struct wakers {
	struct interval_scan intervals;
	VEC(struct waker_node) nodes; /* node 0 is the root */
	struct map by_id, by_stack;
	size_t trims;
};

static uint64_t wakes_serial(const struct wakes *wakes)
{
	return wakes->segment->rows.threads.at[wakes->thread].serial;
}

static void wakes_add(struct wakes *sum, const struct wakes *wakes)
{
	sum->time += wakes->time;
	sum->count += wakes->count;
	sum->longest = MAX(sum->longest, wakes->longest);
	sum->many_threads |= wakes->many_threads;
	if (!wakes->segment)
		return;
	sum->many_threads |= sum->segment && wakes_serial(sum) != wakes_serial(wakes);
	sum->segment = wakes->segment;
	sum->thread = wakes->thread;
}

/* With a site, `name` is NULL. */
static uint32_t wakers_child(struct wakers *self, uint32_t parent, uint32_t site, const char *name)
{
	const struct site *code = interval_scan_site(&self->intervals, site);
	uint64_t id =
		map_mix(self->nodes.at[parent].id, name ? site_hash(name) : code->function_id);
	uint32_t node = (uint32_t)map_get(&self->by_id, id);

	if (node)
		return node;
	node = (uint32_t)self->nodes.count;
	map_put(&self->by_id, id, node);
	vec_push(&self->nodes, (struct waker_node){ .id = id,
						    .name = name ?: code->function,
						    .site = site,
						    .parent = parent,
						    .sibling = self->nodes.at[parent].child,
						    .depth = self->nodes.at[parent].depth + 1 });
	self->nodes.at[parent].child = node;
	return node;
}

/* Under an interrupt go its handlers, and not the user code that it happened to interrupt. */
static uint32_t wakers_add_stack(struct wakers *self, const struct waker *waker, const char *name)
{
	struct scan *scan = &self->intervals.scan;
	const struct path *paths = scan->paths->nodes.at;
	bool is_code = waker_is_task(waker) && waker->site, started = false;
	uint32_t node = is_code ? 0 : wakers_child(self, 0, 0, name);

	for (uint32_t path = waker->path; path >= STACK_ROOTS; path = paths[path].parent) {
		uint32_t id = paths[path].site;
		const struct site *site = interval_scan_site(&self->intervals, id);

		if (!is_code && site->kind != SITE_KERNEL)
			break;
		started = started || id == waker->site;
		if (started && (!node || !scan_hides(scan, id)))
			node = wakers_child(self, node, id, NULL);
	}
	return node;
}

static void wakers_add(struct wakers *self, const struct whole_interval *wait)
{
	const char *name = interval_scan_waker_name(&self->intervals, wait);
	const struct waker *waker = &wait->waker;
	uint64_t key = map_mix((uintptr_t)name, waker->path);

	if (self->trims != self->intervals.trims)
		map_deinit(&self->by_stack);
	self->trims = self->intervals.trims;

	uint32_t node = (uint32_t)map_get(&self->by_stack, key);

	if (!node)
		map_put(&self->by_stack, key, node = wakers_add_stack(self, waker, name));
	wakes_add(&self->nodes.at[node].wakes,
		  &(struct wakes){ .time = wait->weight,
				   .count = 1,
				   .longest = wait->weight,
				   .segment = waker_is_task(waker) && waker->thread ? waker->segment
										    : NULL,
				   .thread = waker->thread });
}

static void wakers_add_row(struct wakers *self, struct sheet *sheet, const struct waker_node *node)
{
	struct sheet_row *row = sheet_add_row(sheet, node->id, node->depth - 1);
	const struct wakes *wakes = &node->wakes;

	sheet_set_site(sheet, row, interval_scan_site(&self->intervals, node->site));
	row->flags |= ROW_OPEN;
	row->cells[WAKERS_SHARE] = cell_percent(wakes->time, self->nodes.at[0].wakes.time);
	row->cells[WAKERS_TIME] = cell_count(wakes->time);
	row->cells[WAKERS_COUNT] = cell_count(wakes->count);
	row->cells[WAKERS_LONGEST] = cell_count(wakes->longest);
	row->cells[WAKERS_NAME] = cell_text(sheet, node->name);
	if (row->module)
		row->cells[WAKERS_MODULE] = cell_text(sheet, site_module_name(row->module));
	if (wakes->many_threads) {
		row->cells[WAKERS_THREAD] = cell_text(sheet, "[several]");
	} else if (wakes->segment) {
		struct key_value thread = key_describe(
			KEY_THREAD, NULL, wakes->segment,
			&(struct sample_row){ .thread = wakes->thread }, &sheet->arena);

		row->cells[WAKERS_THREAD] = cell_text(sheet, thread.text);
		row->narrowing = thread.narrowing;
	}
}

static void wakers_add_rows(struct wakers *self, struct sheet *sheet, double least_percent)
{
	struct waker_node *nodes = self->nodes.at;

	for (size_t id = self->nodes.count; --id;)
		wakes_add(&nodes[nodes[id].parent].wakes, &nodes[id].wakes);
	for (uint32_t id = nodes[0].child; id;) {
		bool lists = 100 * (double)nodes[id].wakes.time >=
			     least_percent * (double)nodes[0].wakes.time;

		if (lists)
			wakers_add_row(self, sheet, &nodes[id]);
		if (lists && nodes[id].child) {
			id = nodes[id].child;
			continue;
		}
		while (id && !nodes[id].sibling)
			id = nodes[id].parent;
		id = nodes[id].sibling;
	}
	sheet_sort(sheet, WAKERS_NAME, false);
	sheet_sort(sheet, WAKERS_TIME, true);
	if (least_percent > 0 && sheet->rows.count + 1 < self->nodes.count)
		sheet_note(sheet, "Paths under %g%% are left out; --percent-limit 0 shows all.",
			   least_percent);
}

struct sheet *wakers_sheet_of(const struct query *query, uint64_t function_id)
{
	struct sheet *sheet = sheet_create(columns, ARRAY_SIZE(columns));
	const char *why_none = intervals_why_no_wakers(query->profile);
	struct wakers self = { 0 };

	sheet->empty = arena_strdup(&sheet->arena, why_none ?: "No wait is in this selection.");
	if (why_none)
		return sheet;
	vec_extend(&self.nodes, 1);
	interval_scan_init(&self.intervals, query,
			   INTERVALS_WAITS | INTERVALS_WAKERS |
				   (function_id ? 0 : INTERVALS_NO_IDLE));
	for (const struct whole_interval *wait; (wait = interval_scan_next(&self.intervals));)
		if (!function_id ||
		    interval_scan_site(&self.intervals, wait->site)->function_id == function_id)
			wakers_add(&self, wait);
	wakers_add_rows(&self, sheet, query->least_percent);
	interval_scan_note_idle(&self.intervals, sheet);
	if (!function_id && intervals_why_some_lack_wakers(query->profile))
		sheet_note(sheet, "%s", intervals_why_some_lack_wakers(query->profile));
	vec_free(&self.nodes);
	map_deinit(&self.by_id);
	map_deinit(&self.by_stack);
	if (interval_scan_finish(&self.intervals))
		return sheet;
	sheet_destroy(sheet);
	return NULL;
}

struct sheet *wakers_sheet(const struct query *query)
{
	return wakers_sheet_of(query, 0);
}
