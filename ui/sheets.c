// SPDX-License-Identifier: GPL-2.0-or-later
/* The views that are one sheet each: Processes, CPUs, VMs, Counters and Health. */
#include "query/view.h"
#include "ui/grid.h"
#include "ui/view.h"

enum {
	UNSEEN_ROWS = 4
};

/* What the rows can be grouped by, after the way that they start. */
struct groupings {
	size_t count;
	enum key at[4];
};

struct tab {
	const struct ui_view *view;
	struct grid grid;
	size_t grouping; /* 0, or 1 more than an index into its groupings */
};

static struct groupings groupings_of(const struct ui_view *view)
{
	if (view == &processes_view)
		return (struct groupings){ 2, { KEY_COMM, KEY_CGROUP } };
	if (view == &counters_view)
		return (struct groupings){ 4, { KEY_CPU, KEY_PROCESS, KEY_CGROUP, KEY_VM } };
	return (struct groupings){ 0 };
}

static void enter(void *state, struct scene *scene)
{
	struct tab *tab = state;

	tab->view = scene->shown;
}

static void shape(const void *state, struct query *query)
{
	const struct tab *tab = state;

	if (tab->grouping)
		query->by =
			(struct keys){ 1,
				       { (uint8_t)groupings_of(tab->view).at[tab->grouping - 1] } };
}

static bool update(void *state, struct scene *scene)
{
	struct tab *tab = state;
	struct query query = scene_query(scene);
	const struct view *view = view_find(tab->view->report, &(struct error){ 0 });

	shape(state, &query);

	struct sheet *sheet = view ? view->build(&query) : sheet_create(NULL, 0);

	if (sheet)
		grid_set(&tab->grid, sheet, &scene->search);
	return sheet;
}

/* Spells out what the selected row had no room for, at the bottom of the area. */
static void draw_unseen(const struct tab *tab, const struct scene *scene, struct area area)
{
	AUTO_FREE char *text = grid_unseen(&tab->grid, scene);
	struct pen rule = area_pen(area_take_top(&area, 1), 0);

	if (!*text)
		return;
	pen_skip(&rule, 1);
	pen_repeat(&rule, pen_room(&rule) - 1, STYLE_FAINT, "─");
	area_take_left(&area, 1);
	area_paragraph(area_take_left(&area, area.width - 1), STYLE_PLAIN, text);
}

static void draw(void *state, struct scene *scene, struct area area)
{
	struct tab *tab = state;

	grid_draw_notes(&tab->grid, &area);

	bool has_room = area.height >= 3 * UNSEEN_ROWS && grid_row(&tab->grid);
	struct area unseen = area_take_bottom(&area, has_room ? UNSEEN_ROWS : 0);

	grid_draw(&tab->grid, scene, area);
	if (has_room)
		draw_unseen(tab, scene, unseen);
}

static void narrow(struct scene *scene, const struct sheet_row *row)
{
	if (row->narrowing.kind == FILTER_NONE) {
		scene_say(scene, STYLE_PLAIN, "This row stands for no samples to narrow to.");
		return;
	}
	scene_search(scene, "");
	scene_narrow(scene, &row->narrowing);
	scene_say(scene, STYLE_PLAIN,
		  "Every view now shows only this: 1 has its functions, Esc widens.");
}

static bool act(void *state, struct scene *scene, const struct input *input)
{
	struct tab *tab = state;

	if (input->action == ACTION_MODE) {
		struct groupings groupings = groupings_of(tab->view);

		tab->grouping = (tab->grouping + 1) % (groupings.count + 1);
		tab->grid.pinned = false;
		scene->view_stale = true;
		if (tab->grouping)
			scene_say(scene, STYLE_PLAIN, "Grouped by %s.",
				  key_name(groupings.at[tab->grouping - 1]));
		return true;
	}

	enum grid_outcome outcome = grid_act(&tab->grid, scene, input);

	if (outcome == GRID_ACTIVATED)
		narrow(scene, grid_row(&tab->grid));
	return outcome != GRID_IGNORED;
}

static void deinit(void *state)
{
	struct tab *tab = state;

	grid_deinit(&tab->grid);
}

#define SHEET_VIEW(title_, report_, scope_)                                         \
	.title = (title_), .report = (report_), .scope = (scope_),                  \
	.state_size = sizeof(struct tab), .draw = draw, .act = act, .enter = enter, \
	.update = update, .shape = shape, .deinit = deinit

const struct ui_view processes_view = {
	SHEET_VIEW("Processes", "processes", SCOPE_GROUPED_SHEET),
	.about =
		"Each process with the time that it ran, waited for a CPU and was blocked. It opens "
		"into its threads and children. Ended processes keep their rows. The key m merges "
		"them by name, or groups them by cgroup.",
};

const struct ui_view cpus_view = {
	SHEET_VIEW("CPUs", "cpus", SCOPE_SHEET),
	.about = "How each CPU spent the window, whatever ran there, with the process and the "
		 "function that were sampled most on it. Idle time shows here and nowhere else.",
};

const struct ui_view vms_view = {
	SHEET_VIEW("VMs", "vms", SCOPE_SHEET),
	.about =
		"Each KVM guest: its time in the guest, in the host's kernel and in its monitor, its "
		"wait for a CPU, and its exits. It opens into vCPUs.",
};

const struct ui_view counters_view = {
	SHEET_VIEW("Counters", "counters", SCOPE_GROUPED_SHEET),
	.about =
		"Events that are counted beside the samples, in the groups that the kernel schedules "
		"together. ~ marks an estimate, scaled up from the time that its group ran. The key m "
		"splits them by CPU, process, cgroup or VM.",
};

const struct ui_view health_view = {
	SHEET_VIEW("Health", "health", SCOPE_SHEET),
	.about =
		"Whether the profile can be trusted: cut stacks, missing symbols, lost samples and "
		"the profiler's own cost, with what to do about each. It explains every warning in "
		"the header.",
};
