// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Finds the VMs among the target's processes. Listing a process's descriptors is slow, so it is
 * done at the start, when a sample lands in a guest, and at ever longer intervals for a new
 * process.
 */
#include "base/map.h"
#include "capture/target/cgroup.h"
#include "capture/counters/per_process.h"
#include "capture/source.h"
#include "capture/vm/vm.h"
#include "capture/vm/exits.h"

struct vm_process {
	pid_t pid;
	uint64_t age; /* in readings, since something happened that may bring a VM or a vCPU */
	bool is_vm;
	size_t descriptor_count;
	struct map vcpus; /* by tid: the number plus 1 */
};

struct vm_source {
	struct source source;
	struct source_setup setup;
	struct map processes;
	struct vcpu_list descriptors;
	struct vm_exits *exits; /* from the first VM on */
	struct per_process counters;
	struct raw_batch *batch; /* while draining */
};

static struct vm_process *vm_watch(struct vm_source *self, pid_t pid)
{
	struct vm_process *process = map_get_pointer(&self->processes, (uint64_t)pid);

	if (!process) {
		process = mem_new(struct vm_process);
		process->pid = pid;
		map_put_pointer(&self->processes, (uint64_t)pid, process);
	}
	return process;
}

static void vm_process_destroy(struct vm_process *process)
{
	map_deinit(&process->vcpus);
	free(process);
}

static void vm_forget(struct vm_source *self, struct vm_process *process)
{
	map_remove(&self->processes, (uint64_t)process->pid);
	vm_process_destroy(process);
}

static void vm_set_vcpu(struct vm_process *process, pid_t tid, uint32_t vcpu,
			struct raw_batch *batch, uint64_t time)
{
	if (!vcpu || map_get(&process->vcpus, (uint64_t)tid) == vcpu)
		return;
	map_put(&process->vcpus, (uint64_t)tid, vcpu);
	raw_batch_add(batch, RAW_TASK, time, (uint32_t)process->pid, (uint32_t)tid)->task.vcpu =
		vcpu;
}

static void vm_announce(struct vm_source *self, pid_t pid, struct raw_batch *batch, uint64_t time)
{
	const struct target *target = self->setup.target;
	AUTO_FREE char *name = vm_name(pid);

	raw_batch_add(batch, RAW_TASK, time, (uint32_t)pid, (uint32_t)pid)->task.vm =
		arena_strdup(&batch->arena, name);
	if (self->setup.options->no_sampling)
		return;
	if (!self->exits)
		self->exits = vm_exits_open(&self->setup, clock_now());
	vm_exits_follow(self->exits, pid);
	if (!target_is_tasks(target) && !target->chosen_cpus)
		per_process_add(&self->counters, &self->setup, pid, clock_now());
}

static void vm_look_at(struct vm_source *self, struct vm_process *process, struct raw_batch *batch,
		       uint64_t time)
{
	CLEANUP(pid_list_deinit) struct pid_list tids = { 0 };
	const char *cgroup = self->setup.target->cgroup_name;
	pid_t pid = process->pid;

	if (!vm_examine(pid, &self->descriptors) || (cgroup && !cgroup_holds(cgroup, pid)))
		return;
	if (!process->is_vm) {
		vm_announce(self, pid, batch, time);
		process->is_vm = true;
		process->age = 0;
	}
	process->descriptor_count = self->descriptors.count;
	if (process->vcpus.count < self->descriptors.count)
		proc_list(pid, &tids);
	vec_for_each(tid, &tids)
		if (!map_get(&process->vcpus, (uint64_t)*tid))
			vm_set_vcpu(process, *tid, vm_vcpu_of_thread(pid, *tid, &self->descriptors),
				    batch, time);
}

static bool vm_start(struct source *source, struct raw_batch *batch, uint64_t now,
		     struct error *err UNUSED)
{
	struct vm_source *self = CONTAINER_OF(source, struct vm_source, source);
	CLEANUP(pid_list_deinit) struct pid_list pids = { 0 };

	if (vm_kvm_is_loaded())
		target_list_processes(self->setup.target, &pids);
	vec_for_each(pid, &pids) {
		struct vm_process *process = vm_watch(self, *pid);

		vm_look_at(self, process, batch, now);
		if (!process->is_vm && !target_is_tasks(self->setup.target))
			vm_forget(self, process);
	}
	return true;
}

/* A thread was in a guest at `time`. What follows from that is dated just before. */
static void vm_saw_guest(struct vm_source *self, struct raw_batch *batch, pid_t pid, pid_t tid,
			 uint32_t vcpu, uint64_t time)
{
	struct vm_process *process = vm_watch(self, pid);

	if (!process->is_vm && process->age != UINT64_MAX) {
		vm_look_at(self, process, batch, time - 1);
		if (!process->is_vm) /* it has ended, or is not ours to look at */
			process->age = UINT64_MAX;
	}
	if (!vcpu && !map_get(&process->vcpus, (uint64_t)tid) && process->descriptor_count == 1)
		vcpu = 1;
	vm_set_vcpu(process, tid, vcpu, batch, time - 1);
}

/* Exits are seen on whole CPUs, so also those of VMs that are not the target's. */
static bool vm_takes_exit(void *context, const struct raw_event *exit, uint32_t vcpu)
{
	struct vm_source *self = context;

	if (!target_is_cpus(self->setup.target) && !map_get(&self->processes, exit->pid))
		return false;
	vm_saw_guest(self, self->batch, (pid_t)exit->pid, (pid_t)exit->tid, vcpu, exit->time);
	return vm_watch(self, (pid_t)exit->pid)->is_vm;
}

static void vm_drain(struct source *source, struct raw_batch *batch, uint64_t now UNUSED)
{
	struct vm_source *self = CONTAINER_OF(source, struct vm_source, source);

	for (size_t i = 0, count = batch->events.count; i < count; i++) {
		const struct raw_event *event = batch->events.at[i];

		if (event->kind == RAW_SAMPLE && event->sample.mode >= MODE_GUEST_KERNEL)
			vm_saw_guest(self, batch, (pid_t)event->pid, (pid_t)event->tid,
				     event->sample.vcpu, event->time);
	}
	self->batch = batch;
	if (self->exits)
		vm_exits_drain(self->exits, &(struct vm_exits_reader){ self, vm_takes_exit });
}

static void vm_task_changed(struct source *source, struct raw_batch *batch,
			    const struct raw_event *event)
{
	struct vm_source *self = CONTAINER_OF(source, struct vm_source, source);
	struct vm_process *process = map_get_pointer(&self->processes, event->pid);

	bool is_leader = event->pid == event->tid, is_vm = process && process->is_vm;

	if (event->kind != RAW_EXIT && (is_leader || is_vm)) {
		vm_watch(self, (pid_t)event->pid)->age = 0;
	} else if (event->kind == RAW_EXIT && process && is_leader) {
		if (is_vm)
			per_process_remove(&self->counters, process->pid, batch, event->time);
		vm_forget(self, process);
	} else if (event->kind == RAW_EXIT && process) {
		map_remove(&process->vcpus, event->tid);
	}
}

static void vm_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct vm_source *self = CONTAINER_OF(source, struct vm_source, source);

	if (self->exits)
		vm_exits_read(self->exits, batch, now);
	per_process_read(&self->counters, batch, now);
	if (!self->processes.count || !vm_kvm_is_loaded())
		return;
	map_for_each(slot, &self->processes) {
		struct vm_process *process = slot->pointer;

		if (process->age != UINT64_MAX && __builtin_popcountll(++process->age) == 1)
			vm_look_at(self, process, batch, now);
	}
}

static void vm_stop(struct source *source)
{
	CONTAINER_OF(source, struct vm_source, source)->counters.pace.forced = true;
}

static void vm_destroy(struct source *source)
{
	struct vm_source *self = CONTAINER_OF(source, struct vm_source, source);

	map_for_each(slot, &self->processes)
		vm_process_destroy(slot->pointer);
	map_deinit(&self->processes);
	vec_free(&self->descriptors);
	vm_exits_destroy(self->exits);
	per_process_deinit(&self->counters);
	free(self);
}

struct source *vm_source_open(const struct source_setup *setup, struct error *err UNUSED)
{
	static const struct source_ops ops = { .start = vm_start,
					       .drain = vm_drain,
					       .task_changed = vm_task_changed,
					       .read = vm_read,
					       .stop = vm_stop,
					       .destroy = vm_destroy };
	struct vm_source *self = mem_new(struct vm_source);

	self->source.ops = &ops;
	self->setup = *setup;
	return &self->source;
}
