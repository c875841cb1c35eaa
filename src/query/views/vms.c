// SPDX-License-Identifier: GPL-2.0-or-later
/* The VMs view. */
#include "base/clock.h"
#include "query/views/task_totals.h"
#include "query/scan/top_item.h"
#include "query/views/readings.h"
#include "query/scan/scan.h"
#include "query/views/strip.h"

/* Where a VM's time goes. */
enum vm_side {
	SIDE_GUEST_KERNEL,
	SIDE_GUEST_USER,
	SIDE_HOST_KERNEL,
	SIDE_VMM,
	VM_SIDES
};

enum {
	VMS_NAME,
	VMS_SHARE,
	VMS_SAMPLES,
	VMS_TIMES,
	VMS_PERCENTS = VMS_TIMES + VM_SIDES,
	VMS_WAITING = VMS_PERCENTS + VM_SIDES,
	VMS_EXITS,
	VMS_EXIT_RATE,
	VMS_TREND,
	VMS_KIND,
	VMS_PID,
	VMS_VCPU,
	VMS_STATE,
	VMS_FUNCTION,
	VMS_COLUMNS
};

static const struct sheet_column vms_columns[VMS_COLUMNS] = {
	[VMS_NAME] = { "vm", "VM", CELL_TEXT, COLUMN_NAME, 0 },
	[VMS_SHARE] = { "percent", "Share", CELL_PERCENT, COLUMN_BAR, 0 },
	[VMS_SAMPLES] = { "samples", "", CELL_COUNT, COLUMN_DATA, 0 },
	[VMS_TIMES] = { "guest_kernel_ns", "Guest kernel", CELL_DURATION, 0, 0 },
	{ "guest_user_ns", "Guest user", CELL_DURATION, 0, 0 },
	{ "host_kernel_ns", "Host kernel", CELL_DURATION, 0, 1 },
	{ "vmm_ns", "VMM", CELL_DURATION, 0, 2 },
	[VMS_PERCENTS] = { "guest_kernel_percent", "", CELL_PERCENT, COLUMN_DATA, 0 },
	{ "guest_user_percent", "", CELL_PERCENT, COLUMN_DATA, 0 },
	{ "host_kernel_percent", "", CELL_PERCENT, COLUMN_DATA, 0 },
	{ "vmm_percent", "", CELL_PERCENT, COLUMN_DATA, 0 },
	[VMS_WAITING] = { "waiting_ns", "Waiting", CELL_DURATION, 0, 3 },
	[VMS_EXITS] = { "exits", "", CELL_COUNT, COLUMN_DATA, 0 },
	[VMS_EXIT_RATE] = { "exits_per_second", "Exits/s", CELL_NUMBER, 0, 0 },
	[VMS_TREND] = { "trend", "Trend", CELL_TREND, 0, 6 },
	[VMS_KIND] = { "kind", "", CELL_TEXT, COLUMN_DATA, 0 },
	[VMS_PID] = { "pid", "", CELL_ID, COLUMN_DATA, 0 },
	[VMS_VCPU] = { "vcpu", "", CELL_ID, COLUMN_DATA, 0 },
	[VMS_STATE] = { "state", "State", CELL_TEXT, 0, 5 },
	[VMS_FUNCTION] = { "top_function", "Top in guest", CELL_TEXT, 0, 4 },
};

struct exit_count {
	const char *reason;
	uint64_t count;
};

/* What a VM or a vCPU has beside its load. */
struct vm_detail {
	VEC(struct exit_count) exits;
	uint64_t exit_count;
	uint64_t function_weight;
	const char *function;
};

struct vms {
	struct sheet *sheet;
	const struct query *query;
	struct task_totals totals;
	struct map details; /* by a process's or a thread's address */
	struct map exit_places;
	uint64_t exits_read; /* until when, or 0 if exits were not watched in the window */
	uint64_t exits_lost;
};

static struct vm_detail *vms_detail(struct vms *self, const void *owner)
{
	if (!map_get(&self->details, (uintptr_t)owner))
		map_put_pointer(&self->details, (uintptr_t)owner, mem_new(struct vm_detail));
	return map_get_pointer(&self->details, (uintptr_t)owner);
}

static void vms_count_exits(struct vms *self, const void *owner, const char *reason, uint64_t count)
{
	struct vm_detail *detail = vms_detail(self, owner);
	uint64_t key = map_mix((uintptr_t)owner, site_hash(reason));

	if (!map_get(&self->exit_places, key)) {
		vec_push(&detail->exits, (struct exit_count){ .reason = reason });
		map_put(&self->exit_places, key, detail->exits.count);
	}
	detail->exits.at[map_get(&self->exit_places, key) - 1].count += count;
	detail->exit_count += count;
}

/* A row with no thread marks a reading, and counts the exits that were lost. */
static void vms_add_exits(struct vms *self, const struct segment *segment)
{
	vec_for_each(row, &segment->rows.vm_exits) {
		uint64_t overlap = filter_overlap(self->query->filter, row->time, row->span);

		if (!overlap)
			continue;

		const struct thread_totals *thread =
			task_totals_thread(&self->totals, segment, row->thread);
		uint64_t count = mul_div(row->count, overlap, row->span);

		self->exits_read = MAX(self->exits_read, row->time);
		self->exits_lost += row->thread ? 0 : count;
		if (!row->thread || !count || !thread || !thread->is_selected)
			continue;
		vms_count_exits(self, thread, segment_text(segment, row->reason), count);
		vms_count_exits(self, thread->process, segment_text(segment, row->reason), count);
	}
}

static bool vms_add_functions(struct vms *self)
{
	CLEANUP(map_deinit) struct map weights = { 0 };
	struct scan scan;

	scan_init(&scan, self->query, SCAN_PROCESSES | SCAN_PATHS | SCAN_LEAVES);
	while (scan_next_segment(&scan)) {
		for (const struct sample_row *sample; (sample = scan_next(&scan));) {
			struct site leaf = scan_leaf(&scan, sample);
			const struct thread_totals *thread =
				leaf.kind == SITE_GUEST
					? task_totals_thread(&self->totals, scan.segment,
							     sample->thread)
					: NULL;

			if (!thread)
				continue;

			const void *owners[] = { thread, thread->process };

			for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
				struct vm_detail *detail = vms_detail(self, owners[i]);

				if (top_item_add(&weights, (uintptr_t)owners[i], leaf.function_id,
						 scan.weight, &detail->function_weight))
					detail->function = leaf.function;
			}
		}
		scan_trim_paths(&scan);
	}
	return scan_finish(&scan);
}

static struct sheet_row *vms_add_row(struct vms *self, const struct process_totals *vm, uint64_t id,
				     uint32_t depth, const char *kind, const char *name)
{
	struct sheet_row *row = sheet_add_row(self->sheet, map_mix(vm->id, id), depth);

	row->cells[VMS_NAME] = cell_text(self->sheet, name);
	row->cells[VMS_KIND] = cell_text(self->sheet, kind);
	row->cells[VMS_PID] = cell_count(vm->row.pid);
	row->narrowing =
		(struct narrowing){ FILTER_VM, sheet_printf(self->sheet, "%u", vm->row.pid),
				    sheet_printf(self->sheet, "%s (%u)", vm->vm, vm->row.pid),
				    vm->row.serial };
	return row;
}

/* Samples of an event that is not time can only share out the running time. */
static void vms_set_load(const struct vms *self, struct cell *cells, const struct load *load)
{
	const uint64_t sides[VM_SIDES] = { load->modes[MODE_GUEST_KERNEL],
					   load->modes[MODE_GUEST_USER],
					   load->modes[MODE_KERNEL] + load->modes[MODE_INTERRUPT],
					   load->modes[MODE_USER] };
	bool on_cpu = query_event_type(self->query)->on_cpu;

	cells[VMS_SHARE] = cell_percent(load->weight, self->totals.weight);
	cells[VMS_SAMPLES] = cell_count(load->samples);
	for (size_t i = 0; i < VM_SIDES && on_cpu; i++) {
		cells[VMS_PERCENTS + i] = cell_percent(sides[i], load->weight);
		cells[VMS_TIMES + i] = cell_count(sides[i]);
		if (!self->totals.weighs_time)
			cells[VMS_TIMES + i] =
				(struct cell){ .count = mul_div(load->user + load->kernel, sides[i],
								load->weight),
					       .set = load->has_running && load->weight,
					       .estimate = true };
	}
	cells[VMS_WAITING] = load_runnable(load);
	cells[VMS_TREND] = cell_trend(self->sheet, load->trend, LOAD_TREND_STEPS, 0);
}

/* The rate is over the time in which the VM lived and exits were read. */
static void vms_set_exits(const struct vms *self, struct cell *cells,
			  const struct process_totals *vm, uint64_t count)
{
	uint64_t to = MIN(self->exits_read, self->totals.window.to);
	uint64_t time = sub_or_zero(vm->row.end ? MIN(vm->row.end, to) : to,
				    MAX(vm->row.start, self->totals.window.from));

	if (!time)
		return;
	cells[VMS_EXITS] = cell_count(count);
	cells[VMS_EXIT_RATE] = cell_number((double)count * SEC / (double)time);
	cells[VMS_EXIT_RATE].estimate = self->exits_lost;
}

static int vms_compare_exits(const void *a, const void *b)
{
	return COMPARE(((const struct exit_count *)b)->count,
		       ((const struct exit_count *)a)->count);
}

static void vms_add_reasons(struct vms *self, const struct process_totals *vm,
			    const struct sheet_row *parent, struct vm_detail *detail)
{
	vec_sort(&detail->exits, vms_compare_exits);
	vec_for_each(exit, &detail->exits) {
		struct sheet_row *row =
			vms_add_row(self, vm, map_mix(parent->id, site_hash(exit->reason)), 2,
				    "exit", exit->reason);

		row->narrowing = parent->narrowing;
		row->cells[VMS_VCPU] = parent->cells[VMS_VCPU];
		vms_set_exits(self, row->cells, vm, exit->count);
	}
}

static void vms_add_vcpu(struct vms *self, const struct thread_totals *thread)
{
	const struct process_totals *vm = thread->process;
	struct vm_detail *detail = vms_detail(self, thread);
	struct sheet *sheet = self->sheet;
	const char *name = thread->row.vcpu
				   ? sheet_printf(sheet, "vCPU %u", thread->row.vcpu - 1)
				   : sheet_printf(sheet, "vCPU in thread %u", thread->row.tid);
	struct sheet_row *row = vms_add_row(self, vm, thread->id, 1, "vcpu", name);

	row->narrowing =
		(struct narrowing){ FILTER_TID, sheet_printf(sheet, "%u", thread->row.tid),
				    sheet_printf(sheet, "%s of %s", name, row->narrowing.label),
				    thread->row.serial };
	if (thread->row.vcpu)
		row->cells[VMS_VCPU] = cell_count(thread->row.vcpu - 1);
	row->cells[VMS_FUNCTION] = cell_text(sheet, detail->function);
	vms_set_load(self, row->cells, &thread->load);
	vms_set_exits(self, row->cells, vm, detail->exit_count);
	if (self->query->extras.exit_reasons)
		vms_add_reasons(self, vm, row, detail);
}

static int vms_compare_vcpus(const void *a, const void *b)
{
	return COMPARE((*(const struct thread_totals *const *)a)->row.vcpu,
		       (*(const struct thread_totals *const *)b)->row.vcpu);
}

static void vms_add_threads(struct vms *self, const struct process_totals *vm)
{
	VEC(const struct thread_totals *) vcpus = { 0 };
	struct load others = { 0 };

	for (const struct thread_totals *thread = vm->threads; thread; thread = thread->next) {
		if (thread->row.vcpu || map_get(&self->details, (uintptr_t)thread))
			vec_push(&vcpus, thread);
		else
			load_add(&others, &thread->load);
	}
	vec_sort(&vcpus, vms_compare_vcpus);
	vec_for_each(vcpu, &vcpus)
		vms_add_vcpu(self, *vcpu);
	vec_free(&vcpus);
	if (others.threads)
		vms_set_load(self, vms_add_row(self, vm, 1, 1, "threads", "other threads")->cells,
			     &others);
}

static void vms_add_vm(struct vms *self, const struct process_totals *vm)
{
	struct vm_detail *detail = vms_detail(self, vm);
	struct sheet_row *row = vms_add_row(self, vm, 0, 0, "vm", "");

	row->cells[VMS_NAME].text = row->narrowing.label;
	row->cells[VMS_FUNCTION] = cell_text(self->sheet, detail->function);
	if (vm->row.end && vm->row.end <= self->totals.window.to) {
		row->cells[VMS_STATE] = cell_text(self->sheet, "ended");
		row->flags |= ROW_DIM;
	}
	vms_set_load(self, row->cells, &vm->load);
	vms_set_exits(self, row->cells, vm, detail->exit_count);
	vms_add_threads(self, vm);
	if (!detail->exit_count)
		return;
	row = vms_add_row(self, vm, 2, 1, "exits", "exits by reason");
	row->flags |= ROW_OPEN | ROW_LAST;
	vms_set_exits(self, row->cells, vm, detail->exit_count);
	vms_add_reasons(self, vm, row, detail);
}

static void vms_add_notes(const struct vms *self)
{
	const struct profile *profile = self->query->profile;
	const char *advice = NULL;

	vec_for_each(segment, &profile->segments)
		vec_for_each(module, &(*segment)->rows.modules)
			if (module->kind == MODULE_GUEST && module->advice)
				advice = segment_text(*segment, module->advice);
	if (advice)
		sheet_note(self->sheet, "Guest addresses lack names: %s.", advice);
	if (query_run(profile).flags & RUN_NO_KERNEL)
		sheet_note(self->sheet, "Time in kernels was not sampled; run with sudo.");
	if (!self->exits_read)
		sheet_note(
			self->sheet,
			"Exits were not counted in this window: that needs root and a mounted tracefs.");
	if (self->exits_lost)
		sheet_note(self->sheet, "~ is too low: %s exits came too fast to be read.",
			   text_count(self->exits_lost).text);
}

static int vms_compare_loads(const void *a, const void *b)
{
	return COMPARE((*(const struct process_totals *const *)b)->load.weight,
		       (*(const struct process_totals *const *)a)->load.weight);
}

static bool vms_exist(const struct profile *profile)
{
	vec_for_each(segment, &profile->segments)
		vec_for_each(process, &(*segment)->rows.processes)
			if (process->vm)
				return true;
	return false;
}

static bool vms_fill(struct vms *self)
{
	if (!task_totals_collect(&self->totals, self->query) || !vms_add_functions(self))
		return false;
	vec_for_each(segment, &self->query->profile->segments)
		vms_add_exits(self, *segment);
	vec_sort(&self->totals.processes, vms_compare_loads);
	vec_for_each(process, &self->totals.processes)
		if (*(*process)->vm)
			vms_add_vm(self, *process);
	sheet_hide_empty_columns(self->sheet);
	if (self->sheet->rows.count)
		vms_add_notes(self);
	self->sheet->empty = "No VM passes the filters in this window of time.";
	return true;
}

struct sheet *vms_sheet(const struct query *query)
{
	struct vms self = { .sheet = sheet_create(vms_columns, VMS_COLUMNS), .query = query };

	self.sheet->empty =
		query_run(query->profile).flags & RUN_SYSTEM_WIDE
			? "No virtual machine is running."
			: "No virtual machine is running in the target; -a watches them all.";
	if (vms_exist(query->profile) && !vms_fill(&self)) {
		sheet_destroy(self.sheet);
		self.sheet = NULL;
	}
	map_for_each(slot, &self.details) {
		vec_free(&((struct vm_detail *)slot->pointer)->exits);
		free(slot->pointer);
	}
	map_deinit(&self.details);
	map_deinit(&self.exit_places);
	task_totals_deinit(&self.totals);
	return self.sheet;
}
