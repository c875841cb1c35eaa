// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/placement.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/doctor/diagnosis.h"

enum {
	LEARNED_MAX = 32,
	ATTACH_ROUNDS = 4
};

static const struct map *placement_pids(const struct placement *placement)
{
	return placement->prober->has_uprobes ? &placement->prober->processes : &placement->pids;
}

bool placement_covers(const struct placement *placement, pid_t pid)
{
	return placement->prober->has_uprobes || map_get(&placement->pids, (uint64_t)pid);
}

static bool refusal(const struct prober *prober, struct error *err)
{
	if (errno == ENOSPC)
		return error_set(err,
				 "the hardware breakpoints are all in use; time fewer "
				 "functions, or %s",
				 prober->remedy);
	if (errno == EINVAL || errno == EOPNOTSUPP || errno > EHWPOISON)
		return error_set(err, "the kernel cannot probe one of its instructions");
	return diagnosis_perf_refused(errno, err);
}

/* A thread that starts meanwhile inherits the probe only if its creator already had it. */
static bool probe_open_in_process(struct prober *prober, struct probe *probe, pid_t pid)
{
	CLEANUP(pid_list_deinit) struct pid_list threads = { 0 };

	for (size_t round = 0, before = SIZE_MAX;
	     round < ATTACH_ROUNDS && probe->tasks.count != before; round++) {
		before = probe->tasks.count;
		threads.count = 0;
		proc_list(pid, &threads);
		/* A late thread may have inherited a breakpoint, and have no register for another.
		 */
		vec_for_each(tid, &threads)
			if (!map_get(&probe->tasks, (uint64_t)*tid) &&
			    prober_wants_thread(prober, *tid) &&
			    !probes_open(&prober->probes, probe, (struct target_place){ *tid, pid },
					 prober->is_before_exec) &&
			    (errno != ENOSPC || !probe->handles.count))
				return false;
	}
	probe_anchor(probe, pid);
	return true;
}

static bool placement_add(struct placement *placement, struct perf_event_attr attr,
			  enum probe_site site, struct error *err)
{
	struct prober *prober = placement->prober;
	const struct target *target = prober->probes.target;
	const struct probe_plan *plan = placement->plan;
	struct probe *probe = mem_new(struct probe);
	bool learns = plan->learns && probe_site_is_entry(site);

	*probe = (struct probe){
		.attr = attr,
		.function = placement->function,
		.site = site | (plan->sites.has_tail_calls ? HIT_TAIL_CALLS : 0) |
			(plan->file->is_go ? HIT_GOROUTINE : 0),
		.learns = learns,
		.is_urgent = learns && !plan->sites.of[SITE_CALLER].count,
		.cost = prober->cost,
	};
	/* A wake-up costs about as much as a trap. */
	if (probe->is_urgent)
		probe->cost += prober->cost;
	vec_push(&placement->probes, probe);
	if (!target_is_tasks(target))
		return probes_open(&prober->probes, probe, target->places.at[0], false) ||
		       refusal(prober, err);
	/* Of a process that has gained privileges, the events have gone too. */
	map_for_each(process, placement_pids(placement))
		if (!probe_open_in_process(prober, probe, (pid_t)process->key) && errno != EACCES)
			return refusal(prober, err);
	return true;
}

static bool placement_add_spots(struct placement *placement, const struct probe_file *file,
				const struct probe_spots *spots, enum probe_site site,
				struct error *err)
{
	struct prober *prober = placement->prober;
	struct perf_event_attr attr = { 0 };

	vec_for_each(spot, spots) {
		if (!prober->has_uprobes &&
		    !placement_add(placement, probe_breakpoint(spot->address + placement->bias),
				   site, err))
			return false;
	}
	return !prober->has_uprobes || !spots->count ||
	       (uprobes_define(&prober->uprobes, file, spots, false, &attr, err) &&
		placement_add(placement, attr, site, err));
}

static uint64_t caller_key(const struct probe_file *file, uint64_t address)
{
	return map_mix(map_mix(file->status.st_dev, file->status.st_ino), address);
}

bool placement_open(struct placement *placement, pid_t pid, struct error *err)
{
	const struct probe_plan *plan = placement->plan;

	placement->created = clock_now();
	if (pid)
		map_put(&placement->pids, (uint64_t)pid, 1);
	vec_for_each(spot, &plan->sites.of[SITE_CALLER])
		map_put(&placement->callers, caller_key(plan->file, spot->address), 1);
	for (int site = SITE_KINDS; site--;)
		if (!placement_add_spots(placement, plan->file, &plan->sites.of[site], site, err))
			return false;
	return true;
}

void placement_destroy(struct placement *placement)
{
	for (size_t i = placement->probes.count; i--;)
		probes_close(&placement->prober->probes, placement->probes.at[i]);
	vec_free(&placement->probes);
	map_deinit(&placement->pids);
	map_deinit(&placement->callers);
	free(placement);
}

static void placement_follow_fork(struct placement *placement, const struct raw_event *event)
{
	struct prober *prober = placement->prober;
	struct target_place place = { (pid_t)event->tid, (pid_t)event->pid };

	if (!prober->has_uprobes)
		map_put(&placement->pids, event->pid, 1);
	vec_for_each(probe, &placement->probes) {
		/* It began too early to inherit the probe, and too late to be seen then. */
		if (event->time <= (*probe)->opened && !map_get(&(*probe)->tasks, event->tid))
			probes_open(&prober->probes, *probe, place, false);
		probe_anchor(*probe, place.pid);
	}
}

bool placement_follow(struct placement *placement, const struct raw_event *event)
{
	struct prober *prober = placement->prober;

	if (!target_is_tasks(prober->probes.target))
		return true;
	if (event->kind == RAW_FORK) {
		if (placement_covers(placement, (pid_t)event->fork.parent_pid) &&
		    prober_wants_thread(prober, (pid_t)event->tid))
			placement_follow_fork(placement, event);
		return true;
	}
	if (event->kind == RAW_EXIT && map_get(&prober->processes, event->pid))
		return true;
	if (event->kind == RAW_EXIT)
		vec_for_each(probe, &placement->probes)
			probe_unanchor(*probe, (pid_t)event->pid);
	/* A command that was held has its breakpoints before its exec is reported. */
	if (event->time > placement->created)
		map_remove(&placement->pids, event->pid);
	return prober->has_uprobes || placement->pids.count;
}

/*
 * Whether the process still has the function where the call hit it. After an exec, the return
 * address may lie inside an instruction of another program, which a uprobe there would corrupt.
 */
static bool placement_is_mapped_at(const struct placement *placement, const struct code_maps *maps,
				   uint64_t address, struct code_files *files)
{
	const struct raw_event *mmap = code_maps_find(maps, address);
	const struct probe_file *file = mmap ? code_files_add_mapped(files, mmap) : NULL;

	return file && file_is_same(&file->status, &placement->plan->file->status);
}

bool placement_add_caller(struct placement *placement, const struct raw_event *call,
			  struct error *err)
{
	CLEANUP(code_files_deinit) struct code_files files = { 0 };
	CLEANUP(code_maps_deinit) struct code_maps maps;
	uint64_t address = call->sample.caller;
	struct probe_spot spot;

	code_maps_init(&maps, (pid_t)call->pid);
	if (!placement_is_mapped_at(placement, &maps, call->sample.ip, &files))
		return true;

	const struct raw_event *mmap = code_maps_find(&maps, address);
	const struct probe_file *file = mmap ? code_files_add_mapped(&files, mmap) : NULL;

	if (!file)
		return error_set(err, "some of its callers are in no file");

	uint64_t bias = layout_bias(&file->layout, &mmap->mmap, NULL);

	if (!probe_spot_after_call(file, address - bias, &spot) ||
	    map_get(&placement->callers, caller_key(file, spot.address)))
		return true;
	if (placement->callers.count >= placement->plan->sites.of[SITE_CALLER].count + LEARNED_MAX)
		return error_set(err, "it is called from too many places");
	map_put(&placement->callers, caller_key(file, spot.address), 1);
	if (!placement->prober->has_uprobes)
		spot.address += bias - placement->bias;
	return placement_add_spots(placement, file,
				   &(struct probe_spots){ .at = &spot, .count = 1 }, SITE_CALLER,
				   err);
}
