// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/key.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"
#include "profile/domain.h"
#include "query/query.h"
#include "query/site.h"

static const struct {
	const char *name, *title;
	const char *aliases[2]; /* perf's */
} key_words[KEY_COUNT] = {
	[KEY_FUNCTION] = { "function", "Function", { "sym", "symbol" } },
	[KEY_MODULE] = { "module", "Module", { "dso" } },
	[KEY_FILE] = { "file", "File", { "srcfile" } },
	[KEY_LINE] = { "line", "Line", { "srcline" } },
	[KEY_PROCESS] = { "process", "Process", { "pid", "tgid" } },
	[KEY_COMM] = { "comm", "Command", { NULL } },
	[KEY_THREAD] = { "thread", "Thread", { "tid" } },
	[KEY_CPU] = { "cpu", "CPU", { NULL } },
	[KEY_VM] = { "vm", "VM", { NULL } },
	[KEY_VCPU] = { "vcpu", "vCPU", { NULL } },
	[KEY_CGROUP] = { "cgroup", "Cgroup", { NULL } },
	[KEY_EVENT] = { "event", "Event", { NULL } },
	[KEY_WAIT] = { "wait", "Wait", { NULL } },
	[KEY_CORE_TYPE] = { "core-type", "Core type", { "pmu" } },
	[KEY_GUEST_PROCESS] = { "guest-process", "Guest process", { NULL } },
	[KEY_WAKER] = { "waker", "Waker", { NULL } },
};

const char *key_name(enum key key)
{
	return key_words[key].name;
}

const char *key_title(enum key key)
{
	return key_words[key].title;
}

const char *key_none_text(enum key key)
{
	return key == KEY_VM || key == KEY_GUEST_PROCESS ? "[host]" : "[none]";
}

const char *key_wait_name(enum wait_kind wait)
{
	static const char *const names[WAIT_COUNT] = {
		[WAIT_NONE] = "running", [WAIT_UNKNOWN] = "other", [WAIT_LOCK] = "lock",
		[WAIT_SLEEP] = "sleep",	 [WAIT_IO] = "io",	   [WAIT_CPU] = "cpu",
		[WAIT_POLL] = "poll",
	};

	return names[wait];
}

static bool key_is_named(enum key key, const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(key_words[key].aliases); i++)
		if (key_words[key].aliases[i] && !strcasecmp(word, key_words[key].aliases[i]))
			return true;
	return !strcasecmp(word, key_words[key].name);
}

static bool keys_refuse(const char *word, struct error *err)
{
	struct buffer known = { 0 };

	for (enum key key = 0; key < KEY_COUNT; key++)
		buffer_printf(&known, "%s%s", key ? ", " : "", key_name(key));
	error_usage(err, "cannot group by '%s'; the keys are %s", word, buffer_text(&known));
	vec_free(&known);
	return false;
}

bool keys_parse(struct keys *keys, const char *list, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(list);
	char *rest;

	for (char *word = strtok_r(copy, ", \t\r\n", &rest); word;
	     word = strtok_r(NULL, ", \t\r\n", &rest)) {
		enum key key = 0;

		while (key < KEY_COUNT && !key_is_named(key, word))
			key++;
		if (key == KEY_COUNT)
			return keys_refuse(word, err);
		keys_add(keys, key);
	}
	return keys->count || keys_refuse(list, err);
}

bool keys_have(const struct keys *keys, enum key key)
{
	return memchr(keys->at, key, keys->count);
}

bool keys_have_frames(const struct keys *keys)
{
	for (size_t i = 0; i < keys->count; i++)
		if (key_is_of_frame(keys->at[i]))
			return true;
	return false;
}

bool keys_have_groups(const struct keys *keys)
{
	for (size_t i = 0; i < keys->count; i++)
		if (!key_is_of_frame(keys->at[i]))
			return true;
	return false;
}

void keys_add(struct keys *keys, enum key key)
{
	if (!keys_have(keys, key))
		keys->at[keys->count++] = key;
}

char *key_site_text(enum key key, const struct site *site)
{
	if (key == KEY_FUNCTION || key == KEY_MODULE)
		return mem_strdup(key == KEY_MODULE ? site->module_name : site->function);
	if (!*site->file)
		return mem_printf("%s (no %s)",
				  key == KEY_FILE ? site->module_name : site->function,
				  key_name(key));
	return key == KEY_FILE ? mem_strdup(site->file)
			       : mem_printf("%s:%" PRIu32, site->file, site->line);
}

static const char *key_or_unknown(const char *name)
{
	return *name ? name : "[unknown]";
}

static const char *key_comm(const struct segment *segment, const struct thread_row *thread)
{
	text_id name =
		thread->name ? thread->name : segment->rows.processes.at[thread->process].name;

	return key_or_unknown(segment_text(segment, name));
}

static const char *key_core_type(const struct segment *segment, const struct sample_row *sample)
{
	return sample->cpu < segment->rows.cpus.count
		       ? segment_text(segment, segment->rows.cpus.at[sample->cpu].type)
		       : "";
}

static bool key_is_in_guest(const struct sample_row *sample)
{
	return sample->mode == MODE_GUEST_KERNEL || sample->mode == MODE_GUEST_USER;
}

uint64_t key_identity(enum key key, const struct segment *segment, const struct sample_row *sample)
{
	const struct thread_row *thread = &segment->rows.threads.at[sample->thread];
	const struct process_row *process = &segment->rows.processes.at[thread->process];

	switch (key) {
	case KEY_PROCESS:
		return map_mix(process->serial, process->pid);
	case KEY_COMM:
		return site_hash(key_comm(segment, thread));
	case KEY_THREAD:
		return map_mix(thread->serial, thread->tid);
	case KEY_CPU:
		return sample->cpu;
	case KEY_VM:
		return process->vm ? map_mix(process->serial, process->pid) : 0;
	case KEY_VCPU:
		return thread->vcpu;
	case KEY_CGROUP:
		return site_hash(segment_text(segment, process->cgroup));
	case KEY_EVENT:
		return sample->event;
	case KEY_CORE_TYPE:
		return site_hash(key_core_type(segment, sample));
	case KEY_GUEST_PROCESS:
		return thread->guest_name
			       ? map_mix(map_mix(process->serial, thread->guest_pid),
					 site_hash(segment_text(segment, thread->guest_name)))
			       : key_is_in_guest(sample);
	case KEY_WAKER:
		return 0;
	default:
		return sample->wait;
	}
}

static struct key_value key_of_text(enum filter_kind kind, const char *text, struct arena *arena)
{
	text = arena_strdup(arena, text);
	return (struct key_value){ text, { .kind = kind, .value = text } };
}

static struct key_value key_of_number(enum filter_kind kind, uint32_t number, struct arena *arena)
{
	AUTO_FREE char *text = mem_printf("%" PRIu32, number);

	return key_of_text(kind, text, arena);
}

static char *key_task_text(enum filter_kind kind, const char *name, uint32_t id)
{
	if (kind == FILTER_GUEST_PROCESS || !pid_is_domain(id))
		return mem_printf("%s (%" PRIu32 ")", name, id);

	uint32_t domain = domain_of_pid(id);

	if (kind != FILTER_TID)
		return mem_printf("%s (domain %" PRIu32 ")", name, domain);
	return mem_printf("%s (domain %" PRIu32 ", vCPU %" PRIu32 ")", name, domain,
			  id - domain_tid(domain, 0));
}

static struct key_value key_of_task(enum filter_kind kind, const char *name, uint32_t id,
				    uint64_t serial, struct arena *arena)
{
	AUTO_FREE char *text = key_task_text(kind, key_or_unknown(name), id);
	struct key_value value = key_of_number(kind, id, arena);

	value.text = value.narrowing.label = arena_strdup(arena, text);
	value.narrowing.serial = serial;
	return value;
}

struct key_value key_describe(enum key key, const struct profile *profile,
			      const struct segment *segment, const struct sample_row *sample,
			      struct arena *arena)
{
	const struct thread_row *thread = &segment->rows.threads.at[sample->thread];
	const struct process_row *process = &segment->rows.processes.at[thread->process];
	const struct key_value none = { .text = "" };

	switch (key) {
	case KEY_PROCESS:
		return key_of_task(FILTER_PID, segment_text(segment, process->name), process->pid,
				   process->serial, arena);
	case KEY_COMM:
		return key_of_text(FILTER_COMM, key_comm(segment, thread), arena);
	case KEY_THREAD:
		return key_of_task(FILTER_TID, key_comm(segment, thread), thread->tid,
				   thread->serial, arena);
	case KEY_CPU:
		return sample->cpu == CPU_NONE ? none
					       : key_of_number(FILTER_CPU, sample->cpu, arena);
	case KEY_VM:
		return process->vm ? key_of_task(FILTER_VM, segment_text(segment, process->vm),
						 process->pid, process->serial, arena)
				   : none;
	case KEY_VCPU:
		return thread->vcpu ? key_of_number(FILTER_VCPU, thread->vcpu - 1, arena) : none;
	case KEY_CGROUP:
		return key_of_text(FILTER_CGROUP, segment_text(segment, process->cgroup), arena);
	case KEY_EVENT:
		return key_of_text(FILTER_NONE, query_event_name(profile, sample->event), arena);
	case KEY_CORE_TYPE:
		return key_of_text(FILTER_NONE, key_core_type(segment, sample), arena);
	case KEY_GUEST_PROCESS:
		if (!thread->guest_name)
			return key_is_in_guest(sample) ? (struct key_value){ .text = "[unknown]" }
						       : none;
		return key_of_task(FILTER_GUEST_PROCESS, segment_text(segment, thread->guest_name),
				   thread->guest_pid, process->serial, arena);
	case KEY_WAKER:
		return none;
	default:
		return key_of_text(sample->wait ? FILTER_WAIT : FILTER_NONE,
				   key_wait_name(sample->wait), arena);
	}
}
