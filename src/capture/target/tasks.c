// SPDX-License-Identifier: GPL-2.0-or-later
/* The targets whose events are opened on threads and inherited: a command, processes, threads. */
#include <pwd.h>
#include <sys/stat.h>

#include "base/file.h"
#include "capture/doctor/diagnosis.h"
#include "capture/target/find.h"
#include "capture/target/kinds.h"

/* 0 if the process, or with `is_thread` the thread, may be profiled; otherwise errno. */
static int tasks_try(const struct target *target, pid_t id, bool is_thread)
{
	struct pid_list threads = { 0 };
	int number = ESRCH;

	if (is_thread)
		vec_push(&threads, id);
	else
		proc_list(id, &threads);
	for (size_t i = 0; i < threads.count && number == ESRCH; i++) {
		struct target_place place = { threads.at[i], id };
		AUTO_CLOSE int fd = target_open_event(target, &place, &target_probe, -1, -1);

		number = fd < 0 ? errno : 0;
	}
	vec_free(&threads);
	return number;
}

static bool tasks_refuse(const char *what, pid_t id, int number, struct error *err)
{
	AUTO_FREE char *path = mem_printf("/proc/%d", id);
	struct stat folder;

	if (stat(path, &folder))
		return error_set(err, "cannot profile %s %d: no such process; see 'ps -e%s'", what,
				 id, *what == 't' ? "L" : "");
	if (number == ESRCH)
		return error_set(err, "cannot profile %s %d: it has already ended", what, id);
	if (number != EACCES && number != EPERM) {
		diagnosis_perf_refused(number, err);
		return error_set(err, "cannot profile %s %d: %s", what, id, err->message);
	}
	if (folder.st_uid == geteuid())
		return error_set(err,
				 "cannot profile %s %d: it has privileges that you lack, or "
				 "forbids tracing; run with sudo",
				 what, id);

	const struct passwd *owner = getpwuid(folder.st_uid);
	AUTO_FREE char *name =
		owner ? mem_strdup(owner->pw_name) : mem_printf("user %u", (unsigned)folder.st_uid);

	return error_set(err, "cannot profile %s %d: it belongs to %s; run with sudo", what, id,
			 name);
}

static void tasks_list_processes(const struct target *target, struct pid_list *pids)
{
	vec_for_each(place, &target->places)
		if (!pids->count || pids->at[pids->count - 1] != place->pid)
			vec_push(pids, place->pid);
}

static void processes_add_new_threads(struct target *target)
{
	struct pid_list threads = { 0 };
	struct map known = { 0 };

	vec_for_each(place, &target->places)
		map_put(&known, place->tid, 1);
	vec_for_each(pid, &target->ids) {
		threads.count = 0;
		proc_list(*pid, &threads);
		vec_for_each(tid, &threads)
			if (!map_get(&known, *tid))
				vec_push(&target->places, (struct target_place){ *tid, *pid });
	}
	vec_free(&threads);
	map_deinit(&known);
}

static void tasks_widen(struct target *wide, const struct target *target)
{
	struct map seen = { 0 };

	wide->kind = TARGET_PROCESSES;
	vec_for_each(place, &target->places)
		map_put(&seen, place->pid, 1);
	map_for_each(slot, &seen)
		vec_push(&wide->ids, (pid_t)slot->key);
	map_deinit(&seen);
	processes_add_new_threads(wide);
}

static char *tasks_name(const struct target *target)
{
	const char *thread = target_is_threads(target) ? "thread " : "";
	pid_t id = target->ids.at[0];
	struct proc_stat stat = { .name = "?" };

	proc_read_stat(id, id, &stat);
	if (target->ids.count == 1)
		return mem_printf("%s%s (%d)", thread, stat.name, id);
	return mem_printf("%s%s (%d) and %zu more", thread, stat.name, id, target->ids.count - 1);
}

/* Checks the ids that were given, and keeps each once. A thread's id may name its process. */
static bool tasks_check_ids(struct target *target, struct error *err)
{
	bool threads = target_is_threads(target);
	CLEANUP(map_deinit) struct map seen = { 0 };
	size_t kept = 0;

	vec_for_each(given, &target->ids) {
		pid_t pid = (pid_t)proc_status_number(*given, "Tgid"), id = threads ? *given : pid;
		int number = pid > 0 ? tasks_try(target, id, threads) : ESRCH;

		if (number)
			return tasks_refuse(threads ? "thread" : "pid", *given, number, err);
		if (map_get(&seen, id))
			continue;
		map_put(&seen, id, 1);
		target->ids.at[kept++] = id;
		if (threads)
			vec_push(&target->places, (struct target_place){ id, pid });
	}
	target->ids.count = kept;
	return true;
}

static bool tasks_have_ended(struct target *target)
{
	for (; target->ended_ids < target->ids.count - target->descendant_count;
	     target->ended_ids++) {
		pid_t id = target->ids.at[target->ended_ids];
		struct proc_stat stat;

		/* A process lives on after its first thread. */
		if (proc_read_stat(id, id, &stat) &&
		    (!proc_is_dead(&stat) || (!target_is_threads(target) && stat.threads > 1)))
			return false;
	}
	return true;
}

static bool command_resolve(struct target *target, UNUSED struct error *err)
{
	pid_t pid = target->command_pid;

	vec_push(&target->ids, pid);
	vec_push(&target->places, (struct target_place){ pid, pid });
	target->name = mem_printf("%s (%d)", basename(target->command[0]), pid);
	return true;
}

static void command_widen(struct target *wide, const struct target *target)
{
	wide->kind = TARGET_COMMAND;
	vec_push(&wide->places, target->places.at[0]);
}

const struct target_ops target_command_ops = {
	.unit = TARGET_UNIT_PROCESS,
	.starts_at_exec = true,
	.resolve = command_resolve,
	.list_processes = tasks_list_processes,
	.widen = command_widen,
};

/* Adds those of the processes that may be profiled. Returns whether the target has any of them. */
static bool processes_add_allowed(struct target *target, const struct pid_list *pids)
{
	CLEANUP(map_deinit) struct map known = { 0 };
	bool any = false;

	vec_for_each(pid, &target->ids)
		map_put(&known, *pid, 1);
	vec_for_each(pid, pids) {
		int number = tasks_try(target, *pid, false);

		any |= !number;
		target->refused_count += number && number != ESRCH;
		if (!number && !map_get(&known, *pid))
			vec_push(&target->ids, *pid);
	}
	return any;
}

static bool processes_add_named(struct target *target, const char *name, struct error *err)
{
	CLEANUP(pid_list_deinit) struct pid_list pids = { 0 };

	find_by_name(name, &pids);
	if (!pids.count)
		return error_set(err, "cannot profile %s: no process has that name; see 'ps -e'",
				 name);
	return processes_add_allowed(target, &pids) ||
	       tasks_refuse("pid", pids.at[0], tasks_try(target, pids.at[0], false), err);
}

static bool processes_resolve(struct target *target, struct error *err)
{
	CLEANUP(pid_list_deinit) struct pid_list descendants = { 0 };

	if (!tasks_check_ids(target, err))
		return false;
	vec_for_each(name, &target->names)
		if (!processes_add_named(target, *name, err))
			return false;

	size_t chosen = target->ids.count;

	if (target->with_descendants)
		find_descendants(&target->ids, &descendants);
	processes_add_allowed(target, &descendants);
	target->descendant_count = target->ids.count - chosen;
	processes_add_new_threads(target);
	if (!target->name)
		target->name = tasks_name(target);
	return true;
}

const struct target_ops target_processes_ops = {
	.unit = TARGET_UNIT_PROCESS,
	.omits_children = true,
	.resolve = processes_resolve,
	.list_processes = tasks_list_processes,
	.add_new_threads = processes_add_new_threads,
	.has_ended = tasks_have_ended,
	.widen = tasks_widen,
};

static bool own_processes_resolve(struct target *target, struct error *err)
{
	struct pid_list all = { 0 };

	proc_list(0, &all);
	vec_for_each(pid, &all)
		if (*pid != getpid() && !tasks_try(target, *pid, false))
			vec_push(&target->ids, *pid);
	vec_free(&all);
	if (!target->ids.count)
		return error_set(err, "you have no other process to profile; name a command, as "
				      "in: sampletop -- COMMAND");
	processes_add_new_threads(target);
	target->name = mem_strdup("your own processes");
	return true;
}

const struct target_ops target_own_processes_ops = {
	.unit = TARGET_UNIT_PROCESS,
	.resolve = own_processes_resolve,
	.list_processes = tasks_list_processes,
	.add_new_threads = processes_add_new_threads,
	.widen = tasks_widen,
};

static bool threads_resolve(struct target *target, struct error *err)
{
	if (!tasks_check_ids(target, err))
		return false;
	target->name = tasks_name(target);
	return true;
}

const struct target_ops target_threads_ops = {
	.unit = TARGET_UNIT_THREAD,
	.resolve = threads_resolve,
	.list_processes = tasks_list_processes,
	.has_ended = tasks_have_ended,
	.widen = tasks_widen,
};
