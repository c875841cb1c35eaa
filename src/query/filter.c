// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses filters, and matches tasks, CPUs and names against them. */
#include "query/filter.h"

#include <inttypes.h>
#include <regex.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/cpuset.h"
#include "base/expression.h"
#include "base/text.h"
#include "query/key.h"
#include "query/site.h"

/* A term's text, ready for matching. Copies of a filter share it. */
struct filter_pattern {
	unsigned holders;
	VEC(char *) names;
	VEC(uint32_t) numbers;
	struct cpuset *cpus;
	struct call_choice calls;
	char *exact; /* stands for an expression that matches only this */
	bool has_regex, is_literal;
	regex_t regex;
};

enum syntax {
	SYNTAX_NUMBERS,
	SYNTAX_CPUS,
	SYNTAX_NAMES,
	SYNTAX_REGEX,
	SYNTAX_CALLS,
};

static const struct {
	const char *flag, *word;
	enum syntax syntax;
} kinds[FILTER_KINDS] = {
	[FILTER_PID] = { "--pid", "process", SYNTAX_NUMBERS },
	[FILTER_TID] = { "--tid", "thread", SYNTAX_NUMBERS },
	[FILTER_COMM] = { "--comm", "named", SYNTAX_NAMES },
	[FILTER_CPU] = { "--cpu", "CPU", SYNTAX_CPUS },
	[FILTER_VM] = { "--vm", "VM", SYNTAX_NAMES },
	[FILTER_VCPU] = { "--vcpu", "vCPU", SYNTAX_CPUS },
	[FILTER_GUEST_PROCESS] = { "--guest-process", "guest process", SYNTAX_NAMES },
	[FILTER_CGROUP] = { "--cgroup", "cgroup", SYNTAX_NAMES },
	[FILTER_WAIT] = { "--wait", "wait", SYNTAX_NAMES },
	[FILTER_MODULE] = { "--module", "in", SYNTAX_NAMES },
	[FILTER_FILE] = { "--file", "in", SYNTAX_NAMES },
	[FILTER_HIDE_MODULE] = { "--hide-module", "hide", SYNTAX_NAMES },
	[FILTER_FUNCTION] = { "--function", "focus", SYNTAX_REGEX },
	[FILTER_HIDE] = { "--hide", "hide", SYNTAX_REGEX },
	[FILTER_IN_CALLS] = { "--in-calls", "in calls of", SYNTAX_CALLS },
	[FILTER_IN_FAST_CALLS] = { "--in-fast-calls", "in fast calls of", SYNTAX_CALLS },
};

const char *filter_flag(enum filter_kind kind)
{
	return kinds[kind].flag;
}

static void pattern_release(struct filter_pattern *pattern)
{
	if (--pattern->holders)
		return;
	vec_for_each(name, &pattern->names)
		free(*name);
	vec_free(&pattern->names);
	vec_free(&pattern->numbers);
	if (pattern->has_regex)
		regfree(&pattern->regex);
	free(pattern->cpus);
	free(pattern->calls.function);
	free(pattern->exact);
	free(pattern);
}

static bool pattern_parse_numbers(struct filter_pattern *pattern, const char *flag,
				  const char *text, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(text);
	char *rest;
	uint64_t number;

	for (char *item = strtok_r(copy, ", \t\r\n", &rest); item;
	     item = strtok_r(NULL, ", \t\r\n", &rest)) {
		if (!text_parse_number(flag, item, 0, UINT32_MAX, &number, err))
			return false;
		vec_push(&pattern->numbers, (uint32_t)number);
	}
	return pattern->numbers.count || error_usage(err, "%s needs a number", flag);
}

static bool pattern_parse_cpus(struct filter_pattern *pattern, const char *flag, const char *text,
			       struct error *err)
{
	pattern->cpus = mem_new(struct cpuset);
	if (!cpuset_parse(pattern->cpus, text, err))
		return error_usage(err, "%s: %s", flag, err->message);
	return cpuset_count(pattern->cpus) ||
	       error_usage(err, "%s needs a list such as 0-3,8", flag);
}

/* A backslash takes the next character as it is, so that a name can hold a comma. */
static bool pattern_parse_names(struct filter_pattern *pattern, const char *flag, const char *text,
				struct error *err)
{
	struct buffer item = { 0 };
	size_t kept = 0; /* the item's length without the space after it */

	for (;; text++) {
		bool quoted = *text == '\\' && text[1];

		text += quoted;
		if (!quoted && (!*text || *text == ',')) {
			if (kept)
				vec_push(&pattern->names, mem_strndup(item.at, kept));
			item.count = kept = 0;
			if (!*text)
				break;
		} else if (quoted || !strchr(" \t\r\n", *text)) {
			buffer_add(&item, text, 1);
			kept = item.count;
		} else if (item.count) {
			buffer_add(&item, text, 1);
		}
	}
	vec_free(&item);
	return pattern->names.count || error_usage(err, "%s needs a name", flag);
}

static bool pattern_parse_regex(struct filter_pattern *pattern, const char *flag, const char *text,
				struct error *err)
{
	if (!expression_check_size(flag, text, err))
		return false;

	int status = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
	char why[128];

	pattern->has_regex = !status;
	if (!status)
		return *text || error_usage(err, "%s needs a regular expression", flag);
	/* Names from Go and C++ can hold these, which no expression can. */
	pattern->is_literal = strstr(text, "(*") || strstr(text, "operator[]");
	if (pattern->is_literal)
		return true;
	regerror(status, &pattern->regex, why, sizeof(why));
	return error_usage(
		err, "%s: '%s' is no regular expression (%s); put \\ before a special character",
		flag, text, why);
}

static bool pattern_check_waits(const struct filter_pattern *pattern, struct error *err)
{
	vec_for_each(name, &pattern->names) {
		enum wait_kind wait = WAIT_UNKNOWN;

		while (wait < WAIT_COUNT && strcasecmp(*name, key_wait_name(wait)) != 0)
			wait++;
		if (wait == WAIT_COUNT)
			return error_usage(
				err, "--wait takes lock, sleep, io, poll, cpu or other, not '%s'",
				*name);
	}
	return true;
}

static bool pattern_parse(struct filter_pattern *pattern, enum filter_kind kind, const char *text,
			  struct error *err)
{
	const char *flag = kinds[kind].flag;

	switch (kinds[kind].syntax) {
	case SYNTAX_NUMBERS:
		return pattern_parse_numbers(pattern, flag, text, err);
	case SYNTAX_CPUS:
		return pattern_parse_cpus(pattern, flag, text, err);
	case SYNTAX_NAMES:
		return pattern_parse_names(pattern, flag, text, err) &&
		       (kind != FILTER_WAIT || pattern_check_waits(pattern, err));
	case SYNTAX_CALLS:
		return call_choice_parse(&pattern->calls, flag, text, err) &&
		       (kind == FILTER_IN_CALLS || pattern->calls.has_limit ||
			error_usage(err, "%s needs a limit, such as %s:p99", flag,
				    pattern->calls.function));
	default:
		return pattern->exact || pattern_parse_regex(pattern, flag, text, err);
	}
}

/* `from` is NULL for text that a user typed. */
static bool filter_push(struct filter *filter, enum filter_kind kind, const char *text,
			const struct narrowing *from, struct error *err)
{
	struct filter_pattern *pattern = mem_new(struct filter_pattern);
	const char *label = !from ? text : from->label ? from->label : from->value;

	pattern->holders = 1;
	if (from && kinds[kind].syntax == SYNTAX_REGEX)
		pattern->exact = mem_strdup(from->value);
	if (!pattern_parse(pattern, kind, text, err)) {
		pattern_release(pattern);
		return false;
	}
	if (kind == FILTER_MODULE || kind == FILTER_FILE || kind == FILTER_HIDE_MODULE)
		label = site_module_name(label);
	vec_push(&filter->terms, (struct filter_term){ kind, mem_strdup(text),
						       mem_printf("%s %s", kinds[kind].word, label),
						       from ? from->serial : 0, pattern });
	return true;
}

bool filter_add(struct filter *filter, enum filter_kind kind, const char *text, struct error *err)
{
	return filter_push(filter, kind, text, NULL, err);
}

/* The text of a flag that matches exactly this value. */
static char *filter_quote(enum filter_kind kind, const char *value)
{
	bool is_regex = kinds[kind].syntax == SYNTAX_REGEX;
	struct buffer text = { 0 };

	if (kinds[kind].syntax == SYNTAX_CALLS)
		return mem_strdup(value);
	if (is_regex)
		buffer_add(&text, "^", 1);
	for (const char *at = value; *at; at++) {
		bool at_edge = at == value || !at[1];

		if (strchr(is_regex ? "\\.[()*+?{|^$" : at_edge ? "\\, \t\r\n" : "\\,", *at))
			buffer_add(&text, "\\", 1);
		buffer_add(&text, at, 1);
	}
	if (is_regex)
		buffer_add(&text, "$", 1);
	return buffer_text(&text);
}

bool filter_narrow(struct filter *filter, const struct narrowing *narrowing)
{
	if (narrowing->kind == FILTER_NONE || !narrowing->value)
		return false;

	AUTO_FREE char *text = filter_quote(narrowing->kind, narrowing->value);

	vec_for_each(term, &filter->terms)
		if (term->kind == narrowing->kind && term->serial == narrowing->serial &&
		    !strcmp(term->text, text))
			return false;
	return filter_push(filter, narrowing->kind, text, narrowing, &(struct error){ 0 });
}

bool filter_pop(struct filter *filter)
{
	if (!filter->terms.count)
		return false;

	struct filter_term *term = &filter->terms.at[--filter->terms.count];

	free(term->text);
	free(term->label);
	pattern_release(term->pattern);
	return true;
}

void filter_deinit(struct filter *filter)
{
	while (filter_pop(filter))
		;
	vec_free(&filter->terms);
}

static struct filter_term term_copy(const struct filter_term *term)
{
	term->pattern->holders++;
	return (struct filter_term){ term->kind, mem_strdup(term->text), mem_strdup(term->label),
				     term->serial, term->pattern };
}

void filter_copy(struct filter *copy, const struct filter *filter)
{
	*copy = *filter;
	memset(&copy->terms, 0, sizeof(copy->terms));
	vec_for_each(term, &filter->terms)
		vec_push(&copy->terms, term_copy(term));
}

struct filter filter_only_hiding(const struct filter *filter)
{
	struct filter copy = { .no_inline = filter->no_inline,
			       .frames = filter->frames,
			       .fold_libraries = filter->fold_libraries };

	vec_for_each(term, &filter->terms)
		if (term->kind == FILTER_HIDE || term->kind == FILTER_HIDE_MODULE)
			vec_push(&copy.terms, term_copy(term));
	return copy;
}

const struct call_choice *filter_term_calls(const struct filter_term *term)
{
	return kinds[term->kind].syntax == SYNTAX_CALLS ? &term->pattern->calls : NULL;
}

const struct filter_term *filter_calls_term(const struct filter *filter)
{
	for (size_t i = filter->terms.count; i--;)
		if (filter_term_calls(&filter->terms.at[i]))
			return &filter->terms.at[i];
	return NULL;
}

struct filter filter_of_fast_calls(const struct filter *filter)
{
	struct filter copy;

	filter_copy(&copy, filter);
	for (size_t i = copy.terms.count; i--;) {
		struct filter_term *term = &copy.terms.at[i];

		if (term->kind != FILTER_IN_CALLS || !term->pattern->calls.has_limit)
			continue;
		term->kind = FILTER_IN_FAST_CALLS;
		free(term->label);
		term->label = mem_printf("%s %s", kinds[term->kind].word, term->text);
		break;
	}
	return copy;
}

bool filter_has(const struct filter *filter, enum filter_kind kind)
{
	vec_for_each(term, &filter->terms)
		if (term->kind == kind)
			return true;
	return false;
}

bool filter_picks_stacks(const struct filter *filter)
{
	return filter_has(filter, FILTER_FUNCTION) || filter_has(filter, FILTER_MODULE) ||
	       filter_has(filter, FILTER_FILE);
}

bool filter_picks_samples(const struct filter *filter)
{
	return filter_picks_stacks(filter) || filter_calls_term(filter) ||
	       filter_has(filter, FILTER_GUEST_PROCESS);
}

bool filter_picks_tasks(const struct filter *filter)
{
	vec_for_each(term, &filter->terms)
		if (term->kind <= FILTER_CGROUP && term->kind != FILTER_CPU)
			return true;
	return false;
}

static bool cgroup_is_within(const char *cgroup, const char *top)
{
	if (text_starts_with(top, "/sys/fs/cgroup"))
		top += strlen("/sys/fs/cgroup");
	top += strspn(top, "/");
	cgroup += strspn(cgroup, "/");

	size_t length = strlen(top);

	while (length && top[length - 1] == '/')
		length--;
	return !length ||
	       (!strncmp(cgroup, top, length) && (!cgroup[length] || cgroup[length] == '/'));
}

static bool name_matches(enum filter_kind kind, const char *text, const char *name)
{
	switch (kind) {
	case FILTER_MODULE:
	case FILTER_HIDE_MODULE:
		return site_module_is_named(text, name);
	case FILTER_FILE:
		return !strcmp(text, name) ||
		       (text_ends_with(text, name) && text[strlen(text) - strlen(name) - 1] == '/');
	case FILTER_CGROUP:
		return cgroup_is_within(text, name);
	default:
		return !strcasecmp(text, name);
	}
}

bool filter_term_matches(const struct filter_term *term, const char *text)
{
	const struct filter_pattern *pattern = term->pattern;

	if (pattern->exact)
		return !strcmp(text, pattern->exact);
	if (pattern->is_literal)
		return strstr(text, term->text);
	/* A name pasted from a report matches itself, whatever special characters it has. */
	if (pattern->has_regex)
		return !strcmp(text, term->text) || !regexec(&pattern->regex, text, 0, NULL, 0);
	vec_for_each(name, &pattern->names)
		if (name_matches(term->kind, text, *name))
			return true;
	return false;
}

static bool term_has_number(const struct filter_term *term, uint32_t number)
{
	vec_for_each(wanted, &term->pattern->numbers)
		if (*wanted == number)
			return true;
	return false;
}

static bool term_has_name_or_pid(const struct filter_term *term, const struct segment *segment,
				 text_id name, uint32_t pid)
{
	char number[16];

	snprintf(number, sizeof(number), "%" PRIu32, pid);
	return name && (filter_term_matches(term, number) ||
			filter_term_matches(term, segment_text(segment, name)));
}

/* `thread` is NULL where the question is about the whole process. */
static bool term_takes_task(const struct filter_term *term, const struct segment *segment,
			    const struct process_row *process, const struct thread_row *thread)
{
	bool same_process = !term->serial || term->serial == process->serial;

	switch (term->kind) {
	case FILTER_PID:
		return same_process && term_has_number(term, process->pid);
	case FILTER_VM:
		return same_process &&
		       term_has_name_or_pid(term, segment, process->vm, process->pid);
	case FILTER_GUEST_PROCESS:
		return same_process &&
		       (thread ? term_has_name_or_pid(term, segment, thread->guest_name,
						      thread->guest_pid)
			       : process->vm != 0);
	case FILTER_CGROUP:
		return filter_term_matches(term, segment_text(segment, process->cgroup));
	case FILTER_COMM:
		return filter_term_matches(term, segment_text(segment, process->name)) ||
		       (thread && filter_term_matches(term, segment_text(segment, thread->name)));
	case FILTER_TID:
		return !thread || (term_has_number(term, thread->tid) &&
				   (!term->serial || term->serial == thread->serial));
	case FILTER_VCPU:
		return !thread ||
		       (thread->vcpu && cpuset_has(term->pattern->cpus, thread->vcpu - 1));
	default:
		return true;
	}
}

static bool filter_takes_task(const struct filter *filter, const struct segment *segment,
			      uint32_t process, const struct thread_row *thread)
{
	vec_for_each(term, &filter->terms)
		if (!term_takes_task(term, segment, &segment->rows.processes.at[process], thread))
			return false;
	return true;
}

bool filter_takes_thread(const struct filter *filter, const struct segment *segment,
			 uint32_t thread)
{
	const struct thread_row *row = &segment->rows.threads.at[thread];

	return filter_takes_task(filter, segment, row->process, row);
}

bool filter_takes_process(const struct filter *filter, const struct segment *segment,
			  uint32_t process)
{
	return filter_takes_task(filter, segment, process, NULL);
}

bool filter_takes_cpu(const struct filter *filter, uint32_t cpu)
{
	vec_for_each(term, &filter->terms)
		if (term->kind == FILTER_CPU && !cpuset_has(term->pattern->cpus, cpu))
			return false;
	return true;
}

const char *filter_frames_name(enum frames frames)
{
	static const char *const names[] = { [FRAMES_DEFAULT] = "all",
					     [FRAMES_MIXED] = "mixed",
					     [FRAMES_NATIVE] = "native",
					     [FRAMES_RUNTIME] = "runtime",
					     [FRAMES_ALL] = "all" };

	return names[frames];
}
