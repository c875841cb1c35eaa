// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of formats, and what they share: counting, errors and files. */
#include "report/report.h"

#include <fnmatch.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/output.h"
#include "query/frames.h"
#include "report/formats.h"

#define ROW_BYTES 256 /* of a tree's sheet */

const struct format formats[] = {
	{ .name = "text", .extensions = { ".txt" }, .frames = FRAMES_MIXED, .write = text_write },
	{ .name = "csv", .extensions = { ".csv" }, .frames = FRAMES_ALL, .write = csv_write },
	{ .name = "json", .extensions = { ".json" }, .frames = FRAMES_ALL, .write = json_write },
	{ .name = "folded",
	  .extensions = { ".folded", ".collapsed" },
	  .of_stacks = true,
	  .frames = FRAMES_ALL,
	  .write = folded_write },
	{ .name = "pprof",
	  .extensions = { ".pb.gz", ".pprof", ".pb" },
	  .of_stacks = true,
	  .binary = true,
	  .frames = FRAMES_ALL,
	  .write = pprof_write },
	{ .name = "speedscope",
	  .extensions = { ".speedscope.json", ".speedscope" },
	  .of_stacks = true,
	  .frames = FRAMES_MIXED,
	  .write = speedscope_write },
	{ .name = "svg",
	  .extensions = { ".svg" },
	  .of_stacks = true,
	  .compares = true,
	  .frames = FRAMES_MIXED,
	  .write = svg_write },
	{ .name = "firefox",
	  .extensions = { ".firefox.json", ".firefox.json.gz" },
	  .of_stacks = true,
	  .frames = FRAMES_MIXED,
	  .write = firefox_write },
	{ 0 },
};

const struct format *format_find(const char *name, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(name);
	const char *wanted = text_trim(copy);
	struct buffer known = { 0 };

	for (const struct format *format = formats; format->name; format++)
		if (!strcasecmp(format->name, wanted))
			return format;
	for (const struct format *format = formats; format->name; format++)
		buffer_printf(&known, "%s%s", known.count ? ", " : "", format->name);
	error_usage(err, "there is no format '%s'; the formats are %s", wanted,
		    buffer_text(&known));
	vec_free(&known);
	return NULL;
}

/* The longest extension wins: ".speedscope.json" over ".json". */
const struct format *format_of_path(const char *path)
{
	const struct format *found = NULL;
	size_t longest = 0, path_length = strlen(path);

	for (const struct format *format = formats; format->name; format++) {
		for (size_t i = 0; i < ARRAY_SIZE(format->extensions) && format->extensions[i];
		     i++) {
			size_t length = strlen(format->extensions[i]);

			if (length > longest && length <= path_length &&
			    !strcasecmp(path + path_length - length, format->extensions[i])) {
				found = format;
				longest = length;
			}
		}
	}
	return found;
}

struct query report_stack_query(const struct report *report, enum key key)
{
	struct query query = report->query;

	if (!keys_have_groups(&query.by))
		keys_add(&query.by, key);
	query.bottom_up = false;
	query.baseline = NULL;
	return query;
}

/* The weight of each sample, or 0 if the shares of samples differ from those of their weights. */
static uint64_t report_even_weight(const struct tree *tree)
{
	uint64_t each = 0;

	vec_for_each(node, &tree->nodes) {
		bool is_caller = tree->bottom_up && tree->labels.at[node->label].role > LABEL_GROUP;
		struct amount self = is_caller ? node->total[SIDE_NOW] : node->self[SIDE_NOW];

		if (self.samples && !each)
			each = self.weight / self.samples;
		if (self.samples && (!each || self.weight != self.samples * each))
			return 0;
	}
	return each;
}

struct counting report_counting(const struct report *report, const struct tree *tree)
{
	struct counting periods = { event_unit_name(tree->type->unit), 1 };
	struct amount all = tree->nodes.at[0].total[SIDE_NOW];

	if (report->weight == REPORT_WEIGHT_PERIOD ||
	    (report->weight == REPORT_WEIGHT_AUTO && tree->type->unit == UNIT_BYTES))
		return periods;
	if (tree->type->is_interval)
		return (struct counting){ "microseconds", USEC };
	if (report->weight == REPORT_WEIGHT_SAMPLES || !all.weight)
		return (struct counting){ "samples", 0 };

	uint64_t each = report_even_weight(tree);

	if (!each)
		return periods;
	/* Weight that has no samples counts as the samples that it would have had. */
	return (struct counting){ "samples", all.weight == all.samples * each ? 0 : each };
}

static bool report_lists_every_node(const struct report *report)
{
	double least = report->query.least_percent;

	return report->view->is_tree &&
	       (least < 0 || (least == 0 && report->format != &formats[0]));
}

static bool report_write_to(FILE *out, const char *name, const struct report *report,
			    struct error *err)
{
	struct report whole = *report;
	struct framed_query framed;
	bool too_large = false;

	whole.view = report->view ? report->view : &views[0];
	whole.format = report->format ? report->format : &formats[0];
	framed_query_init(&framed, &report->query, whole.format->frames);
	whole.query = framed.query;
	whole.query.extras = (struct query_extras){ .too_large = &too_large };
	whole.query.opened = NULL;
	if (!whole.format->of_stacks && report_lists_every_node(&whole))
		whole.query.extras.node_bytes = ROW_BYTES;
	if (!whole.format->write(out, &whole))
		return too_large
			       ? error_set(
					 err,
					 "this report needs more than the %s of memory allowed; choose a part with --time FROM,TO or --function, or raise --memory",
					 text_size(report->query.profile->memory_limit).text)
			       : error_set(err, "the report was cancelled");
	return (!fflush(out) && !ferror(out)) || error_errno(err, "cannot write %s", name);
}

bool report_write(FILE *out, const struct report *report, struct error *err)
{
	return report_write_to(out, "the report", report, err);
}

static bool report_write_file(const char *path, unsigned flags, const struct report *report,
			      struct error *err)
{
	CLEANUP(output_close) struct output output = { 0 };
	struct report named = *report;

	if (!named.format && path)
		named.format = format_of_path(path);
	named.is_gzipped = path && !fnmatch("*.gz", path, FNM_CASEFOLD);
	return output_open(&output, path, flags, err) &&
	       report_write_to(output.file, output.name, &named, err) &&
	       output_commit(&output, err);
}

bool report_save(const char *path, const struct report *report, struct error *err)
{
	return report_write_file(path, 0, report, err);
}

bool report_replace(const char *path, const struct report *report, struct error *err)
{
	return report_write_file(path, OUTPUT_REGULAR, report, err);
}
