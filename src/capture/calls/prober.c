// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/prober.h"

static void prober_add_thread(struct prober *prober, uint64_t pid, uint64_t tid)
{
	if (map_get(&prober->threads, tid) != pid)
		map_put(&prober->processes, pid, map_get(&prober->processes, pid) + 1);
	map_put(&prober->threads, tid, pid);
}

void prober_init(struct prober *prober, const struct source_setup *setup)
{
	*prober = (struct prober){ .epoll = setup->epoll,
				   .is_before_exec = target_starts_at_exec(setup->target),
				   .uprobes = { .tracefs = -1, .definitions = -1 } };
	probes_init(&prober->probes, setup->target, setup->options->call_graph != CALL_GRAPH_NONE);
	prober->probes.leaves_room = setup->options->calls;
	if (target_is_tasks(setup->target))
		vec_for_each(place, &setup->target->places)
			prober_add_thread(prober, (uint64_t)place->pid, (uint64_t)place->tid);
}

void prober_deinit(struct prober *prober)
{
	probes_deinit(&prober->probes);
	uprobes_deinit(&prober->uprobes);
	map_deinit(&prober->processes);
	map_deinit(&prober->threads);
	free(prober->remedy);
}

bool prober_prepare(struct prober *prober, struct error *err)
{
	if (prober->is_prepared)
		return true;
	if (!probes_map(&prober->probes, prober->epoll, err))
		return false;
	uprobes_deinit(&prober->uprobes);
	prober->has_uprobes =
		uprobes_init(&prober->uprobes, err) &&
		probe_cost_measure(&prober->cost, &prober->probes, &prober->uprobes, err);
	if (!prober->has_uprobes) {
		free(prober->remedy);
		prober->remedy = geteuid() ? mem_strdup("run with sudo to use uprobes")
					   : mem_printf("make uprobes work (%s)", err->message);
		if (!target_is_tasks(prober->probes.target))
			return error_set(
				err,
				"breakpoints cannot cover whole CPUs; choose processes with -p, or %s",
				prober->remedy);
		if (!probe_cost_measure(&prober->cost, &prober->probes, NULL, err))
			return error_set(err, "%s; %s", err->message, prober->remedy);
		prober->breakpoints = probe_count_breakpoints();
	}
	prober->is_prepared = true;
	return true;
}

bool prober_wants_thread(const struct prober *prober, pid_t tid)
{
	return !target_is_threads(prober->probes.target) ||
	       map_get(&prober->threads, (uint64_t)tid);
}

void prober_follow(struct prober *prober, const struct raw_event *event)
{
	uint64_t threads = map_get(&prober->processes, event->pid);

	if (event->kind == RAW_FORK) {
		if (prober_wants_thread(prober, (pid_t)event->fork.parent_tid))
			prober_add_thread(prober, event->pid, event->tid);
	} else if (event->kind == RAW_COMM && threads) {
		map_put(&prober->processes, event->pid, 1);
		map_put(&prober->threads, event->pid, event->pid);
	} else if (event->kind == RAW_EXIT &&
		   map_remove(&prober->threads, event->tid) == event->pid) {
		if (threads > 1)
			map_put(&prober->processes, event->pid, threads - 1);
		else
			map_remove(&prober->processes, event->pid);
	}
}
