// SPDX-License-Identifier: GPL-2.0-or-later
/* The VMs view. */
#include "base/clock.h"
#include "profile/domain.h"
#include "query/views/exit_totals.h"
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
	VMS_RUNNING = VMS_PERCENTS + VM_SIDES,
	VMS_WAITING,
	VMS_BLOCKED,
	VMS_EXITS,
	VMS_EXIT_RATE,
	VMS_EXIT_TIME,
	VMS_TREND,
	VMS_KIND,
	VMS_PID,
	VMS_VCPU,
	VMS_STATE,
	VMS_FUNCTION,
	VMS_GUEST_PID,
	VMS_DOMAIN,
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
	[VMS_RUNNING] = { "running_ns", "Running", CELL_DURATION, COLUMN_AFTER_DEPTH, 0 },
	[VMS_WAITING] = { "waiting_ns", "Waiting", CELL_DURATION, 0, 3 },
	[VMS_BLOCKED] = { "blocked_ns", "Blocked", CELL_DURATION, COLUMN_AFTER_DEPTH, 3 },
	[VMS_EXITS] = { "exits", "", CELL_COUNT, COLUMN_DATA, 0 },
	[VMS_EXIT_RATE] = { "exits_per_second", "Exits/s", CELL_NUMBER, 0, 0 },
	[VMS_EXIT_TIME] = { "exit_ns", "Exit time", CELL_DURATION, COLUMN_AFTER_DEPTH, 0 },
	[VMS_TREND] = { "trend", "Trend", CELL_TREND, 0, 6 },
	[VMS_KIND] = { "kind", "", CELL_TEXT, COLUMN_DATA, 0 },
	[VMS_PID] = { "pid", "", CELL_ID, COLUMN_DATA, 0 },
	[VMS_VCPU] = { "vcpu", "", CELL_ID, COLUMN_DATA, 0 },
	[VMS_STATE] = { "state", "State", CELL_TEXT, 0, 5 },
	[VMS_FUNCTION] = { "top_function", "Top in guest", CELL_TEXT, 0, 4 },
	[VMS_GUEST_PID] = { "guest_pid", "", CELL_ID, COLUMN_DATA | COLUMN_AFTER_DEPTH, 0 },
	[VMS_DOMAIN] = { "domain", "", CELL_ID, COLUMN_DATA | COLUMN_AFTER_DEPTH, 0 },
};

enum {
	EXIT_FUNCTIONS_MAX = 8, /* rows under one reason */
	ADVICE_MAX = 8,
};

/* What the samples inside a guest show of a VM, a vCPU or a guest's process. */
struct vm_detail {
	uint64_t function_weight;
	const char *function;
	VEC(struct vm_detail *) processes; /* a VM's */

	/* A guest process's. Its name is "" for the samples whose process is unknown. */
	const char *name;
	uint32_t pid;
	struct load load;
};

struct vms {
	struct sheet *sheet;
	const struct query *query;
	struct task_totals totals;
	struct exit_totals exits;
	struct map
		details; /* by the address of a process or a thread, or a hash of a guest process */
	bool has_domains, has_kvm; /* among the rows */
};

static struct vm_detail *vms_detail(struct vms *self, uint64_t key)
{
	if (!map_get(&self->details, key))
		map_put_pointer(&self->details, key, mem_new(struct vm_detail));
	return map_get_pointer(&self->details, key);
}

static struct vm_detail *vms_guest_process(struct vms *self, const struct process_totals *vm,
					   const struct segment *segment, uint32_t thread)
{
	const struct thread_row *row = &segment->rows.threads.at[thread];
	const char *name = segment_text(segment, row->guest_name);
	struct vm_detail *process =
		vms_detail(self, map_mix(map_mix(vm->id, row->guest_pid), site_hash(name)));

	if (!process->name) {
		struct vm_detail *whole = vms_detail(self, (uintptr_t)vm);

		process->name = sheet_printf(self->sheet, "%s", name);
		process->pid = row->guest_pid;
		vec_push(&whole->processes, process);
	}
	return process;
}

static void vms_add_sample(struct vms *self, struct scan *scan, const struct sample_row *sample,
			   struct map *weights)
{
	const struct thread_totals *thread =
		task_totals_thread(&self->totals, scan->segment, sample->thread);

	if (!thread)
		return;

	struct site leaf = scan_leaf(scan, sample);
	struct vm_detail *process =
		vms_guest_process(self, thread->process, scan->segment, sample->thread);
	struct vm_detail *owners[] = { process, vms_detail(self, (uintptr_t)thread),
				       vms_detail(self, (uintptr_t)thread->process) };

	process->load.samples += scan->samples;
	process->load.weight += scan->weight;
	process->load.modes[sample->mode] += scan->weight;
	if (scan->steps.count)
		scan_spread(scan, sample, process->load.trend);
	for (size_t i = 0; i < ARRAY_SIZE(owners) && leaf.kind == SITE_GUEST; i++)
		if (top_item_add(weights, (uintptr_t)owners[i], leaf.function_id, scan->weight,
				 &owners[i]->function_weight))
			owners[i]->function = leaf.function;
}

static bool vms_add_samples(struct vms *self)
{
	CLEANUP(map_deinit) struct map weights = { 0 };
	struct scan scan;

	scan_init(&scan, self->query, SCAN_PROCESSES | SCAN_PATHS | SCAN_LEAVES);
	if (self->query->extras.trends)
		scan.steps =
			(struct steps){ .window = self->totals.window, .count = LOAD_TREND_STEPS };
	while (scan_next_segment(&scan)) {
		for (const struct sample_row *sample; (sample = scan_next(&scan));)
			if (sample->mode == MODE_GUEST_KERNEL || sample->mode == MODE_GUEST_USER)
				vms_add_sample(self, &scan, sample, &weights);
		scan_trim_paths(&scan);
	}
	return scan_finish(&scan);
}

static struct sheet_row *vms_add_row(struct vms *self, const struct process_totals *vm, uint64_t id,
				     uint32_t depth, const char *kind, const char *name)
{
	struct sheet_row *row = sheet_add_row(self->sheet, map_mix(vm->id, id), depth);
	uint32_t pid = vm->row.pid;

	row->cells[VMS_NAME] = cell_text(self->sheet, name);
	row->cells[VMS_KIND] = cell_text(self->sheet, kind);
	row->cells[VMS_PID] = cell_count(pid);
	if (pid_is_domain(pid))
		row->cells[VMS_DOMAIN] = cell_count(domain_of_pid(pid));
	row->narrowing =
		(struct narrowing){ FILTER_VM, sheet_printf(self->sheet, "%u", pid),
				    pid_is_domain(pid)
					    ? sheet_printf(self->sheet, "%s (domain %u)", vm->vm,
							   domain_of_pid(pid))
					    : sheet_printf(self->sheet, "%s (%u)", vm->vm, pid),
				    vm->row.serial };
	return row;
}

/* Samples of an event that is not time can only share out the running time, which is `whole`'s. */
static void vms_set_samples(const struct vms *self, struct cell *cells, const struct load *load,
			    const struct load *whole, size_t side_count)
{
	const uint64_t sides[VM_SIDES] = { load->modes[MODE_GUEST_KERNEL],
					   load->modes[MODE_GUEST_USER],
					   load->modes[MODE_KERNEL] + load->modes[MODE_INTERRUPT],
					   load->modes[MODE_USER] };
	bool on_cpu = query_event_type(self->query)->on_cpu;

	cells[VMS_SHARE] = cell_percent(load->weight, self->totals.weight);
	cells[VMS_SAMPLES] = cell_count(load->samples);
	for (size_t i = 0; i < side_count && on_cpu; i++) {
		cells[VMS_PERCENTS + i] = cell_percent(sides[i], load->weight);
		cells[VMS_TIMES + i] = cell_count(sides[i]);
		if (!self->totals.weighs_time)
			cells[VMS_TIMES + i] =
				(struct cell){ .count = mul_div(whole->user + whole->kernel,
								sides[i], whole->weight),
					       .set = whole->has_running && whole->weight,
					       .estimate = true };
	}
	cells[VMS_TREND] = cell_trend(self->sheet, load->trend, LOAD_TREND_STEPS, 0);
}

static void vms_set_load(const struct vms *self, struct cell *cells,
			 const struct process_totals *vm, const struct load *load)
{
	bool is_domain = pid_is_domain(vm->row.pid);

	/* A domain is sampled only if it is the target, and has no thread on the host. */
	if (!is_domain || vm->load.samples)
		vms_set_samples(self, cells, load, load, is_domain ? SIDE_HOST_KERNEL : VM_SIDES);
	cells[VMS_RUNNING] = load_running(load, load->user + load->kernel);
	cells[VMS_WAITING] = load_runnable(load);
	cells[VMS_BLOCKED] = load_blocked(load);
	/* Xen counts only the running time. The rest is split by the states that were seen. */
	cells[VMS_WAITING].estimate |= is_domain;
	cells[VMS_BLOCKED].estimate |= is_domain;
}

/* The rate is over the time in which the VM lived and exits were read. `total` may be NULL. */
static void vms_set_exits(const struct vms *self, struct cell *cells,
			  const struct process_totals *vm, const struct exit_total *total)
{
	uint64_t to = MIN(self->exits.read_until, self->totals.window.to);
	uint64_t time = sub_or_zero(vm->row.end ? MIN(vm->row.end, to) : to,
				    MAX(vm->row.start, self->totals.window.from));
	uint64_t count = total ? total->count : 0;

	if (!time || (!total && pid_is_domain(vm->row.pid)))
		return;
	cells[VMS_EXITS] = cell_count(count);
	cells[VMS_EXIT_RATE] = cell_number((double)count * SEC / (double)time);
	if (total && total->duration)
		cells[VMS_EXIT_TIME] = cell_count(total->duration);
	cells[VMS_EXIT_RATE].estimate = cells[VMS_EXIT_TIME].estimate = self->exits.lost;
}

static struct sheet_row *vms_add_exit(struct vms *self, const struct process_totals *vm,
				      const struct sheet_row *parent, const char *kind,
				      const struct exit_total *total)
{
	struct sheet_row *row = vms_add_row(self, vm, map_mix(parent->id, site_hash(total->name)),
					    parent->depth + 1, kind, total->name);

	row->narrowing = parent->narrowing;
	row->cells[VMS_VCPU] = parent->cells[VMS_VCPU];
	vms_set_exits(self, row->cells, vm, total);
	return row;
}

static void vms_add_reasons(struct vms *self, const struct process_totals *vm,
			    const struct sheet_row *parent, const struct exit_total *total)
{
	vec_for_each(each, &total->parts) {
		const struct exit_total *reason = *each;
		struct sheet_row *row = vms_add_exit(self, vm, parent, "exit", reason);

		if (reason->parts.count)
			row->cells[VMS_FUNCTION] =
				cell_text(self->sheet, reason->parts.at[0]->name);
		/* Where one function caused them all, the row has just said so. */
		if (reason->parts.count == 1 && reason->parts.at[0]->count == reason->count)
			continue;
		for (size_t i = 0; i < MIN(reason->parts.count, EXIT_FUNCTIONS_MAX); i++)
			vms_add_exit(self, vm, row, "exit-function", reason->parts.at[i]);
	}
}

static int vms_compare_processes(const void *a, const void *b)
{
	const struct vm_detail *x = *(const struct vm_detail *const *)a;
	const struct vm_detail *y = *(const struct vm_detail *const *)b;

	return COMPARE(y->load.weight, x->load.weight) ?: COMPARE(x->pid, y->pid) ?: strcmp(x->name, y->name);
}

static void vms_add_processes(struct vms *self, const struct process_totals *vm,
			      struct vm_detail *detail)
{
	if (detail->processes.count == 1 && !*detail->processes.at[0]->name)
		return;
	vec_sort(&detail->processes, vms_compare_processes);
	vec_for_each(each, &detail->processes) {
		const struct vm_detail *process = *each;
		const char *name = *process->name ? sheet_printf(self->sheet, "%s (%u)",
								 process->name, process->pid)
						  : "[unknown]";
		struct sheet_row *row = vms_add_row(self, vm, site_hash(name), 1, "process", name);

		if (*process->name) {
			row->cells[VMS_GUEST_PID] = cell_count(process->pid);
			row->narrowing =
				(struct narrowing){ FILTER_GUEST_PROCESS,
						    sheet_printf(self->sheet, "%u", process->pid),
						    name, vm->row.serial };
		}
		row->cells[VMS_FUNCTION] = cell_text(self->sheet, process->function);
		vms_set_samples(self, row->cells, &process->load, &vm->load, SIDE_HOST_KERNEL);
	}
}

static void vms_add_vcpu(struct vms *self, const struct thread_totals *thread)
{
	const struct process_totals *vm = thread->process;
	const struct exit_total *exits = exit_totals_of(&self->exits, thread);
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
	row->cells[VMS_FUNCTION] = cell_text(sheet, vms_detail(self, (uintptr_t)thread)->function);
	vms_set_load(self, row->cells, vm, &thread->load);
	vms_set_exits(self, row->cells, vm, exits);
	if (exits && self->query->extras.exit_reasons)
		vms_add_reasons(self, vm, row, exits);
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
		if (thread->row.vcpu || map_get(&self->details, (uintptr_t)thread) ||
		    exit_totals_of(&self->exits, thread))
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
			     vm, &others);
}

static void vms_add_vm(struct vms *self, const struct process_totals *vm)
{
	struct vm_detail *detail = vms_detail(self, (uintptr_t)vm);
	const struct exit_total *exits = exit_totals_of(&self->exits, vm);
	struct sheet_row *row = vms_add_row(self, vm, 0, 0, "vm", "");

	row->cells[VMS_NAME].text = row->narrowing.label;
	row->cells[VMS_FUNCTION] = cell_text(self->sheet, detail->function);
	if (vm->row.end && vm->row.end <= self->totals.window.to) {
		row->cells[VMS_STATE] = cell_text(self->sheet, "ended");
		row->flags |= ROW_DIM;
	}
	self->has_domains |= pid_is_domain(vm->row.pid);
	self->has_kvm |= !pid_is_domain(vm->row.pid);
	vms_set_load(self, row->cells, vm, &vm->load);
	vms_set_exits(self, row->cells, vm, exits);
	vms_add_processes(self, vm, detail);
	vms_add_threads(self, vm);
	if (!exits)
		return;
	row = vms_add_row(self, vm, 2, 1, "exits", "exits by reason");
	row->flags |= ROW_OPEN | ROW_LAST;
	vms_set_exits(self, row->cells, vm, exits);
	vms_add_reasons(self, vm, row, exits);
}

/* One line for each reason why guest addresses in the window have no names. */
static void vms_add_advice(const struct vms *self)
{
	CLEANUP(map_deinit) struct map given = { 0 };

	vec_for_each(segment, &self->query->profile->segments) {
		if ((*segment)->end < self->totals.window.from ||
		    (*segment)->start > self->totals.window.to)
			continue;
		vec_for_each(module, &(*segment)->rows.modules) {
			const char *advice = segment_text(*segment, module->advice);

			if (module->kind != MODULE_GUEST || !*advice || given.count == ADVICE_MAX ||
			    map_get(&given, site_hash(advice)))
				continue;
			map_put(&given, site_hash(advice), 1);
			sheet_note(self->sheet, "Guest addresses lack names: %s.", advice);
		}
	}
}

static void vms_add_notes(const struct vms *self)
{
	vms_add_advice(self);
	if (self->has_kvm && query_run(self->query->profile).flags & RUN_NO_KERNEL)
		sheet_note(self->sheet, "Time in kernels was not sampled; run with sudo.");
	if (self->has_kvm && !self->exits.read_until)
		sheet_note(self->sheet, "Exits were not counted in this window: that needs root.");
	if (self->exits.lost)
		sheet_note(self->sheet, "~ is too low: %s exits came too fast to be read.",
			   text_count(self->exits.lost).text);
}

static int vms_compare_loads(const void *a, const void *b)
{
	const struct load *x = &(*(const struct process_totals *const *)a)->load;
	const struct load *y = &(*(const struct process_totals *const *)b)->load;

	return COMPARE(y->weight, x->weight) ?: COMPARE(y->user + y->kernel, x->user + x->kernel);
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
	if (!task_totals_collect(&self->totals, self->query) || !vms_add_samples(self))
		return false;
	exit_totals_collect(&self->exits, self->query, &self->totals);
	vec_sort(&self->totals.processes, vms_compare_loads);
	vec_for_each(process, &self->totals.processes)
		if (*(*process)->vm)
			vms_add_vm(self, *process);
	/* Under KVM, the samples show the running time in more detail. */
	if (!self->has_domains) {
		self->sheet->columns.at[VMS_RUNNING].flags |= COLUMN_DATA;
		self->sheet->columns.at[VMS_BLOCKED].flags |= COLUMN_DATA;
	}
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
		vec_free(&((struct vm_detail *)slot->pointer)->processes);
		free(slot->pointer);
	}
	map_deinit(&self.details);
	exit_totals_deinit(&self.exits);
	task_totals_deinit(&self.totals);
	return self.sheet;
}
