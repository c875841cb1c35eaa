// SPDX-License-Identifier: GPL-2.0-or-later
/* A line for each stack, as flame graph tools read them: "comm;root;...;leaf COUNT". */
#include <inttypes.h>

#include "base/buffer.h"
#include "report/formats.h"

/* The format has no quoting, so a semicolon in a name is written as control characters are. */
static char *folded_name(const char *raw)
{
	char *text = text_printable(*raw ? raw : "[unknown]");
	struct buffer name = { 0 };

	if (!strchr(text, ';'))
		return text;
	for (const char *at = text; *at; at++)
		buffer_add(&name, *at == ';' ? "\\x3b" : at, *at == ';' ? 4 : 1);
	free(text);
	return buffer_text(&name);
}

static const char *folded_suffix(const struct tree_label *label, const struct tree_node *node)
{
	if (label->site.kind == SITE_JIT)
		return "_[j]";
	if (node->inlined)
		return "_[i]";
	return label->site.kind == SITE_KERNEL ? "_[k]" : "";
}

static void folded_write_tree(FILE *out, const struct report *report, const struct tree *tree)
{
	char **names = mem_alloc(tree->labels.count, sizeof(*names));
	VEC(size_t) lengths = { 0 }; /* of the line, up to each depth */
	struct buffer line = { 0 };
	struct counting counting = report_counting(report, tree);

	vec_extend(&lengths, 1);
	for (uint32_t id = 0; (id = tree_next(tree, id, true));) {
		const struct tree_node *node = &tree->nodes.at[id];
		const struct tree_label *label = &tree->labels.at[node->label];
		const char *suffix = folded_suffix(label, node);
		uint64_t count = report_count(counting, node->self[SIDE_NOW]);

		if (!names[node->label])
			names[node->label] = folded_name(label->name);
		lengths.count = node->depth;
		line.count = lengths.at[node->depth - 1];
		buffer_add(&line, ";", node->depth > 1);
		buffer_add(&line, names[node->label], strlen(names[node->label]));
		buffer_add(&line, suffix, strlen(suffix));
		vec_push(&lengths, line.count);
		if (count) {
			fwrite(line.at, 1, line.count, out);
			fprintf(out, " %" PRIu64 "\n", count);
		}
	}
	for (size_t i = 0; i < tree->labels.count; i++)
		free(names[i]);
	free(names);
	vec_free(&lengths);
	vec_free(&line);
}

bool folded_write(FILE *out, const struct report *report)
{
	struct query query = report_stack_query(report, KEY_COMM);
	struct tree *tree = tree_build(&query, TREE_GUEST_ROOTS);

	if (!tree)
		return false;
	tree_sort(tree, TREE_BY_NAME);
	folded_write_tree(out, report, tree);
	tree_destroy(tree);
	return true;
}
