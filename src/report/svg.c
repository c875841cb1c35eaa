// SPDX-License-Identifier: GPL-2.0-or-later
/* A flame graph in one file, with its root at the top. It reads without its script too. */
#include <inttypes.h>
#include <math.h>

#include "base/shorten.h"
#include "query/tree/change.h"
#include "report/formats.h"

enum {
	ROW_HEIGHT = 17,
	COLUMNS = 160, /* of text, until the script knows the width of the window */
	BRIEF_COLUMNS = 28,
	HEAD_HEIGHT = 62,
	MOST_FRAMES = 10000, /* a browser is slow to open more, so the narrowest are left out */
	SHOWN_PARTS = 1500,  /* a frame with less than one part in this many waits for a zoom */
};

static const char style[] =
	"svg{font:12px ui-monospace,Menlo,Consolas,monospace}text{fill:#111;white-space:pre}\n"
	".f{cursor:pointer}.f rect{stroke:#fff;stroke-width:.5}\n"
	".f:hover rect{stroke:#000;stroke-width:2}.inlined text{font-style:italic}\n"
	".above{opacity:.55}.gone{display:none}.match rect{fill:#e879f9}\n"
	".match text{text-decoration:underline}#title{font-size:15px;font-weight:bold}\n"
	"input{box-sizing:border-box;width:100%;font:inherit}\n";

/* Frames come in outline order, with their start and width as counts. */
static const char script[] =
	"const frames = [...document.querySelectorAll('.f')].map(box => {\n"
	"  const [tip, rect, label] = box.children, line = tip.textContent.split('\\n')[0];\n"
	"  return { box, rect, label, name: line.slice(0, line.lastIndexOf(' (')),\n"
	"    brief: box.dataset.s, start: +box.dataset.x, width: +box.dataset.w, y: +rect.getAttribute('y') };\n"
	"});\n"
	"const field = document.getElementById('search'), say = document.getElementById('matched');\n"
	"let zoomed;\n"
	"function zoom(top) {\n"
	"  const pixels = innerWidth / top.width;\n"
	"  zoomed = top;\n"
	"  for (const f of frames) {\n"
	"    const from = Math.max(f.start, top.start) - top.start;\n"
	"    const width = Math.min(f.start + f.width, top.start + top.width) - top.start - from;\n"
	"    if (f.box.classList.toggle('gone', width * shownParts < top.width)) continue;\n"
	"    const room = Math.floor((width * pixels - 6) / 7.4);\n"
	"    f.box.classList.toggle('above', f.y < top.y);\n"
	"    f.rect.setAttribute('x', 100 * from / top.width + '%');\n"
	"    f.rect.setAttribute('width', 100 * width / top.width + '%');\n"
	"    f.label.setAttribute('x', f.rect.getAttribute('x'));\n"
	"    const name = f.name.length > room && f.brief || f.name;\n"
	"    f.label.textContent =\n"
	"      room < 3 ? '' : name.length > room ? name.slice(0, room - 1) + '\\u2026' : name;\n"
	"  }\n"
	"}\n"
	"function search(text) {\n"
	"  let pattern = null, sum = 0, reached = 0;\n"
	"  try { pattern = new RegExp(text, 'i'); } catch {}\n"
	"  for (const f of frames) {\n"
	"    const hit = f != frames[0] && text != '' && (f.name.includes(text) || !!pattern?.test(f.name));\n"
	"    f.box.classList.toggle('match', hit);\n"
	"    if (hit && f.start >= reached) { sum += f.width; reached = f.start + f.width; }\n"
	"  }\n"
	"  say.textContent = text && `matched ${(100 * sum / frames[0].width).toFixed(1)}%`;\n"
	"}\n"
	"for (const f of frames) f.box.addEventListener('click', () => zoom(f));\n"
	"addEventListener('resize', () => zoom(zoomed));\n"
	"zoom(frames[0]);\n"
	"field.addEventListener('input', () => search(field.value));\n"
	"addEventListener('keydown', event => {\n"
	"  if (event.key == 'Escape') { search(field.value = ''); zoom(frames[0]); }\n"
	"  if (event.key == '/' && event.target != field) { event.preventDefault(); field.focus(); }\n"
	"});\n";

static const struct {
	const char *name;
	unsigned hue, saturation;
} kinds[] = {
	[SITE_NONE] = { "", 0, 0 },
	[SITE_USER] = { "program", 22, 90 },
	[SITE_LIBRARY] = { "library", 48, 85 },
	[SITE_KERNEL] = { "kernel", 205, 70 },
	[SITE_JIT] = { "JIT/script", 120, 50 },
	[SITE_GUEST] = { "guest", 262, 60 },
};

struct flame {
	FILE *out;
	const struct report *report;
	const struct tree *tree;
	struct counting counting;
	uint64_t whole;
	uint64_t left_out; /* frames of this width or less */
};

static void svg_write_text(FILE *out, const char *raw)
{
	AUTO_FREE char *text = text_printable(raw);

	for (const char *at = text; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}

/* Rounding each count could make children wider than their parent. */
static uint64_t svg_width(const struct flame *flame, uint32_t node)
{
	struct amount total = flame->tree->nodes.at[node].total[SIDE_NOW];

	return flame->counting.step ? total.weight : total.samples;
}

static bool svg_draws(const struct flame *flame, uint32_t node)
{
	return svg_width(flame, node) > flame->left_out;
}

static int svg_compare_widths(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static uint64_t svg_choose_left_out(const struct flame *flame)
{
	VEC(uint64_t) widths = { 0 };

	if (flame->tree->nodes.count <= MOST_FRAMES)
		return 0;
	for (uint32_t id = 0; id < flame->tree->nodes.count; id++)
		vec_push(&widths, svg_width(flame, id));
	vec_sort(&widths, svg_compare_widths);

	uint64_t width = MIN(widths.at[MOST_FRAMES], sub_or_zero(flame->whole, 1));

	vec_free(&widths);
	return width;
}

static void svg_write_fill(const struct flame *flame, const struct tree_node *node)
{
	const struct tree_label *label = &flame->tree->labels.at[node->label];
	unsigned shade = (unsigned)(site_hash(label->name) % 12);

	if (!flame->tree->has_baseline) {
		fprintf(flame->out, "hsl(%u,%u%%,%u%%)", kinds[label->site.kind].hue + shade / 2,
			kinds[label->site.kind].saturation, (node->inlined ? 80 : 66) + shade);
		return;
	}

	struct change change = change_of(flame->tree, node->total);
	double percent = change_percent(flame->tree, &change);

	if (change.is_real)
		fprintf(flame->out, "hsl(%d,85%%,%.0f%%)", percent > 0 ? 0 : 215,
			86 - MIN(fabs(percent), 50) / 2.5);
	else
		fputs("#ddd", flame->out);
}

static void svg_write_tip(const struct flame *flame, uint32_t id)
{
	const struct tree *tree = flame->tree;
	const struct tree_node *node = &tree->nodes.at[id];
	const struct tree_label *label = &tree->labels.at[node->label];

	svg_write_text(flame->out, label->name);
	fprintf(flame->out, " (%s %s, %.2f%%)",
		text_count(report_count(flame->counting, node->total[SIDE_NOW])).text,
		flame->counting.unit, 100.0 * (double)svg_width(flame, id) / (double)flame->whole);
	if (label->site.kind != SITE_NONE) {
		fprintf(flame->out, "\n%s%s: ", node->inlined ? "inlined, " : "",
			kinds[label->site.kind].name);
		svg_write_text(flame->out, label->site.module_name);
	}
	if (!tree->has_baseline)
		return;

	struct change change = change_of(tree, node->total);

	if (change.before > 0)
		fprintf(flame->out, "\n%+.1f%%", change_percent(tree, &change));
	else
		fputs("\nnew", flame->out);
	fputs(change.is_real ? "" : ", within noise", flame->out);
}

static void svg_write_label(FILE *out, const char *name, size_t room)
{
	if (room < 3)
		return;

	AUTO_FREE char *printable = text_printable(name);
	AUTO_FREE char *text = name_shorten(printable, (int)room);

	svg_write_text(out, text);
}

/* What the script shows where a long name does not fit, since its start may be a return type. */
static void svg_write_brief(FILE *out, const char *name)
{
	if (strlen(name) <= BRIEF_COLUMNS)
		return;
	fputs(" data-s=\"", out);
	svg_write_label(out, name, BRIEF_COLUMNS);
	fputc('"', out);
}

static void svg_write_frame(const struct flame *flame, uint32_t id, uint64_t start)
{
	const struct tree_node *node = &flame->tree->nodes.at[id];
	uint64_t width = svg_width(flame, id);
	uint32_t y = HEAD_HEIGHT + node->depth * ROW_HEIGHT;
	double scale = 100.0 / (double)flame->whole;
	FILE *out = flame->out;

	fprintf(out, "<g class=\"f%s%s\" data-x=\"%" PRIu64 "\" data-w=\"%" PRIu64 "\"",
		node->inlined ? " inlined" : "",
		width <= (flame->whole - 1) / SHOWN_PARTS ? " gone" : "", start, width);
	svg_write_brief(out, flame->tree->labels.at[node->label].name);
	fputs("><title>", out);
	svg_write_tip(flame, id);
	fprintf(out,
		"</title><rect x=\"%.3f%%\" y=\"%" PRIu32
		"\" width=\"%.3f%%\" height=\"16\" fill=\"",
		scale * (double)start, y, scale * (double)width);
	svg_write_fill(flame, node);
	fprintf(out, "\"/><text x=\"%.3f%%\" dx=\"3\" y=\"%" PRIu32 "\">", scale * (double)start,
		y + 12);
	svg_write_label(out, flame->tree->labels.at[node->label].name,
			mul_div(COLUMNS, width, flame->whole));
	fputs("</text></g>\n", out);
}

static void svg_write_frames(const struct flame *flame, uint32_t depth)
{
	AUTO_FREE uint64_t *next = mem_alloc(depth + 3, sizeof(*next)); /* free start, by depth */
	uint32_t id = 0;

	/* Chromium loads frames several times slower if they are children of the root. */
	fputs("<g>\n", flame->out);
	do {
		uint32_t level = flame->tree->nodes.at[id].depth;

		if (svg_draws(flame, id)) {
			svg_write_frame(flame, id, next[level]);
			next[level + 1] = next[level];
		}
		next[level] += svg_width(flame, id);
	} while ((id = tree_next(flame->tree, id, svg_draws(flame, id))));
	fputs("</g>\n", flame->out);
}

static void svg_write_head(const struct flame *flame, uint32_t depth)
{
	const struct profile *profile = flame->report->query.profile;
	FILE *out = flame->out;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%" PRIu32
		"\">\n"
		"<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text id=\"title\" x=\"4\" y=\"20\">",
		HEAD_HEIGHT + (depth + 2) * ROW_HEIGHT, style);
	svg_write_text(out, query_run_text(profile, query_run(profile).target));
	fputs(": ", out);
	svg_write_text(out, flame->tree->event_name);
	fputs(flame->tree->bottom_up ? ", bottom-up" : "", out);
	fputs("</text>\n<text x=\"4\" y=\"38\">Click to zoom, / to search, Esc to reset.", out);
	if (flame->left_out)
		fprintf(out, " Frames of up to %.2g%% are left out, also of searches.",
			100.0 * (double)flame->left_out / (double)flame->whole);
	fputs("</text>\n<text x=\"4\" y=\"54\">", out);
	if (flame->tree->empty)
		svg_write_text(out, flame->tree->empty);
	else if (flame->tree->has_baseline)
		fputs("Red is slower than the baseline, blue is faster, grey is within noise.",
		      out);
	else
		for (enum site_kind kind = SITE_USER; kind < ARRAY_SIZE(kinds); kind++)
			fprintf(out, "<tspan fill=\"hsl(%u,%u%%,66%%)\">&#9632;</tspan> %s  %s",
				kinds[kind].hue, kinds[kind].saturation, kinds[kind].name,
				kind == SITE_GUEST ? "<tspan font-style=\"italic\">inlined</tspan>"
						   : "");
	fputs("</text>\n<foreignObject x=\"70%\" y=\"14\" width=\"29.5%\" height=\"26\">"
	      "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" placeholder=\"Search\"/>"
	      "</foreignObject>\n<text id=\"matched\" x=\"70%\" y=\"54\"/>\n",
	      out);
}

bool svg_write(FILE *out, const struct report *report)
{
	struct query query = report->query;

	query.bottom_up |= !strcmp(report->view->name, "callers");
	if (!query.baseline && !query.bottom_up)
		query = report_stack_query(
			report, tree_root_key(&query) == KEY_PROCESS ? KEY_PROCESS : KEY_COMM);

	struct tree *tree = tree_build(&query, TREE_PROCESS_ROOTS);

	if (!tree)
		return false;

	struct flame flame = { .out = out,
			       .report = report,
			       .tree = tree,
			       .counting = report_counting(report, tree) };
	uint32_t depth = 0;

	flame.whole = svg_width(&flame, 0);
	flame.left_out = svg_choose_left_out(&flame);
	for (uint32_t id = 0; id < tree->nodes.count; id++) {
		if (svg_draws(&flame, id)) {
			depth = MAX(depth, tree->nodes.at[id].depth);
			tree_sort_children(tree, id, TREE_BY_NAME);
		}
	}
	svg_write_head(&flame, depth);
	svg_write_frames(&flame, depth);
	fprintf(out, "<script><![CDATA[\nconst shownParts = %d;\n%s]]></script>\n</svg>\n",
		SHOWN_PARTS, flame.whole ? script : "");
	tree_destroy(tree);
	return true;
}
