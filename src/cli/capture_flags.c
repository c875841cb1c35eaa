// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/capture_flags.h"

#include <strings.h>

#include "base/clock.h"
#include "base/text.h"

#define OPTIONS(settings) ((struct session_options *)(settings))
#define SPACES " \t\r\n"

enum {
	DEFAULT_FREQUENCY = 999,
	DEFAULT_ALLOC_INTERVAL = 512 * KIB,
};

static bool target_choose(struct target *target, enum target_kind kind, struct error *err)
{
	if (target->kind != TARGET_DEFAULT && target->kind != kind)
		return error_usage(err, "choose one target of -p, -t, -a, --cgroup and --vm");
	target->kind = kind;
	return true;
}

/* Adds numbers that commas or white space separate. */
static bool add_ids(struct target *target, const char *flag, char *list, struct error *err)
{
	for (const char *item; (item = strsep(&list, "," SPACES));) {
		uint64_t id;

		if (!*item)
			continue;
		if (!text_parse_number(flag, item, 1, INT32_MAX, &id, err))
			return false;
		vec_push(&target->ids, (pid_t)id);
	}
	return true;
}

static bool set_pids(void *settings, const char *value, struct error *err)
{
	struct target *target = &OPTIONS(settings)->target;
	AUTO_FREE char *list = mem_strdup(value);
	char *rest = list;

	if (!value[strspn(value, "," SPACES)])
		return error_usage(err, "-p needs at least one number or name");
	/* A name may have spaces in it. One that starts like a flag is a mistake. */
	for (char *item; (item = strsep(&rest, ",\n"));) {
		item = text_trim(item);
		if (*item != '-' && item[strspn(item, "+0123456789" SPACES)])
			vec_push(&target->names, mem_strdup(item));
		else if (!add_ids(target, "-p", item, err))
			return false;
	}
	return target_choose(target, TARGET_PROCESSES, err);
}

static bool set_tids(void *settings, const char *value, struct error *err)
{
	struct target *target = &OPTIONS(settings)->target;
	AUTO_FREE char *list = mem_strdup(value);

	if (!value[strspn(value, "," SPACES)])
		return error_usage(err, "-t needs at least one number");
	return add_ids(target, "-t", list, err) && target_choose(target, TARGET_THREADS, err);
}

FLAG_SWITCH(set_descendants, struct session_options, target.with_descendants)

static bool set_all(void *settings, UNUSED const char *value, struct error *err)
{
	struct target *target = &OPTIONS(settings)->target;

	return target->cgroup || target_choose(target, TARGET_CPUS, err);
}

static bool set_cpus(void *settings, const char *value, struct error *err)
{
	struct target *target = &OPTIONS(settings)->target;

	target->chosen_cpus = true;
	if (!cpuset_parse(&target->cpus, value, err))
		return error_usage(err, "-C: %s", err->message);
	return cpuset_count(&target->cpus) || error_usage(err, "-C needs CPUs, as in 0-3,8");
}

static bool set_cgroup(void *settings, const char *value, struct error *err)
{
	/* A script's unset variable must not choose the root, which is the whole system. */
	if (!*value)
		return error_usage(err, "--cgroup needs a path; / is the root");
	if (OPTIONS(settings)->target.cgroup)
		return error_usage(err, "--cgroup takes one cgroup, which covers those below it");
	OPTIONS(settings)->target.cgroup = value;
	/* perf wants -a beside it. */
	if (OPTIONS(settings)->target.kind == TARGET_CPUS)
		OPTIONS(settings)->target.kind = TARGET_DEFAULT;
	return target_choose(&OPTIONS(settings)->target, TARGET_CGROUP, err);
}

static bool set_vm(void *settings, const char *value, struct error *err)
{
	if (OPTIONS(settings)->target.vm)
		return error_usage(err, "--vm takes one name; for several VMs, use -p or -a");
	OPTIONS(settings)->target.vm = value;
	return target_choose(&OPTIONS(settings)->target, TARGET_PROCESSES, err);
}

static bool set_duration(void *settings, const char *value, struct error *err)
{
	uint64_t *duration = &OPTIONS(settings)->duration;

	return text_parse_duration("--duration", value, duration, err) &&
	       (*duration || error_usage(err, "--duration must be above 0"));
}

static const struct flag target_table[] = {
	{ "pid", 'p', "PID|NAME,...", "running processes, and the children that they start",
	  set_pids },
	{ "descendants", 0, NULL, "with -p: also the children that they have already",
	  set_descendants },
	{ "tid", 't', "TID,...", "running threads", set_tids },
	{ "all-cpus", 'a', NULL, "the whole system", set_all },
	{ "cpu", 'C', "CPUS", "these CPUs only, as in 0-3,8", set_cpus },
	{ "cgroup", 'G', "PATH", "a cgroup, such as a container's", set_cgroup },
	{ "vm", 0, "NAME", "a KVM virtual machine or a Xen domain", set_vm },
	{ "duration", 0, "SECONDS", "stop after this long", set_duration },
};

const struct flag_set target_flags = FLAG_SET("Target", target_table);

static bool set_rate(struct capture_options *capture, uint64_t *rate, const char *flag,
		     const char *value, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(value);

	capture->chose_rate = true;
	if (rate == &capture->frequency && !strcasecmp(text_trim(copy), "max"))
		*rate = FREQUENCY_MAX;
	else if (!text_parse_number(flag, value, 1, INT64_MAX, rate, err))
		return false;
	return !capture->frequency || !capture->period ||
	       error_usage(err, "-F and -c both set the rate; choose one");
}

static bool set_frequency(void *settings, const char *value, struct error *err)
{
	struct capture_options *capture = &OPTIONS(settings)->capture;

	return set_rate(capture, &capture->frequency, "-F", value, err);
}

static bool set_period(void *settings, const char *value, struct error *err)
{
	struct capture_options *capture = &OPTIONS(settings)->capture;

	return set_rate(capture, &capture->period, "-c", value, err);
}

void capture_flags_append(const char **list, const char *events)
{
	char *joined = *list ? mem_printf("%s,%s", *list, events) : mem_strdup(events);

	free((char *)*list);
	*list = joined;
}

static bool set_events(void *settings, const char *value, UNUSED struct error *err)
{
	capture_flags_append(&OPTIONS(settings)->capture.events, value);
	return true;
}

static bool set_counted(void *settings, const char *value, struct error *err)
{
	/* That is what it means to perf. */
	if (*value && !value[strspn(value, "0123456789")])
		return error_usage(err, "--count takes events; for a period, use -c %s", value);
	capture_flags_append(&OPTIONS(settings)->capture.counted, value);
	return true;
}

/* The index of the first `length` bytes of the value among three words, or -1. */
static int choose_word(const char *flag, const char *value, size_t length,
		       const char *const words[3], struct error *err)
{
	AUTO_FREE char *copy = mem_strndup(value, length);
	const char *word = text_trim(copy);

	for (int i = 0; i < 3; i++)
		if (!strcasecmp(word, words[i]))
			return i;
	error_usage(err, "%s takes %s, %s or %s, not '%s'", flag, words[0], words[1], words[2],
		    value);
	return -1;
}

static bool set_backend(void *settings, const char *value, struct error *err)
{
	int choice = choose_word("--backend", value, strlen(value),
				 (const char *[]){ "auto", "kmod", "perf" }, err);

	OPTIONS(settings)->capture.backend = MAX(choice, 0);
	return choice >= 0;
}

static bool set_call_graph(void *settings, const char *value, struct error *err)
{
	/* perf has a size after a comma, which is not needed here. */
	int choice = choose_word("--call-graph", value, strcspn(value, ","),
				 (const char *[]){ "dwarf", "fp", "none" }, err);

	OPTIONS(settings)->capture.call_graph = MAX(choice, 0);
	return choice >= 0;
}

static bool set_calls(void *settings, const char *value, struct error *err)
{
	if (!value[strspn(value, "," SPACES)])
		return error_usage(err, "--calls needs the name of a function");
	capture_flags_append(&OPTIONS(settings)->capture.calls, value);
	return true;
}

static bool set_alloc(void *settings, const char *value, struct error *err)
{
	uint64_t *interval = &OPTIONS(settings)->capture.alloc_interval;

	*interval = DEFAULT_ALLOC_INTERVAL;
	if (value && !text_parse_size("--alloc", value, interval, err))
		return false;
	return (*interval && *interval <= GIB) ||
	       error_usage(err, "--alloc takes a size from 1 to 1G, not '%s'", value);
}

FLAG_SWITCH(set_guest_stacks, struct session_options, capture.guest_stacks)
FLAG_SWITCH(set_off_cpu, struct session_options, capture.off_cpu)
FLAG_SWITCH(set_no_args, struct session_options, capture.no_arguments)
FLAG_SWITCH(set_no_source, struct session_options, capture.no_source)
FLAG_SWITCH(set_no_runtimes, struct session_options, capture.no_runtimes)
FLAG_LIST(set_guest_symbols, struct session_options, guest_symbols)

static bool set_memory(void *settings, const char *value, struct error *err)
{
	uint64_t bytes;

	if (!text_parse_size("--memory", value, &bytes, err))
		return false;
	OPTIONS(settings)->memory = bytes;
	return bytes >= 32 * MIB || error_usage(err, "--memory must be at least 32M");
}

static const struct flag capture_table[] = {
	{ "freq", 'F', "HZ", "samples a second of CPU time (999); max is the highest",
	  set_frequency },
	{ "period", 'c', "PERIOD", "events between samples, in place of -F", set_period },
	{ "event", 'e', "EVENTS", "events to sample (cycles, or else cpu-clock)", set_events },
	{ "count", 0, "EVENTS", "events to count beside them", set_counted },
	{ "call-graph", 0, "HOW", "dwarf (the default), fp or none", set_call_graph },
	{ NULL, 'g', NULL, NULL, args_ignore },
	{ "off-cpu", 0, NULL, "also record where threads block, and for how long", set_off_cpu },
	{ "calls", 0, "FUNCTION,...", "also time each call of these functions", set_calls },
	{ "alloc", 0, "[=BYTES]", "also sample allocations, one in each BYTES (512K)", set_alloc },
	{ "guest-stacks", 0, NULL, "call chains and task names from inside guests",
	  set_guest_stacks },
	{ "backend", 0, "NAME", "auto (the default), kmod or perf", set_backend },
	{ "guest-symbols", 0, "[VM=]FILE", "a guest's kallsyms, System.map or vmlinux",
	  set_guest_symbols },
	{ "no-args", 0, NULL, "keep no command-line arguments", set_no_args },
	{ "no-source", 0, NULL, "keep no source lines in the recording", set_no_source },
	{ "no-runtimes", 0, NULL, "do not read interpreters and JIT compilers", set_no_runtimes },
	{ "memory", 0, "SIZE", "forget the oldest samples to stay within this (256M)", set_memory },
};

const struct flag_set capture_flags = FLAG_SET("Capture", capture_table);

bool capture_flags_finish(struct session_options *options, const struct args *args,
			  struct error *err)
{
	struct target *target = &options->target;
	struct buffer line = { 0 };

	if (target->vm && (target->ids.count || target->names.count))
		return error_usage(err, "choose one target of -p and --vm");
	if (target->with_descendants && !target_ops(target)->omits_children)
		return error_usage(err,
				   "--descendants goes with -p, as in: -p postgres --descendants");
	if (options->capture.alloc_interval && args->words.count > 1 &&
	    text_parse_size("", args->words.at[0], &(uint64_t){ 0 }, &(struct error){ 0 }))
		return error_usage(err, "--alloc takes its size after =, as in --alloc=%s",
				   args->words.at[0]);
	if (args->words.count)
		target->command = args->words.at;
	if (target->kind == TARGET_DEFAULT && target->chosen_cpus)
		target->kind = TARGET_CPUS;
	if (target->kind == TARGET_DEFAULT && target->command)
		target->kind = TARGET_COMMAND;
	if (!options->capture.chose_rate)
		options->capture.frequency = DEFAULT_FREQUENCY;

	/* With --no-args, it ends at the command's name. */
	size_t hidden = options->capture.no_arguments ? sub_or_zero(args->words.count, 1) : 0;

	for (size_t i = 0; i < (size_t)args->argc - hidden; i++)
		buffer_printf(&line, "%s%s", i ? " " : "", i ? args->argv[i] : "sampletop");
	options->command_line = buffer_text(&line);
	return true;
}

void capture_flags_deinit(struct session_options *options)
{
	target_deinit(&options->target);
	vec_free(&options->guest_symbols);
	free((char *)options->command_line);
	free((char *)options->capture.events);
	free((char *)options->capture.counted);
	free((char *)options->capture.calls);
}
