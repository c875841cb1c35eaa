// SPDX-License-Identifier: GPL-2.0-or-later
/* The Processes view. */
#include "query/views/task_totals.h"
#include "profile/domain.h"
#include "query/views/arguments.h"
#include "query/views/container.h"
#include "query/views/memory_totals.h"
#include "query/views/readings.h"
#include "query/site.h"

enum {
	PROCESSES_NAME,
	PROCESSES_SUBTREE,
	PROCESSES_SHARE,
	PROCESSES_SAMPLES,
	PROCESSES_RUNNING,
	PROCESSES_USER,
	PROCESSES_KERNEL,
	PROCESSES_RUNNABLE,
	PROCESSES_BLOCKED,
	PROCESSES_ESTIMATE,
	PROCESSES_TREND,
	PROCESSES_MEMORY,
	PROCESSES_PEAK,
	PROCESSES_MEMORY_TREND,
	PROCESSES_THREADS,
	PROCESSES_KIND,
	PROCESSES_PID,
	PROCESSES_TID,
	PROCESSES_PARENT,
	PROCESSES_INNER_PID,
	PROCESSES_CONTAINER,
	PROCESSES_CGROUP,
	PROCESSES_STATE,
	PROCESSES_OWN_ARGUMENTS,
	PROCESSES_ARGUMENTS,
	PROCESSES_SUBTREE_SHARE,
	PROCESSES_SUBTREE_RUNNING,
	PROCESSES_GIL,
	PROCESSES_RSS,
	PROCESSES_PEAK_RSS,
	PROCESSES_PEAK_AT_LEAST,
	PROCESSES_ANONYMOUS,
	PROCESSES_FILE,
	PROCESSES_SHARED,
	PROCESSES_SWAP,
	PROCESSES_MAJOR_FAULTS,
	PROCESSES_COLUMNS
};

#define LATE_DATA (COLUMN_DATA | COLUMN_AFTER_DEPTH)

static const struct sheet_column processes_columns[PROCESSES_COLUMNS] = {
	[PROCESSES_NAME] = { "process", "Process", CELL_TEXT, COLUMN_NAME, 0 },
	[PROCESSES_SUBTREE] = { "subtree", "Subtree", CELL_PERCENT, COLUMN_HUMAN, 0 },
	[PROCESSES_SHARE] = { "percent", "Share", CELL_PERCENT, COLUMN_BAR, 0 },
	[PROCESSES_SAMPLES] = { "samples", "Samples", CELL_COUNT, COLUMN_DATA, 0 },
	[PROCESSES_RUNNING] = { "running_ns", "Running", CELL_DURATION, 0, 0 },
	[PROCESSES_USER] = { "user_ns", "", CELL_DURATION, COLUMN_DATA, 0 },
	[PROCESSES_KERNEL] = { "kernel_ns", "", CELL_DURATION, COLUMN_DATA, 0 },
	[PROCESSES_RUNNABLE] = { "runnable_ns", "Runnable", CELL_DURATION, 0, 1 },
	[PROCESSES_BLOCKED] = { "blocked_ns", "Blocked", CELL_DURATION, 0, 1 },
	[PROCESSES_ESTIMATE] = { "estimate", "", CELL_ID, COLUMN_DATA, 0 },
	[PROCESSES_TREND] = { "trend", "Trend", CELL_TREND, 0, 5 },
	[PROCESSES_MEMORY] = { "rss", "Memory", CELL_SIZE, COLUMN_HUMAN, 1 },
	[PROCESSES_PEAK] = { "peak_rss", "Peak", CELL_SIZE, COLUMN_HUMAN, 3 },
	[PROCESSES_MEMORY_TREND] = { "rss_trend", "Growth", CELL_TREND, 0, 5 },
	[PROCESSES_THREADS] = { "threads", "Threads", CELL_COUNT, 0, 7 },
	[PROCESSES_KIND] = { "kind", "", CELL_TEXT, COLUMN_DATA, 0 },
	[PROCESSES_PID] = { "pid", "", CELL_ID, COLUMN_DATA, 0 },
	[PROCESSES_TID] = { "tid", "", CELL_ID, COLUMN_DATA, 0 },
	[PROCESSES_PARENT] = { "parent_pid", "", CELL_ID, COLUMN_DATA, 0 },
	[PROCESSES_INNER_PID] = { "inner_pid", "Inner pid", CELL_ID, 0, 6 },
	[PROCESSES_CONTAINER] = { "container", "Container", CELL_TEXT, 0, 4 },
	[PROCESSES_CGROUP] = { "cgroup", "", CELL_TEXT, COLUMN_DATA, 0 },
	[PROCESSES_STATE] = { "state", "State", CELL_TEXT, 0, 3 },
	[PROCESSES_OWN_ARGUMENTS] = { "own_arguments", "Arguments", CELL_TEXT, COLUMN_HUMAN, 2 },
	[PROCESSES_ARGUMENTS] = { "arguments", "", CELL_TEXT, COLUMN_DATA, 0 },
	[PROCESSES_SUBTREE_SHARE] = { "subtree_percent", "", CELL_PERCENT, LATE_DATA, 0 },
	[PROCESSES_SUBTREE_RUNNING] = { "subtree_running_ns", "", CELL_DURATION, LATE_DATA, 0 },
	[PROCESSES_GIL] = { "gil_percent", "GIL", CELL_PERCENT, COLUMN_AFTER_DEPTH, 1 },
	[PROCESSES_RSS] = { "rss_bytes", "", CELL_SIZE, LATE_DATA, 0 },
	[PROCESSES_PEAK_RSS] = { "peak_rss_bytes", "", CELL_SIZE, LATE_DATA, 0 },
	[PROCESSES_PEAK_AT_LEAST] = { "peak_is_lower_bound", "", CELL_ID, LATE_DATA, 0 },
	[PROCESSES_ANONYMOUS] = { "anonymous_bytes", "", CELL_SIZE, LATE_DATA, 0 },
	[PROCESSES_FILE] = { "file_bytes", "", CELL_SIZE, LATE_DATA, 0 },
	[PROCESSES_SHARED] = { "shared_bytes", "", CELL_SIZE, LATE_DATA, 0 },
	[PROCESSES_SWAP] = { "swap_bytes", "Swap", CELL_SIZE, COLUMN_AFTER_DEPTH, 6 },
	[PROCESSES_MAJOR_FAULTS] = { "major_faults", "Major faults", CELL_COUNT, COLUMN_AFTER_DEPTH,
				     8 },
};

struct processes {
	struct sheet *sheet;
	struct task_totals totals;
	struct memory_totals memory;
	struct argument_counts arguments;
	bool has_estimates, has_threads, has_short_arguments, has_gil;
	bool has_memory, has_lower_bounds, has_swap, has_major_faults;
};

/* Processes of one name, or of one cgroup. */
struct process_group {
	const char *name;
	struct load load;
	VEC(const struct process_totals *) members;
};

static bool processes_row_is_estimate(const struct cell *cells)
{
	return (cells[PROCESSES_RUNNING].set && cells[PROCESSES_RUNNING].estimate) ||
	       (cells[PROCESSES_BLOCKED].set && cells[PROCESSES_BLOCKED].estimate);
}

static struct sheet_row *processes_add_row(struct processes *self, uint64_t id, uint32_t depth,
					   const char *kind, const struct load *load)
{
	struct sheet_row *row = sheet_add_row(self->sheet, id, depth);
	struct cell *cells = row->cells;

	cells[PROCESSES_KIND] = (struct cell){ .text = kind, .set = true };
	cells[PROCESSES_SHARE] = cell_percent(load->weight, self->totals.weight);
	cells[PROCESSES_SAMPLES] = cell_count(load->samples);
	cells[PROCESSES_RUNNING] = load_running(load, load->user + load->kernel);
	cells[PROCESSES_USER] = load_running(load, load->user);
	cells[PROCESSES_KERNEL] = load_running(load, load->kernel);
	cells[PROCESSES_RUNNABLE] = load_runnable(load);
	cells[PROCESSES_BLOCKED] = load_blocked(load);
	cells[PROCESSES_ESTIMATE] = cell_count(processes_row_is_estimate(cells));
	cells[PROCESSES_THREADS] = cell_count(load->threads);
	if (load->gil_weight)
		cells[PROCESSES_GIL] = cell_percent(load->gil_weight, load->weight);
	self->has_gil |= load->gil_weight > 0;
	if (load->weight)
		cells[PROCESSES_TREND] = cell_trend(self->sheet, load->trend, LOAD_TREND_STEPS, 0);
	self->has_threads |= load->threads > 1;
	self->has_estimates |= processes_row_is_estimate(cells);
	return row;
}

static void processes_name_task(struct processes *self, struct sheet_row *row,
				struct narrowing narrowing, uint32_t id, uint64_t end)
{
	narrowing.value = sheet_printf(self->sheet, "%u", id);
	narrowing.label = pid_is_domain(id)
				  ? sheet_printf(self->sheet, "%s (domain %u)", narrowing.label,
						 domain_of_pid(id))
				  : sheet_printf(self->sheet, "%s (%u)", narrowing.label, id);
	row->narrowing = narrowing;
	row->cells[PROCESSES_NAME] = (struct cell){ .text = narrowing.label, .set = true };
	if (!end || end > self->totals.window.to)
		return;
	row->cells[PROCESSES_STATE] = (struct cell){ .text = "ended", .set = true };
	row->flags |= ROW_DIM;
}

static void processes_add_threads(struct processes *self, const struct process_totals *process,
				  uint32_t depth)
{
	for (const struct thread_totals *thread = process->threads; thread; thread = thread->next) {
		struct sheet_row *row = processes_add_row(self, map_mix(thread->id, KEY_THREAD),
							  depth, "thread", &thread->load);

		processes_name_task(
			self, row,
			(struct narrowing){ .kind = FILTER_TID,
					    .label = *thread->name ? thread->name : process->name,
					    .serial = thread->row.serial },
			thread->row.tid, thread->row.end);
		row->cells[PROCESSES_PID] = cell_count(process->row.pid);
		row->cells[PROCESSES_TID] = cell_count(thread->row.tid);
		row->cells[PROCESSES_THREADS] = (struct cell){ 0 };
	}
}

static void processes_set_memory(struct processes *self, struct cell *cells,
				 const struct resident_totals *memory)
{
	const struct memory_row *last = &memory->last;

	if (memory->peak) {
		cells[PROCESSES_PEAK] = cell_count(memory->peak);
		cells[PROCESSES_PEAK].at_least = memory->peak_is_lower_bound;
		cells[PROCESSES_PEAK_RSS] = cells[PROCESSES_PEAK];
		cells[PROCESSES_PEAK_AT_LEAST] = cell_count(memory->peak_is_lower_bound);
		cells[PROCESSES_MAJOR_FAULTS] = cell_count(memory->major_faults);
		self->has_lower_bounds |= memory->peak_is_lower_bound;
		self->has_major_faults |= memory->major_faults > 0;
	}
	if (!memory->is_read)
		return;
	cells[PROCESSES_MEMORY] = cells[PROCESSES_RSS] = cell_count(memory_resident(last));
	cells[PROCESSES_MEMORY_TREND] =
		cell_trend(self->sheet, memory->trend, MEMORY_TREND_STEPS, 0);
	cells[PROCESSES_ANONYMOUS] = cell_count(last->anonymous);
	cells[PROCESSES_FILE] = cell_count(last->file);
	cells[PROCESSES_SHARED] = cell_count(last->shared);
	cells[PROCESSES_SWAP] = cell_count(last->swap);
	self->has_memory = true;
	self->has_swap |= last->swap > 0;
}

/* Members peak at different times, so a group has no peak; and those that ended hold nothing. */
static void processes_set_group_memory(struct processes *self, struct cell *cells,
				       const struct process_group *group)
{
	struct resident_totals sum = { 0 };

	vec_for_each(member, &group->members) {
		const struct resident_totals *memory =
			memory_totals_find(&self->memory, (*member)->row.serial);

		if (!memory->is_read || memory->has_ended)
			continue;
		sum.is_read = true;
		sum.last.anonymous += memory->last.anonymous;
		sum.last.file += memory->last.file;
		sum.last.shared += memory->last.shared;
		sum.last.swap += memory->last.swap;
		for (size_t i = 0; i < MEMORY_TREND_STEPS; i++)
			sum.trend[i] += memory->trend[i];
	}
	processes_set_memory(self, cells, &sum);
}

static void processes_explain_memory(struct processes *self)
{
	struct sheet_column *columns = self->sheet->columns.at;

	/* On a narrow screen, the size takes the place of that time. */
	if (self->has_memory)
		columns[PROCESSES_RUNNABLE].spare = 3;
	if (!self->has_swap)
		columns[PROCESSES_SWAP].flags = LATE_DATA;
	if (!self->has_major_faults)
		columns[PROCESSES_MAJOR_FAULTS].flags = LATE_DATA;
	if (self->has_lower_bounds)
		sheet_note(
			self->sheet,
			">= marks a peak that may be too low: the process could have grown unseen.");
	memory_totals_add_notes(&self->memory, self->sheet);
}

static struct sheet_row *processes_add_process(struct processes *self,
					       const struct process_totals *process, uint32_t depth)
{
	struct sheet_row *row =
		processes_add_row(self, process->id, depth, "process", &process->load);
	const struct process_totals *parent =
		process->row.parent ? map_get_pointer(&self->totals.by_serial, process->row.parent)
				    : NULL;
	AUTO_FREE char *container = container_name(process->cgroup);
	AUTO_FREE char *own =
		arguments_shorten(&self->arguments, process->name, process->arguments);
	struct cell *cells = row->cells;

	processes_name_task(self, row,
			    (struct narrowing){ .kind = FILTER_PID,
						.label = process->name,
						.serial = process->row.serial },
			    process->row.pid, process->row.end);
	cells[PROCESSES_PID] = cell_count(process->row.pid);
	if (parent)
		cells[PROCESSES_PARENT] = cell_count(parent->row.pid);
	if (process->row.inner_pid)
		cells[PROCESSES_INNER_PID] = cell_count(process->row.inner_pid);
	cells[PROCESSES_CONTAINER] = cell_text(self->sheet, container);
	cells[PROCESSES_CGROUP] = cell_text(self->sheet, process->cgroup);
	cells[PROCESSES_ARGUMENTS] = cell_text(self->sheet, process->arguments);
	cells[PROCESSES_OWN_ARGUMENTS] =
		own ? cell_text(self->sheet, own) : cells[PROCESSES_ARGUMENTS];
	self->has_short_arguments |= own != NULL;
	processes_set_memory(self, cells, memory_totals_find(&self->memory, process->row.serial));
	return row;
}

static void processes_add_with_threads(struct processes *self, const struct process_totals *process,
				       uint32_t depth)
{
	processes_add_process(self, process, depth);
	if (process->threads->next || process->threads->row.tid != process->row.pid)
		processes_add_threads(self, process, depth + 1);
}

static void processes_add_group(struct processes *self, const struct process_group *group,
				enum key key)
{
	struct sheet_row *row = processes_add_row(self, map_mix(site_hash(group->name), key), 0,
						  key_name(key), &group->load);
	AUTO_FREE char *container = key == KEY_CGROUP ? container_name(group->name) : NULL;
	const char *name = container ? container : *group->name ? group->name : "[unknown]";

	row->cells[PROCESSES_NAME] = cell_text(self->sheet, name);
	processes_set_group_memory(self, row->cells, group);
	if (key == KEY_CGROUP) {
		row->cells[PROCESSES_CGROUP] = cell_text(self->sheet, group->name);
		row->cells[PROCESSES_CONTAINER] = cell_text(self->sheet, container);
	}
	if (*group->name)
		sheet_set_narrowing(
			self->sheet, row,
			(struct narrowing){ .kind = key == KEY_COMM ? FILTER_COMM : FILTER_CGROUP,
					    .value = group->name,
					    .label = name });
	vec_for_each(member, &group->members)
		processes_add_with_threads(self, *member, 1);
}

static void processes_add_groups(struct processes *self, enum key key)
{
	VEC(struct process_group) groups = { 0 };
	CLEANUP(map_deinit) struct map places = { 0 };

	vec_for_each(process, &self->totals.processes) {
		const char *name = key == KEY_COMM ? (*process)->name : (*process)->cgroup;

		if (!map_get(&places, site_hash(name))) {
			vec_push(&groups, (struct process_group){ .name = name });
			map_put(&places, site_hash(name), groups.count);
		}

		struct process_group *group = &groups.at[map_get(&places, site_hash(name)) - 1];

		load_add(&group->load, &(*process)->load);
		vec_push(&group->members, *process);
	}
	vec_for_each(group, &groups) {
		processes_add_group(self, group, key);
		vec_free(&group->members);
	}
	vec_free(&groups);
}

/* Places count from 1; place 0 stands above the processes whose parents are not listed. */
struct family {
	size_t parent, child, sibling;
	struct sheet_row *row;
	uint64_t weight, running; /* of the process and all below it */
};

static struct family *processes_link_families(const struct task_totals *totals)
{
	size_t count = totals->processes.count;
	struct family *families = mem_alloc(count + 1, sizeof(*families));
	CLEANUP(map_deinit) struct map places = { 0 };

	for (size_t place = 1; place <= count; place++)
		map_put(&places, totals->processes.at[place - 1]->row.serial, place);
	for (size_t place = 1; place <= count; place++) {
		size_t parent = map_get(&places, totals->processes.at[place - 1]->row.parent);

		/* Only a damaged recording has a loop, and only a link forwards can close one. */
		for (size_t above = parent >= place ? parent : 0; above;
		     above = families[above].parent)
			if (above == place)
				parent = 0;
		families[place].parent = parent;
		families[place].sibling = families[parent].child;
		families[parent].child = place;
	}
	return families;
}

/* For a process whose children are all done. */
static void processes_finish_family(const struct processes *self, struct family *families,
				    size_t place)
{
	const struct load *load = &self->totals.processes.at[place - 1]->load;
	struct family *family = &families[place];
	struct cell *cells = family->row->cells;

	family->weight += load->weight;
	family->running += load->user + load->kernel;
	families[family->parent].weight += family->weight;
	families[family->parent].running += family->running;
	cells[PROCESSES_SUBTREE] = cells[PROCESSES_SUBTREE_SHARE] =
		cell_percent(family->weight, self->totals.weight);
	cells[PROCESSES_SUBTREE_RUNNING] = cell_count(family->running);
}

static void processes_add_tree(struct processes *self)
{
	AUTO_FREE struct family *families = processes_link_families(&self->totals);
	uint32_t depth = 0;

	for (size_t at = families[0].child; at;) {
		families[at].row =
			processes_add_process(self, self->totals.processes.at[at - 1], depth);
		families[at].row->flags |= ROW_OPEN;
		if (families[at].child) {
			at = families[at].child;
			depth++;
			continue;
		}
		for (; at; at = families[at].parent, depth--) {
			processes_finish_family(self, families, at);
			if (families[at].sibling)
				break;
		}
		at = families[at].sibling;
	}
	sheet_sort(self->sheet, PROCESSES_SUBTREE_RUNNING, true);
	sheet_sort(self->sheet, PROCESSES_SUBTREE, true);
}

static void processes_add_list(struct processes *self, const struct keys *by)
{
	if (keys_have(by, KEY_CGROUP) || keys_have(by, KEY_COMM)) {
		processes_add_groups(self, keys_have(by, KEY_CGROUP) ? KEY_CGROUP : KEY_COMM);
		return;
	}
	vec_for_each(process, &self->totals.processes) {
		if (keys_have(by, KEY_THREAD))
			processes_add_threads(self, *process, 0);
		else
			processes_add_with_threads(self, *process, 0);
	}
}

/* Xen's domains are no processes of dom0. The VMs view has those that were not sampled. */
static void processes_drop_domains(struct task_totals *totals)
{
	size_t kept = 0;

	vec_for_each(process, &totals->processes)
		if (!pid_is_domain((*process)->row.pid) || (*process)->load.samples)
			totals->processes.at[kept++] = *process;
	totals->processes.count = kept;
}

static struct sheet *processes_build(const struct query *query, bool as_tree)
{
	struct processes self = { 0 };

	if (!task_totals_collect(&self.totals, query)) {
		task_totals_deinit(&self.totals);
		return NULL;
	}
	processes_drop_domains(&self.totals);
	memory_totals_collect(&self.memory, query);
	self.sheet = sheet_create(processes_columns, PROCESSES_COLUMNS);
	vec_for_each(process, &self.totals.processes)
		argument_counts_add(&self.arguments, (*process)->name, (*process)->arguments);
	if (as_tree) {
		processes_add_tree(&self);
		/* In a build, a narrow screen should keep the source files. */
		self.sheet->columns.at[PROCESSES_RUNNABLE].spare = 3;
		self.sheet->columns.at[PROCESSES_BLOCKED].spare = 3;
		self.sheet->columns.at[PROCESSES_MEMORY].spare = 3;
	} else {
		processes_add_list(&self, &query->by);
		sheet_sort(self.sheet, PROCESSES_RUNNING, true);
		sheet_sort(self.sheet, PROCESSES_SHARE, true);
		self.sheet->columns.at[PROCESSES_SUBTREE].flags = COLUMN_HIDDEN;
		self.sheet->columns.at[PROCESSES_SUBTREE_SHARE].flags = COLUMN_HIDDEN;
		self.sheet->columns.at[PROCESSES_SUBTREE_RUNNING].flags = COLUMN_HIDDEN;
	}
	argument_counts_deinit(&self.arguments);
	sheet_hide_empty_columns(self.sheet);
	if (!self.has_gil)
		self.sheet->columns.at[PROCESSES_GIL].flags = COLUMN_HIDDEN;
	if (self.has_threads)
		sheet_note(self.sheet, "A process's times are summed over its threads.");
	if (self.has_gil)
		sheet_note(self.sheet,
			   "GIL is the share of a row's samples in which it held Python's GIL.");
	if (self.has_estimates)
		sheet_note(
			self.sheet,
			"~ marks a time that is partly estimated, after a thread's last reading.");
	if (self.has_short_arguments)
		sheet_note(self.sheet,
			   "... stands for the arguments that most processes of that name share.");
	if (self.totals.times_are_wider && self.sheet->rows.count)
		sheet_note(self.sheet,
			   "Shares follow the filters, but times are each thread's whole time.");
	processes_explain_memory(&self);
	memory_totals_deinit(&self.memory);
	self.sheet->empty = "No process passes the filters in this window of time.";
	task_totals_deinit(&self.totals);
	return self.sheet;
}

struct sheet *processes_sheet(const struct query *query)
{
	return processes_build(query, false);
}

struct sheet *process_tree_sheet(const struct query *query)
{
	return processes_build(query, true);
}
