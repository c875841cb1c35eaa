// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/events/event.h"

#include <errno.h>

#include "base/text.h"
#include "capture/events/lookup.h"
#include "capture/events/names.h"
#include "capture/events/topdown.h"

#define SPACE " \t\r\n"
#define SEPARATORS "," SPACE
#define MODIFIERS "ukhUKpPGHIDeSW"

enum {
	EVENT_NAME_MAX = 256
};

/* One event as it was written: NAME[:MODIFIERS] or NAME/TERMS/[MODIFIERS]. */
struct event_word {
	char *name, *terms, *modifiers;
	struct event_meanings meanings;
};

/* A lone event, or a group in braces. */
struct event_item {
	VEC(struct event_word) words;
	char *modifiers; /* after the closing brace */
	bool braced;
};

static void event_spec_deinit(struct event_spec *event)
{
	free(event->name);
	free(event->typed);
	free(event->unit);
	free(event->scale);
}

static void event_item_deinit(struct event_item *item)
{
	vec_for_each(word, &item->words) {
		free(word->name);
		free(word->terms);
		free(word->modifiers);
		vec_for_each(meaning, &word->meanings)
			event_spec_deinit(&meaning->event);
		vec_free(&word->meanings);
	}
	vec_free(&item->words);
	free(item->modifiers);
}

static void event_group_deinit(struct event_group *group)
{
	vec_for_each(member, &group->members)
		event_spec_deinit(member);
	vec_free(&group->members);
	vec_for_each(metric, &group->metrics)
		free(metric->formula);
	vec_free(&group->metrics);
}

void event_list_deinit(struct event_list *list)
{
	vec_for_each(group, &list->groups)
		event_group_deinit(group);
	vec_free(&list->groups);
}

static char *event_take_until(const char **at, const char *stops)
{
	size_t length = strcspn(*at, stops);

	*at += length;
	return mem_strndup(*at - length, length);
}

static bool event_take_modifiers(const char **at, char **modifiers, struct error *err)
{
	*at += **at == ':';
	*modifiers = event_take_until(at, SEPARATORS "{}");

	char unknown = (*modifiers)[strspn(*modifiers, MODIFIERS)];

	return !unknown ||
	       error_usage(err, "unknown modifier in ':%s'; u is user mode, k the kernel",
			   *modifiers);
}

/* A colon also separates a tracepoint's system from its name, and a model's event from its mask. */
static bool event_split_modifiers(struct event_word *word, struct error *err)
{
	char *colon = strrchr(word->name, ':');
	const char *tail = colon ? colon + 1 : "";
	struct perf_event_attr ignored;

	if (colon)
		*colon = '\0';
	if (!tail[strspn(tail, MODIFIERS)] || event_name_generic(word->name, &ignored))
		return event_take_modifiers(&tail, &word->modifiers, err);
	if (colon)
		*colon = ':';
	word->modifiers = mem_strdup("");
	return true;
}

static bool event_take_word(const char **at, struct event_word *word, struct error *err)
{
	word->name = event_take_until(at, SEPARATORS "{}/");
	if (strlen(word->name) > EVENT_NAME_MAX)
		return error_usage(err, "the event name '%.20s...' is longer than %d characters",
				   word->name, EVENT_NAME_MAX);
	if (**at != '/')
		return event_split_modifiers(word, err);
	++*at;
	word->terms = event_take_until(at, "/");
	if (**at != '/')
		return error_usage(err, "'%s/%s' lacks the '/' that ends its terms", word->name,
				   word->terms);
	++*at;
	return event_take_modifiers(at, &word->modifiers, err);
}

static bool event_take_item(const char **at, const char *text, struct event_item *item,
			    struct error *err)
{
	if (**at == '}')
		return error_usage(err, "unbalanced braces in '%s': a '}' closes no group", text);
	if (**at != '{')
		return event_take_word(at, vec_extend(&item->words, 1), err);
	item->braced = true;
	for (++*at; *(*at += strspn(*at, SEPARATORS)) != '}';) {
		if (!**at)
			return error_usage(err, "unbalanced braces in '%s': a '{' is not closed",
					   text);
		if (**at == '{')
			return error_usage(err, "unbalanced braces in '%s': groups cannot nest",
					   text);
		if (!event_take_word(at, vec_extend(&item->words, 1), err))
			return false;
	}
	++*at;
	if (!item->words.count)
		return error_usage(err, "'%s' has an empty group; write it like {a,b}", text);
	return event_take_modifiers(at, &item->modifiers, err);
}

static void event_apply_modifiers(struct event_spec *event, const char *modifiers, bool is_leader)
{
	struct perf_event_attr *attr = &event->attr;
	unsigned precision = 0;

	event->chose_modes = strpbrk(modifiers, "ukhUK");
	attr->exclude_user = event->chose_modes && !strpbrk(modifiers, "uU");
	attr->exclude_kernel = event->chose_modes && !strpbrk(modifiers, "kK");
	attr->exclude_hv = event->chose_modes && !strchr(modifiers, 'h');
	attr->exclude_host = strchr(modifiers, 'G') && !strchr(modifiers, 'H');
	attr->exclude_guest = strchr(modifiers, 'H') && !strchr(modifiers, 'G');
	attr->exclude_idle = !!strchr(modifiers, 'I');
	attr->pinned = is_leader && strchr(modifiers, 'D');
	attr->exclusive = is_leader && strchr(modifiers, 'e');
	event->most_precise = strchr(modifiers, 'P');
	for (const char *letter = modifiers; *letter; letter++)
		precision += *letter == 'p';
	attr->precise_ip = event->most_precise ? 3 : MIN(precision, 3);
}

/* `base` is the event's name or its PMU's. */
static char *event_spell(const char *base, const char *terms, const char *modifiers)
{
	if (terms)
		return mem_printf("%s/%s/%s", base, terms, modifiers);
	return mem_printf("%s%s%s", base, *modifiers ? ":" : "", modifiers);
}

char *event_name_without_pmu(const char *name)
{
	const char *open = strchr(name, '/'), *close = strrchr(name, '/');

	if (open == close)
		return mem_strdup(name);

	size_t length = strcspn(open + 1, ",=/");
	const char *after = open + 1 + length;
	AUTO_FREE char *base = mem_strndup(open + 1, length);
	AUTO_FREE char *terms =
		*after == ',' ? mem_strndup(after + 1, (size_t)(close - after - 1)) : NULL;

	return *after == '=' ? mem_printf("cpu%s", open) : event_spell(base, terms, close + 1);
}

/* `copied_for` is the PMU that must show in the name, because other PMUs get the group too. */
static void event_group_add(struct event_group *group, const struct event_item *item,
			    const struct event_word *word, const struct event_meaning *meaning,
			    const struct pmu *copied_for)
{
	AUTO_FREE char *modifiers =
		mem_printf("%s%s", word->modifiers, item->modifiers ? item->modifiers : "");
	struct event_spec *event = vec_extend(&group->members, 1);
	const struct event_spec *from = &meaning->event;

	if (meaning->shows_pmu)
		copied_for = meaning->pmu;

	bool on_pmu =
		copied_for && word->terms && !from->typed && pmu_matches(copied_for, word->name);

	event->attr = from->attr;
	event->unit = from->unit ? mem_strdup(from->unit) : NULL;
	event->scale = from->scale ? mem_strdup(from->scale) : NULL;
	event_apply_modifiers(event, modifiers, group->members.count == 1);
	if (!from->typed)
		event->typed = event_spell(word->name, word->terms, modifiers);
	else
		event->typed = event_spell(from->typed, NULL, word->terms ? "" : modifiers);
	if (copied_for)
		event->name = event_spell(copied_for->name,
					  on_pmu	? word->terms
					  : from->typed ? from->typed
							: word->name,
					  modifiers);
	else
		event->name = mem_strdup(event->typed);
	event->takes_letters =
		strchr(event->name, '/') || (*modifiers && !(from->typed && word->terms));
	if (meaning->pmu) {
		cpuset_intersect(&group->cpus, &meaning->pmu->cpus);
		group->uncore |= meaning->pmu->kind == PMU_UNCORE;
	}
}

static struct event_group *event_list_add(struct event_list *list)
{
	struct event_group *group = vec_extend(&list->groups, 1);

	memset(&group->cpus, 0xff, sizeof(group->cpus));
	return group;
}

/* How many of the item's events can be in a group on this PMU, and how many are bound to it. */
static size_t event_item_count_on(const struct event_item *item, const struct pmu *pmu,
				  size_t *bound)
{
	size_t fitting = 0;

	*bound = 0;
	vec_for_each(word, &item->words) {
		bool fits = false;

		vec_for_each(meaning, &word->meanings) {
			fits |= !meaning->pmu || meaning->pmu == pmu;
			*bound += meaning->pmu == pmu;
		}
		fitting += fits;
	}
	return fitting;
}

static void event_list_add_on(struct event_list *list, const struct event_item *item,
			      const struct pmu *pmu, size_t copy, size_t copies)
{
	struct event_group *group = NULL;

	vec_for_each(word, &item->words) {
		vec_for_each(meaning, &word->meanings) {
			if (meaning->pmu && meaning->pmu != pmu)
				continue;
			if (!group || !item->braced) /* a wildcard's matches are separate groups */
				group = event_list_add(list);
			group->is_copy = copy;
			event_group_add(group, item, word, meaning, copies > 1 ? pmu : NULL);
		}
	}
}

/* One group for each core type that has the events. */
static bool event_list_add_topdown(struct event_list *list, const struct event_machine *machine,
				   const struct event_item *item, struct error *err)
{
	size_t first = list->groups.count;

	if (item->words.count > 1 || item->words.at->terms)
		return error_usage(err, TOPDOWN_NAME " is a group of its own, and takes no terms");
	vec_for_each(pmu, &machine->pmus.pmus) {
		CLEANUP(event_group_deinit) struct event_group found = { 0 };

		if (pmu->kind == PMU_CORE && !topdown_describe(machine->sysfs, pmu, &found, err))
			return false;
		if (!found.members.count)
			continue;

		struct event_group *group = event_list_add(list);

		group->is_copy = list->groups.count > first + 1;
		vec_for_each(member, &found.members)
			event_group_add(group, item, item->words.at,
					&(struct event_meaning){ .event = *member, .pmu = pmu },
					machine->pmus.core_count > 1 ? pmu : NULL);
		group->metrics = found.metrics;
		memset(&found.metrics, 0, sizeof(found.metrics));
	}
	return list->groups.count > first ||
	       error_set(err, "this machine has no top-down events: they need the PMU of an Intel "
			      "Ice Lake, an AMD Zen 4, a Neoverse V1 or N2, or a later core");
}

static bool event_list_add_item(struct event_list *list, const struct event_machine *machine,
				const struct event_item *item, struct error *err)
{
	VEC(const struct pmu *) pmus = { 0 };
	size_t bound;

	vec_for_each(word, &item->words)
		if (!strcasecmp(word->name, TOPDOWN_NAME))
			return event_list_add_topdown(list, machine, item, err);
	vec_for_each(word, &item->words)
		if (!event_lookup(machine, word->name, word->terms, &word->meanings, err))
			return false;
	vec_for_each(pmu, &machine->pmus.pmus)
		if (event_item_count_on(item, pmu, &bound) == item->words.count && bound)
			vec_push(&pmus, pmu);
	if (!pmus.count && event_item_count_on(item, NULL, &bound) < item->words.count)
		return error_usage(
			err,
			"the group led by '%s' mixes events of different PMUs; give each PMU a group of its own",
			item->words.at[0].name);
	if (!pmus.count)
		vec_push(&pmus, NULL);
	for (size_t i = 0; i < pmus.count; i++)
		event_list_add_on(list, item, pmus.at[i], i, pmus.count);
	vec_free(&pmus);
	return true;
}

bool event_list_parse(struct event_list *list, const char *text, const char *sysfs,
		      struct error *err)
{
	struct event_machine machine = { .sysfs = sysfs };
	bool parsed = text[strspn(text, SEPARATORS)] ||
		      error_usage(err, "the list of events is empty; 'sampletop list' shows some");

	pmu_list_read(&machine.pmus, sysfs);
	for (const char *at = text; parsed && *(at += strspn(at, SEPARATORS));) {
		struct event_item item = { 0 };

		parsed = event_take_item(&at, text, &item, err) &&
			 event_list_add_item(list, &machine, &item, err);
		event_item_deinit(&item);
	}
	pmu_list_deinit(&machine.pmus);
	return parsed;
}

bool event_refuses_guests(const struct perf_event_attr *attr, int number)
{
	return (number == EOPNOTSUPP || number == EBUSY) && !attr->exclude_guest &&
	       !attr->exclude_host;
}

const char *event_refusal(const struct event_spec *event, int number)
{
	switch (number) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return event_is_hardware(event)
			       ? "this machine has no such counter (a virtual machine often has no PMU)"
			       : "this kernel does not have it";
	case EACCES:
	case EPERM:
		return "permission denied; run with sudo, or see 'sampletop doctor'";
	case EOPNOTSUPP:
		return "its PMU cannot use it this way; try without :p, or leave out guests with :H";
	case EINVAL:
		if (strcasestr(event->name, "topdown-"))
			return "it opens only in a group that slots leads; try -e " TOPDOWN_NAME;
		return "the kernel refused its terms or modifiers";
	case EBUSY:
		return "something else has sole use of its PMU; if that is a VM, leave out guests with :H";
	case EMFILE:
	case ENFILE:
		return "too few file descriptors; raise the hard limit (ulimit -Hn)";
	default:
		return strerror(number);
	}
}
