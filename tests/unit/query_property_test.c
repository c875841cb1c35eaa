// SPDX-License-Identifier: GPL-2.0-or-later
/* Queries against a plain count of the same samples, and reports of any profile at all. */
#include <jansson.h>

#include "base/clock.h"
#include "query/views/summary.h"
#include "query/tree/tables.h"
#include "sketch.h"
#include "synthetic.h"
#include "unit.h"

enum {
	STACKS = 60,
	LETTERS = 6,
	PARTS = 5
};

/* Each function is one letter. */
struct model {
	char stacks[STACKS][32];
	VEC(struct sample_row) samples; /* `stack` is an index into the above */
};

static void model_grow(struct model *model, struct sketch *sketch, uint64_t *seed, unsigned count)
{
	uint32_t ids[STACKS];

	for (size_t i = 0; i < STACKS; i++)
		ids[i] = sketch_stack(sketch, model->stacks[i]);
	while (count--) {
		uint64_t random = unit_random(seed);
		struct sample_row sample = { .time = sketch->time + random % 3000,
					     .weight = 1 + (random >> 12) % 999,
					     .stack = (random >> 24) % STACKS,
					     .thread = 1 + (random >> 32) % 4,
					     .cpu = random >> 40 & 1,
					     .event = random >> 41 & 1 };

		sample.wait = sample.event == SKETCH_OFF_CPU ? WAIT_IO : WAIT_NONE;
		sample.time += sample.weight;
		vec_push(&model->samples, sample);
		sample.stack = ids[sample.stack];
		builder_add(&sketch->builder, TABLE_SAMPLE, &sample);
		sketch->time += 1000;
	}
	sketch->time += 4000;
	sketch_flush(sketch);
}

/* Bits of `picks` ask for process 10, CPU 1 and the function c. */
static uint64_t model_weight(const struct model *model, const struct sample_row *sample,
			     const struct filter *filter, unsigned picks)
{
	if (sample->event + 1U != filter->event || (picks & 1 && sample->thread % 2 == 0) ||
	    (picks & 2 && !sample->cpu) ||
	    (picks & 4 && !strchr(model->stacks[sample->stack], 'c')))
		return 0;
	if (sample->wait)
		return filter_overlap(filter, sample->time, sample->weight);
	return filter_takes_time(filter, sample->time) ? sample->weight : 0;
}

static void model_check_label(const struct model *model, const struct tree *tree,
			      const struct filter *filter, unsigned picks,
			      const struct tree_label *label)
{
	struct amount self = { 0 }, total = { 0 };
	uint64_t trend = 0;

	vec_for_each(sample, &model->samples) {
		const char *stack = model->stacks[sample->stack];
		uint64_t weight = model_weight(model, sample, filter, picks);

		if (!weight || !strchr(stack, *label->name))
			continue;
		total = (struct amount){ .samples = total.samples + 1,
					 .weight = total.weight + weight };
		if (stack[strlen(stack) - 1] == *label->name)
			self = (struct amount){ .samples = self.samples + 1,
						.weight = self.weight + weight };
	}
	ck_assert_uint_eq(label->self[SIDE_NOW].samples, self.samples);
	ck_assert_uint_eq(label->self[SIDE_NOW].weight, self.weight);
	ck_assert_uint_eq(label->total[SIDE_NOW].samples, total.samples);
	ck_assert_uint_eq(label->total[SIDE_NOW].weight, total.weight);
	for (size_t step = 0; step < TREND_STEPS; step++)
		trend += label->trend[step];
	ck_assert_uint_eq(trend, tree->extras.trends ? self.weight : 0);
}

static void model_check_strip(const struct model *model, const struct query *query, unsigned picks)
{
	uint64_t width = query->profile->end / PARTS + 1, got[PARTS];

	ck_assert(activity_build(query, (struct window){ 0, width * PARTS }, got, PARTS));
	for (size_t part = 0; part < PARTS; part++) {
		struct filter window = { .from = part * width,
					 .to = (part + 1) * width,
					 .event = query->filter->event };
		uint64_t wanted = 0;

		vec_for_each(sample, &model->samples)
			wanted += model_weight(model, sample, &window, picks);
		ck_assert_uint_eq(got[part], wanted);
	}
}

static void model_check_cpus(const struct model *model, const struct query *query, unsigned picks)
{
	AUTO_SHEET sheet = view_find("cpus", NULL)->build(query);
	int cpu = sheet_find_column(sheet, "cpu"), samples = sheet_find_column(sheet, "samples"),
	    top = sheet_find_column(sheet, "top_function");
	uint64_t counts[2] = { 0 }, leaves[2][LETTERS] = { 0 };

	vec_for_each(sample, &model->samples) {
		const char *stack = model->stacks[sample->stack];
		uint64_t weight = model_weight(model, sample, query->filter, picks);

		counts[sample->cpu] += weight > 0;
		leaves[sample->cpu][stack[strlen(stack) - 1] - 'a'] += weight;
	}
	ck_assert_uint_eq(sheet->rows.count, !!counts[0] + !!counts[1]);
	vec_for_each(row, &sheet->rows) {
		const struct cell *cells = (*row)->cells;
		const uint64_t *weights = leaves[cells[cpu].count];

		ck_assert_uint_eq(cells[samples].count, counts[cells[cpu].count]);
		for (size_t letter = 0; letter < LETTERS; letter++)
			ck_assert_uint_ge(weights[*cells[top].text - 'a'], weights[letter]);
	}
}

static void model_check(const struct model *model, const struct profile *profile, uint64_t *seed)
{
	uint64_t random = unit_random(seed), wanted = 0;
	unsigned picks = random & 7;
	AUTO_FILTER filter = { .event = 1 + (random >> 3 & 1) };
	struct query query = { .profile = profile,
			       .filter = &filter,
			       .extras.trends = random >> 4 & 1 };
	struct error err;
	struct summary summary;

	if (random >> 5 & 1) {
		filter.from = unit_random(seed) % (profile->end / 2);
		filter.to = filter.from + 1 + unit_random(seed) % profile->end;
	}
	ck_assert(!(picks & 1) || filter_add(&filter, FILTER_PID, "10", &err));
	ck_assert(!(picks & 2) || filter_add(&filter, FILTER_CPU, "1", &err));
	ck_assert(!(picks & 4) || filter_add(&filter, FILTER_FUNCTION, "c", &err));

	AUTO_TREE tree = tree_build(&query, TREE_RANKING);

	vec_for_each(sample, &model->samples)
		wanted += model_weight(model, sample, &filter, picks);
	ck_assert(summary_build(&summary, &query));
	ck_assert_uint_eq(summary.weight, wanted);
	ck_assert_uint_eq(tree->nodes.at[0].total[SIDE_NOW].weight, wanted);
	vec_for_each(label, &tree->labels)
		if (label->role == LABEL_CODE)
			model_check_label(model, tree, &filter, picks, label);
	model_check_strip(model, &query, picks);
	model_check_cpus(model, &query, picks);
}

TEST(queries_of_a_growing_profile_agree_with_a_plain_count)
{
	SKETCH(sketch, .time = 0);
	struct model model = { 0 };
	uint64_t seed = 11;

	for (size_t i = 0; i < STACKS; i++) {
		char *at = stpcpy(model.stacks[i], i % 7 ? "a" : "~;b");

		for (uint64_t depth = unit_random(&seed) % 8; depth--;)
			at += sprintf(at, ";%s%c", depth % 3 ? "" : "+",
				      (int)('a' + unit_random(&seed) % LETTERS));
	}
	for (unsigned round = 0; round < 8; round++) {
		if (round % 3 == 2)
			sketch_start_segment(&sketch);
		model_grow(&model, &sketch, &seed, round == 3 ? 35000 : unit_random(&seed) % 5000);
		for (unsigned i = 0; i < 8; i++)
			model_check(&model, &sketch.profile, &seed);
	}
	vec_free(&model.samples);
}

static bool give_up(void *left, double done UNUSED)
{
	return (*(int *)left)-- > 0;
}

TEST(a_view_can_be_cancelled_at_every_call)
{
	SKETCH(sketch, .time = 0);
	for (unsigned i = 0; i < 3000; i++) {
		AUTO_FREE char *stack = mem_printf("main;f%u;a;b;c", i);

		sketch_run(&sketch, stack, 1);
	}
	sketch_start_segment(&sketch);
	sketch_run(&sketch, "main", 6000);
	for (const char *const *name = (const char *[]){ "functions", "callers", "health", NULL };
	     *name; name++) {
		int left, allowed = 0;
		struct query query = { .profile = sketch_flush(&sketch),
				       .filter = &(struct filter){ 0 },
				       .extras = { .trends = true, .fold_idle = true },
				       .least_percent = 50,
				       .progress = give_up,
				       .progress_context = &left };
		struct sheet *sheet;

		do {
			left = allowed++;
			sheet = view_find(*name, NULL)->build(&query);
			ck_assert_int_eq(!sheet, left < 0);
		} while (!sheet);
		ck_assert_int_gt(allowed, 4);
		sheet_destroy(sheet);
	}
}

static void check_reports(struct query query)
{
	for (const struct format *format = formats; format->name; format++) {
		for (const struct view *view = views; view->name; view++) {
			if ((format->of_stacks || query.baseline) && !view->per_event)
				continue;

			AUTO_FREE char *text = sketch_report(query, format->name, view->name);

			if (strstr(format->extensions[0], "json")) {
				json_error_t why;
				json_t *value = json_loads(text, JSON_DECODE_INT_AS_REAL, &why);

				ck_assert_msg(value, "%s: %s", format->name, why.text);
				json_decref(value);
			}
			ck_assert(format->binary || !strpbrk(text, "\033\r\a"));
		}
	}
}

TEST(any_valid_profile_can_be_reported)
{
	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct chunk_list chunks = { 0 };
		struct profile profile = { 0 };
		struct filter filter = { .from = seed % 3 ? 0 : seed * seed * USEC };
		struct query query = { .profile = &profile,
				       .filter = &filter,
				       .fold_recursion = seed % 2 };
		uint64_t random = seed;

		synthetic_chunks(&chunks, seed, 3, 20);
		vec_for_each(chunk, &chunks)
			ck_assert(profile_add(&profile, *chunk, &(struct error){ 0 }));
		for (uint64_t i = seed % 4; i--;)
			keys_add(&query.by, unit_random(&random) % KEY_COUNT);
		query.baseline = seed % 5 ? NULL : &(struct filter){ .to = SEC };
		check_reports(query);
		profile_deinit(&profile);
		synthetic_free(&chunks);
	}
}
