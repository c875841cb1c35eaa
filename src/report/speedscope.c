// SPDX-License-Identifier: GPL-2.0-or-later
/* speedscope's own format: a sampled profile for each thread, with its stacks in time order. */
#include <inttypes.h>

#include "base/buffer.h"
#include "base/version.h"
#include "report/formats.h"
#include "report/table.h"

/* Releases it. */
static void speedscope_put(FILE *out, json_t *value)
{
	json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
	json_decref(value);
}

/* Labels of different groups share a frame. Fills `frame_of`, by label. */
static void speedscope_write_frames(FILE *out, const struct tree *tree, uint32_t *frame_of)
{
	struct map frames = { 0 };

	for (size_t i = 0; i < tree->labels.count; i++) {
		const struct tree_label *label = &tree->labels.at[i];
		const struct site *site = &label->site;
		uint64_t key = site_function_id(site->module, label->name);

		if (label->role <= LABEL_GROUP)
			continue;
		if (!map_get(&frames, key)) {
			fputs(frames.count ? ",\n" : "\n", out);
			speedscope_put(out, json_pack("{so so}", "name",
						      table_json_text(label->name), "file",
						      table_json_text(*site->file ? site->file
										  : site->module)));
			map_put(&frames, key, frames.count + 1);
		}
		frame_of[i] = (uint32_t)map_get(&frames, key) - 1;
	}
	map_deinit(&frames);
}

static void speedscope_write_stack(FILE *out, const struct tree *tree, uint32_t leaf,
				   const uint32_t *frame_of)
{
	size_t depth = tree->nodes.at[leaf].depth - 1; /* below the group */
	AUTO_FREE uint32_t *frames = mem_alloc(depth, sizeof(*frames));

	for (size_t i = depth; i--; leaf = tree->nodes.at[leaf].parent)
		frames[i] = frame_of[tree->nodes.at[leaf].label];
	for (size_t i = 0; i < depth; i++)
		fprintf(out, "%c%" PRIu32, i ? ',' : '[', frames[i]);
	fputc(']', out);
}

static void speedscope_write_profile(FILE *out, struct counting counting, const struct tree *tree,
				     uint32_t top, const uint32_t *frame_of)
{
	const struct tree_label *label = tree_label_of(tree, top);
	const char *unit = counting.unit;
	struct buffer weights = { 0 };
	struct amount so_far = { 0 };
	uint64_t sum = 0;

	fputs("{\"type\":\"sampled\",\"name\":", out);
	speedscope_put(out, table_json_text(label->name));
	fprintf(out, ",\"unit\":\"%s\",\"samples\":[",
		strstr(unit, "seconds") || !strcmp(unit, "bytes") ? unit : "none");
	vec_for_each(run, &tree->groups.at[label->group].runs) {
		/* Rounding the sum, and not each run, loses nothing over many short ones. */
		so_far.samples += run->samples;
		so_far.weight += run->weight;

		uint64_t count = report_count(counting, so_far) - sum;

		if (!count)
			continue;
		fputs(sum ? ",\n" : "\n", out);
		speedscope_write_stack(out, tree, run->node, frame_of);
		buffer_printf(&weights, "%s%" PRIu64, sum ? "," : "", count);
		sum += count;
	}
	fprintf(out, "],\n\"weights\":[%s],\"startValue\":0,\"endValue\":%" PRIu64 "}",
		buffer_text(&weights), sum);
	vec_free(&weights);
}

bool speedscope_write(FILE *out, const struct report *report)
{
	struct query query = report_stack_query(report, KEY_THREAD);
	struct tree *tree = tree_build(&query, TREE_RUNS);

	if (!tree)
		return false;

	AUTO_FREE uint32_t *frame_of = mem_alloc(tree->labels.count, sizeof(*frame_of));
	struct counting counting = report_counting(report, tree);

	tree_sort(tree, TREE_BY_WEIGHT);
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n\"name\":",
	      out);
	speedscope_put(out, table_json_text(query_run_text(query.profile,
							   query_run(query.profile).target)));
	fputs(",\"exporter\":", out);
	speedscope_put(out, json_sprintf("sampletop@%s", sampletop_version));
	fputs(",\"activeProfileIndex\":0,\n\"shared\":{\"frames\":[", out);
	speedscope_write_frames(out, tree, frame_of);
	fputs("]},\n\"profiles\":[", out);
	for (uint32_t top = tree->nodes.at[0].child; top; top = tree->nodes.at[top].sibling) {
		speedscope_write_profile(out, counting, tree, top, frame_of);
		fputs(tree->nodes.at[top].sibling ? ",\n" : "", out);
	}
	fputs("]}\n", out);
	tree_destroy(tree);
	return true;
}
