// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/pyroscope.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"
#include "query/views/container.h"
#include "report/pprof_encoder.h"

/* The server's default limits, less what it adds itself or what one more sample may bring. */
enum {
	GIVEN_LABELS_MAX = 16, /* of 30 */
	LABEL_NAME_MAX = 1024,
	LABEL_VALUE_MAX = 2048,
	SAMPLES_MAX = 16000,
	FRAMES_MAX = 1000,
	SIZE_ENOUGH = MIB, /* a profile above the burst limit of 2 MiB is never taken */
};

/* A tenant may have 5,000 series, which all its machines share. */
#define SERIES_MAX 50

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define SYNTAX "{},"

struct series {
	char *text;
	uint64_t weight;
	VEC(uint32_t) groups;
};

struct exporter {
	const struct profile *profile;
	const struct pyroscope_labels *labels;
	void (*take)(void *context, struct upload *upload);
	void *context;

	const struct tree *tree;
	char *type;
	struct upload *upload; /* the one being written, or NULL */
	FILE *body;
	struct pprof_encoder pprof;
};

void upload_destroy(struct upload *upload)
{
	free(upload->series);
	free(upload->body);
	free(upload);
}

void pyroscope_labels_deinit(struct pyroscope_labels *labels)
{
	vec_for_each(label, &labels->given)
		free(*label);
	vec_free(&labels->given);
}

static const char *labels_find(const struct pyroscope_labels *labels, const char *key)
{
	vec_for_each(label, &labels->given)
		if (text_starts_with(*label, key) && (*label)[strlen(key)] == '=')
			return *label + strlen(key) + 1;
	return NULL;
}

bool pyroscope_labels_add(struct pyroscope_labels *labels, const char *text, struct error *err)
{
	AUTO_FREE char *copy = text_printable(text), *plain = mem_strdup(text);
	char *value = plain, *key = text_trim(strsep(&value, "="));

	if (!value || !*key || !*(value = text_trim(value)))
		return error_usage(err, "--label takes KEY=VALUE, not '%s'", copy);
	if (key[strspn(key, NAME_CHARACTERS)] || isdigit((unsigned char)*key) ||
	    text_starts_with(key, "__"))
		return error_usage(
			err,
			"--label %s: a key has letters, digits and _, and starts with neither a digit nor __",
			copy);

	AUTO_FREE char *shown = text_printable(value);

	if (strpbrk(value, SYNTAX))
		return error_usage(
			err,
			"--label %s: a value cannot hold a comma or a brace; give --label once for each",
			copy);
	if (strlen(key) > LABEL_NAME_MAX || strlen(shown) > LABEL_VALUE_MAX)
		return error_usage(err, "--label: a key may have %d bytes, and a value %d",
				   LABEL_NAME_MAX, LABEL_VALUE_MAX);
	if (!strcmp(key, key_name(KEY_WAIT)))
		return error_usage(err, "--label %s: that key is taken by the kinds of wait", copy);
	if (labels_find(labels, key))
		return error_usage(err, "--label %s is given twice", key);
	if (labels->given.count == GIVEN_LABELS_MAX)
		return error_usage(err, "--label may be given %d times at most", GIVEN_LABELS_MAX);
	vec_push(&labels->given, mem_printf("%s=%s", key, shown));
	return true;
}

static char *replace_all_but(char *text, const char *allowed)
{
	for (char *at = text; *(at += strspn(at, allowed));)
		*at = '_';
	return text;
}

/* Adds one of our own labels, unless it is empty or the user gave that key. */
static void series_add_label(struct buffer *series, const struct pyroscope_labels *labels,
			     const char *key, const char *value)
{
	/* A byte is shown as four at most. */
	AUTO_FREE char *start = mem_strndup(value, LABEL_VALUE_MAX / 4);
	AUTO_FREE char *shown = text_printable(start);

	if (!*text_trim(start) || labels_find(labels, key))
		return;
	for (char *at = shown; (at = strpbrk(at, SYNTAX));)
		*at = '_';
	buffer_printf(series, "%s=%s,", key, shown);
}

static char *series_text(const struct exporter *self, const char *service, const char *cgroup,
			 const char *vm)
{
	const char *given = labels_find(self->labels, "service_name");
	AUTO_FREE char *name = mem_strndup(given ? given : service, LABEL_VALUE_MAX / 4);
	struct buffer series = { 0 };

	buffer_printf(&series, "%s{", replace_all_but(name, NAME_CHARACTERS ".-"));
	series_add_label(&series, self->labels, "service_name", service);
	series_add_label(&series, self->labels, "host",
			 query_run_text(self->profile, query_run(self->profile).host));
	series_add_label(&series, self->labels, *vm ? "vm" : "cgroup", *vm ? vm : cgroup);
	vec_for_each(label, &self->labels->given)
		buffer_printf(&series, "%s,", *label);
	series.at[series.count - 1] = '}';
	return buffer_text(&series);
}

/* "nginx (412)" without its number. */
static char *task_name(const char *text)
{
	const char *number = strrchr(text, '(');

	return number ? mem_strndup(text, (size_t)(number - text) - 1) : mem_strdup(text);
}

/* The service of a process that is in no unit or container of its own. */
static char *process_service(const char *process)
{
	char *name = task_name(process);

	/* As in kworker/3:1. A process that has no name goes by a colon and its pid. */
	name[strcspn(name, "/:")] = '\0';
	if (*text_trim(name))
		return name;
	free(name);
	return mem_strdup("unknown");
}

static const char *group_value(const struct tree_group *group, enum key key)
{
	return group->values[key - KEY_PROCESS].text;
}

static char *group_series(const struct exporter *self, const struct tree_group *group)
{
	AUTO_FREE char *cgroup = mem_strdup(group_value(group, KEY_CGROUP));
	AUTO_FREE char *vm = task_name(group_value(group, KEY_VM));
	AUTO_FREE char *container = container_name(cgroup), *service = NULL;
	char *slash = strrchr(cgroup, '/'), *unit = slash ? slash + 1 : cgroup;
	bool is_service = text_ends_with(unit, ".service");
	/* A launched command is in the profiler's cgroup, which says nothing about it. */
	bool is_placed = !(query_run(self->profile).flags & RUN_LAUNCHED);

	if (is_placed && container)
		service = mem_strdup(container);
	else if (is_placed && is_service && strcspn(unit, "@."))
		service = mem_strndup(unit,
				      MIN(strcspn(unit, "@"), strlen(unit) - strlen(".service")));
	else
		service = process_service(group_value(group, KEY_PROCESS));
	/* Scopes and instances of units are named by pids or serial numbers, so take their slice.
	 */
	if (!container && slash &&
	    (text_ends_with(unit, ".scope") || (is_service && strchr(unit, '@'))))
		slash[slash == cgroup] = '\0';
	return series_text(self, service, cgroup, vm);
}

static void exporter_end_upload(struct exporter *self)
{
	if (!self->upload)
		return;
	pprof_end(&self->pprof);
	fclose(self->body);
	self->take(self->context, self->upload);
	self->upload = NULL;
}

static void exporter_begin_upload(struct exporter *self, const struct series *series, unsigned part)
{
	struct window window = self->tree->windows[SIDE_NOW];
	/* The server takes profiles of one series and one millisecond for copies of each other. */
	uint64_t began = query_run(self->profile).began + part * MSEC;
	struct upload *upload = self->upload = mem_new(struct upload);

	*upload = (struct upload){ mem_strdup(series->text), .from = began + window.from,
				   .to = began + window.to };
	self->body = open_memstream(&upload->body, &upload->size);
	if (!self->body)
		error_exit("out of memory");
	pprof_begin(&self->pprof, self->body);
	self->pprof.most_frames = FRAMES_MAX;
	pprof_add_type(&self->pprof, self->type, pprof_unit(self->tree->type), false);
	pprof_describe(&self->pprof, self->tree, self->type, began);
}

static void exporter_send_series(struct exporter *self, const struct series *series)
{
	const struct keys labels = { self->tree->type->ranking == RANK_BY_WAITER, { KEY_WAIT } };
	const struct tree *tree = self->tree;
	unsigned parts = 0;

	vec_for_each(group, &series->groups) {
		uint32_t node = tree->groups.at[*group].node;

		while ((node = tree_next(tree, node, true)) && tree->nodes.at[node].depth > 1) {
			uint64_t weight = tree->nodes.at[node].self[SIDE_NOW].weight;

			if (!weight)
				continue;
			if (!self->upload)
				exporter_begin_upload(self, series, parts++);
			pprof_add_sample(&self->pprof, tree, node, &weight, 1, &labels);
			if (self->pprof.samples == SAMPLES_MAX || self->pprof.size >= SIZE_ENOUGH)
				exporter_end_upload(self);
		}
	}
	exporter_end_upload(self);
}

static int series_compare_weights(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->text, b->text);
}

static void exporter_send_tree(struct exporter *self)
{
	const struct tree *tree = self->tree;
	CLEANUP(map_deinit) struct map places = { 0 };
	VEC(struct series) all = { 0 };

	for (uint32_t group = 1; group < tree->groups.count; group++) {
		if (tree->type->is_level && tree->groups.at[group].has_ended)
			continue;

		AUTO_FREE char *text = group_series(self, &tree->groups.at[group]);

		if (!map_get(&places, site_hash(text))) {
			vec_push(&all, (struct series){ .text = mem_strdup(text) });
			map_put(&places, site_hash(text), all.count);
		}

		struct series *series = &all.at[map_get(&places, site_hash(text)) - 1];

		series->weight +=
			tree->nodes.at[tree->groups.at[group].node].total[SIDE_NOW].weight;
		vec_push(&series->groups, group);
	}
	vec_sort(&all, series_compare_weights);

	struct series rest = { .text = series_text(self, "other", "", "") };

	vec_for_each(series, &all) {
		if (series < all.at + SERIES_MAX)
			exporter_send_series(self, series);
		else
			vec_for_each(group, &series->groups)
				vec_push(&rest.groups, *group);
		free(series->text);
		vec_free(&series->groups);
	}
	exporter_send_series(self, &rest);
	free(rest.text);
	vec_free(&rest.groups);
	vec_free(&all);
}

void pyroscope_export(const struct profile *profile, struct window window,
		      const struct pyroscope_labels *labels,
		      void (*take)(void *context, struct upload *upload), void *context)
{
	struct exporter self = {
		.profile = profile, .labels = labels, .take = take, .context = context
	};
	struct filter filter = { .from = window.from, .to = window.to, .frames = FRAMES_MIXED };
	struct query query = {
		.profile = profile,
		.filter = &filter,
		.by = { 6, { KEY_FUNCTION, KEY_LINE, KEY_PROCESS, KEY_CGROUP, KEY_VM, KEY_WAIT } }
	};
	uint64_t events = query_sampled_events(profile);

	for (uint32_t event = 0; event < EVENTS_MAX; event++) {
		filter.event = event + 1;

		struct tree *tree = events >> event & 1 ? tree_build(&query, 0) : NULL;

		if (!tree)
			continue;

		AUTO_FREE char *type = mem_strdup(pprof_type_name(tree));

		self.tree = tree;
		self.type = replace_all_but(type, NAME_CHARACTERS);
		exporter_send_tree(&self);
		tree_destroy(tree);
	}
}
