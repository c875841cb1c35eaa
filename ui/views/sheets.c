// SPDX-License-Identifier: GPL-2.0-or-later
/* The views that are one sheet each: Processes, CPUs, VMs, Counters and Health. */
#include "query/views/view.h"
#include "ui/widgets/cpumap.h"
#include "ui/frame/view.h"

enum {
	DETAIL_ROWS = 4
};

/* A tab starts on its first arrangement, and a key steps through the others. */
static const struct arrangement {
	const struct ui_view *view;
	const char *report;
	struct keys by;
	const char *words;
} arrangements[] = {
	{ &processes_view, "processes", { 0 }, "Each process, with its threads" },
	{ &processes_view, "process-tree", { 0 }, "Each process under its parent" },
	{ &processes_view, "processes", { 1, { KEY_COMM } }, "Merged by name" },
	{ &processes_view, "processes", { 1, { KEY_CGROUP } }, "By cgroup or container" },
	{ &processes_view, "processes", { 1, { KEY_THREAD } }, "Each thread" },
	{ &cpus_view, "cpus", { 0 }, NULL },
	{ &vms_view, "vms", { 0 }, NULL },
	{ &counters_view, "counters", { 0 }, "All together" },
	{ &counters_view, "counters", { 1, { KEY_CPU } }, "By CPU" },
	{ &counters_view, "counters", { 1, { KEY_PROCESS } }, "By process" },
	{ &counters_view, "counters", { 1, { KEY_CGROUP } }, "By cgroup" },
	{ &counters_view, "counters", { 1, { KEY_VM } }, "By VM" },
	{ &health_view, "health", { 0 }, NULL },
};

struct tab {
	const struct arrangement *arrangement;
	struct grid grid;
	uint64_t built_for;
};

static void next_arrangement(struct tab *tab, const struct ui_view *view)
{
	size_t i = tab->arrangement ? (size_t)(tab->arrangement - arrangements) + 1 : 0;

	while (arrangements[i % ARRAY_SIZE(arrangements)].view != view)
		i++;
	tab->arrangement = &arrangements[i % ARRAY_SIZE(arrangements)];
}

static void enter(void *state, struct ui_state *ui)
{
	struct tab *tab = state;

	if (!tab->arrangement)
		next_arrangement(tab, ui->shown);
}

static const char *shape(const void *state, struct query *query)
{
	const struct tab *tab = state;

	query->by = tab->arrangement->by;
	return tab->arrangement->report;
}

static bool update(void *state, struct ui_state *ui)
{
	struct tab *tab = state;
	struct query query = ui_state_query(ui);
	const struct view *view = view_find(shape(state, &query), &(struct error){ 0 });
	uint64_t id = map_mix(ui_state_query_id(ui, &query), (uintptr_t)view);

	if (id == tab->built_for) {
		grid_search(&tab->grid, &ui->search);
		return true;
	}

	struct sheet *sheet = view->build(&query);

	if (!sheet)
		return false;
	grid_set(&tab->grid, sheet, &ui->search);
	tab->built_for = id;
	return true;
}

static void draw(void *state, struct ui_state *ui, struct area area)
{
	struct tab *tab = state;

	tab->grid.bars_are_loads = tab->arrangement->view == &cpus_view;
	if (tab->grid.bars_are_loads)
		cpumap_draw(&tab->grid, &area);

	bool has_room = area.height >= 3 * DETAIL_ROWS && grid_is_cut(&tab->grid, ui, area);
	struct area details =
		area_take_bottom(&area, has_room ? MAX(area.height / 8, DETAIL_ROWS) : 0);

	grid_draw_notes(&tab->grid, &area);
	grid_draw(&tab->grid, ui, area);
	if (has_room)
		grid_draw_details(&tab->grid, ui, details);
}

static bool act(void *state, struct ui_state *ui, const struct input *input)
{
	struct tab *tab = state;

	if (input->action == ACTION_MODE) {
		next_arrangement(tab, tab->arrangement->view);
		tab->grid.pinned = false;
		ui->view_stale = true;
		ui_state_say(ui, STYLE_PLAIN, "%s.", tab->arrangement->words);
		return true;
	}

	enum grid_outcome outcome = grid_act(&tab->grid, ui, input);

	if (outcome == GRID_ACTIVATED)
		ui_state_narrow_to_row(ui, &grid_row(&tab->grid)->narrowing);
	return outcome != GRID_IGNORED;
}

static void deinit(void *state)
{
	struct tab *tab = state;

	grid_deinit(&tab->grid);
}

const struct ui_view processes_view = {
	TAB_VIEW("Processes", SCOPE_GROUPED_SHEET, struct tab),
	.short_title = "Procs",
	.about =
		"Each process with the time that it ran, waited for a CPU and was blocked, and its resident memory. It opens "
		"into its threads, and keeps its row when it ends. The key m arranges them as a tree, "
		"by name, by cgroup or by thread.",
};

const struct ui_view cpus_view = {
	TAB_VIEW("CPUs", SCOPE_FLAT_SHEET, struct tab),
	.about = "How each CPU spent the window, whatever ran there, with the process and the "
		 "function that were sampled most on it. Idle time shows here and nowhere else.",
};

const struct ui_view vms_view = {
	TAB_VIEW("VMs", SCOPE_SHEET, struct tab),
	.about =
		"Each KVM guest or Xen domain: its time in the guest, in the host's kernel and in "
		"the VMM, its wait for a CPU, and its exits. It opens into vCPUs, and with --guest-stacks into the guest's processes.",
};

const struct ui_view counters_view = {
	TAB_VIEW("Counters", SCOPE_GROUPED_SHEET, struct tab),
	.short_title = "Ctrs",
	.about =
		"Events that are counted beside the samples, in the groups that the kernel schedules "
		"together. ~ marks an estimate, scaled up from the time that its group ran. The key m "
		"splits them by CPU, process, cgroup or VM.",
};

const struct ui_view health_view = {
	TAB_VIEW("Health", SCOPE_SHEET, struct tab),
	.about =
		"Whether the profile can be trusted: cut stacks, missing symbols, lost samples and "
		"the profiler's own cost, with what to do about each. It explains every warning in "
		"the header.",
};
