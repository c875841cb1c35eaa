// SPDX-License-Identifier: GPL-2.0-or-later
/* pprof's profile.proto, gzipped. Fields may come in any order, so it is written in one pass. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/buffer.h"
#include "report/formats.h"

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS,
       MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };
// clang-format on

struct pprof {
	FILE *out;
	z_stream gzip;
	struct buffer pending;
	const struct tree *tree;
	struct map strings, mappings, functions, locations;
	/* By node: the location that ends in it, and the node that calls that location. */
	uint32_t *location_of, *caller_of;
};

static void proto_number(struct buffer *message, unsigned field, uint64_t value)
{
	buffer_varint(message, field << 3 | WIRE_NUMBER);
	buffer_varint(message, MIN(value, INT64_MAX));
}

static void proto_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
	buffer_varint(message, field << 3 | WIRE_BYTES);
	buffer_varint(message, size);
	buffer_add(message, bytes, size);
}

/* Frees `inner`. */
static void proto_message(struct buffer *message, unsigned field, struct buffer *inner)
{
	proto_bytes(message, field, inner->at, inner->count);
	vec_free(inner);
}

/* A type and its unit, a label and its text, or a function and its line. */
static void proto_pair(struct buffer *message, unsigned field, uint64_t first, uint64_t second)
{
	struct buffer pair = { 0 };

	proto_number(&pair, 1, first);
	proto_number(&pair, 2, second);
	proto_message(message, field, &pair);
}

static void pprof_flush(struct pprof *pprof, int how)
{
	unsigned char packed[1 << 14];

	pprof->gzip.next_in = (const Bytef *)pprof->pending.at;
	pprof->gzip.avail_in = (uInt)pprof->pending.count;
	do {
		pprof->gzip.next_out = packed;
		pprof->gzip.avail_out = sizeof(packed);
		deflate(&pprof->gzip, how);
		fwrite(packed, 1, sizeof(packed) - pprof->gzip.avail_out, pprof->out);
	} while (!pprof->gzip.avail_out);
	pprof->pending.count = 0;
}

/* Ids count from 1. Says whether this one is new. */
static bool pprof_intern(struct map *ids, uint64_t key, uint64_t *id)
{
	*id = map_get(ids, key);
	if (*id)
		return false;
	map_put(ids, key, *id = ids->count + 1);
	return true;
}

static uint64_t pprof_string(struct pprof *pprof, const char *raw)
{
	uint64_t id;

	if (pprof_intern(&pprof->strings, site_hash(raw), &id)) {
		AUTO_FREE char *text = text_printable(raw);

		proto_bytes(&pprof->pending, PROFILE_STRING, text, strlen(text));
	}
	return id - 1;
}

static uint64_t pprof_mapping(struct pprof *pprof, const struct site *site)
{
	struct buffer mapping = { 0 };
	uint64_t id;

	if (!pprof_intern(&pprof->mappings, site_hash(site->module), &id))
		return id;
	proto_number(&mapping, MAPPING_ID, id);
	proto_number(&mapping, MAPPING_FILE, pprof_string(pprof, site->module));
	proto_number(&mapping, MAPPING_BUILD_ID, pprof_string(pprof, site->build_id));
	/* All names are here already, so that pprof looks for no binary. */
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
		proto_number(&mapping, field, true);
	proto_message(&pprof->pending, PROFILE_MAPPING, &mapping);
	return id;
}

static uint64_t pprof_function(struct pprof *pprof, const struct site *site)
{
	uint64_t key =
		map_mix(site_function_id(site->module, site->function), site_hash(site->file));
	struct buffer function = { 0 };
	uint64_t id;

	if (!pprof_intern(&pprof->functions, key, &id))
		return id;
	proto_number(&function, FUNCTION_ID, id);
	proto_number(&function, FUNCTION_NAME, pprof_string(pprof, site->function));
	proto_number(&function, FUNCTION_FILE, pprof_string(pprof, site->file));
	proto_message(&pprof->pending, PROFILE_FUNCTION, &function);
	return id;
}

/* A location is one real frame: a node with the inlined calls above it, and their holder. */
static void pprof_locate(struct pprof *pprof, uint32_t leaf)
{
	const struct tree *tree = pprof->tree;
	const struct tree_node *nodes = tree->nodes.at;
	uint32_t holder = leaf;
	uint64_t key = map_mix(0, nodes[leaf].label), id;

	while (nodes[holder].inlined &&
	       tree_label_of(tree, nodes[holder].parent)->role == LABEL_CODE)
		key = map_mix(key, nodes[holder = nodes[holder].parent].label);
	pprof->caller_of[leaf] = nodes[holder].parent;
	if (pprof_intern(&pprof->locations, key, &id)) {
		struct buffer location = { 0 };

		proto_number(&location, LOCATION_ID, id);
		proto_number(&location, LOCATION_MAPPING,
			     pprof_mapping(pprof, &tree_label_of(tree, holder)->site));
		for (uint32_t node = leaf; node != nodes[holder].parent;
		     node = nodes[node].parent) {
			const struct site *site = &tree_label_of(tree, node)->site;

			proto_pair(&location, LOCATION_LINE, pprof_function(pprof, site),
				   site->line);
		}
		proto_message(&pprof->pending, PROFILE_LOCATION, &location);
	}
	pprof->location_of[leaf] = (uint32_t)id;
}

static void pprof_add_sample(struct pprof *pprof, uint32_t leaf)
{
	const struct tree *tree = pprof->tree;
	const struct tree_group *group = &tree->groups.at[tree_label_of(tree, leaf)->group];
	struct buffer sample = { 0 }, locations = { 0 };

	for (uint32_t node = leaf; node != group->node; node = pprof->caller_of[node]) {
		if (!pprof->location_of[node])
			pprof_locate(pprof, node);
		buffer_varint(&locations, pprof->location_of[node]);
	}
	proto_message(&sample, SAMPLE_LOCATIONS, &locations);
	proto_number(&sample, SAMPLE_VALUE, tree->nodes.at[leaf].self[SIDE_NOW].samples);
	proto_number(&sample, SAMPLE_VALUE, tree->nodes.at[leaf].self[SIDE_NOW].weight);
	for (enum key key = KEY_PROCESS; key < KEY_COUNT; key++) {
		const char *text = group->values[key - KEY_PROCESS].text;

		if (text && *text)
			proto_pair(&sample, SAMPLE_LABEL, pprof_string(pprof, key_name(key)),
				   pprof_string(pprof, text));
	}
	proto_message(&pprof->pending, PROFILE_SAMPLE, &sample);
	if (pprof->pending.count > 256 * KIB)
		pprof_flush(pprof, Z_NO_FLUSH);
}

static void pprof_add_header(struct pprof *pprof, const struct query *query)
{
	const struct tree *tree = pprof->tree;
	struct amount all = tree->nodes.at[0].total[SIDE_NOW];
	struct window window = tree->windows[SIDE_NOW];
	const struct event_type *type = tree->type;
	uint64_t began = query_run(query->profile).began;

	pprof_string(pprof, "");

	uint64_t name = pprof_string(pprof, type->pprof_name ? type->pprof_name : tree->event_name);
	uint64_t unit =
		pprof_string(pprof, type->unit == UNIT_NANOSECONDS ? "nanoseconds" : "count");

	proto_pair(&pprof->pending, PROFILE_SAMPLE_TYPE, pprof_string(pprof, "samples"),
		   pprof_string(pprof, "count"));
	proto_pair(&pprof->pending, PROFILE_SAMPLE_TYPE, name, unit);
	proto_pair(&pprof->pending, PROFILE_PERIOD_TYPE, name, unit);
	proto_number(&pprof->pending, PROFILE_PERIOD, all.samples ? all.weight / all.samples : 0);
	proto_number(&pprof->pending, PROFILE_TIME, began ? began + window.from : 0);
	proto_number(&pprof->pending, PROFILE_DURATION, window.to - window.from);
}

static struct tree *pprof_build_tree(const struct report *report)
{
	static const enum key keys[] = { KEY_FUNCTION, KEY_LINE, KEY_PROCESS, KEY_THREAD,
					 KEY_COMM,     KEY_CPU,	 KEY_VM,      KEY_VCPU };
	struct query query = report_stack_query(report, KEY_PROCESS);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		keys_add(&query.by, keys[i]);
	if (query_event_type(&query)->ranking == RANK_BY_WAITER)
		keys_add(&query.by, KEY_WAIT);
	return tree_build(&query, 0);
}

static void *pprof_alloc(void *context UNUSED, uInt count, uInt size)
{
	return mem_alloc(count, size);
}

bool pprof_write(FILE *out, const struct report *report)
{
	struct tree *tree = pprof_build_tree(report);

	if (!tree)
		return false;

	AUTO_FREE uint32_t *location_of = mem_alloc(tree->nodes.count, sizeof(*location_of));
	AUTO_FREE uint32_t *caller_of = mem_alloc(tree->nodes.count, sizeof(*caller_of));
	struct pprof pprof = { .out = out,
			       .gzip.zalloc = pprof_alloc,
			       .tree = tree,
			       .location_of = location_of,
			       .caller_of = caller_of };

	deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL,
		     Z_DEFAULT_STRATEGY);
	pprof_add_header(&pprof, &report->query);
	/* pprof takes the first mapping for the program. */
	vec_for_each(label, &tree->labels)
		if (label->site.kind == SITE_USER && !pprof.mappings.count)
			pprof_mapping(&pprof, &label->site);
	for (uint32_t node = 1; node < tree->nodes.count; node++)
		if (tree->nodes.at[node].self[SIDE_NOW].samples ||
		    tree->nodes.at[node].self[SIDE_NOW].weight)
			pprof_add_sample(&pprof, node);
	pprof_flush(&pprof, Z_FINISH);
	deflateEnd(&pprof.gzip);
	vec_free(&pprof.pending);
	map_deinit(&pprof.strings);
	map_deinit(&pprof.mappings);
	map_deinit(&pprof.functions);
	map_deinit(&pprof.locations);
	tree_destroy(tree);
	return true;
}
