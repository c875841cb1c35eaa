// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/pprof_encoder.h"

#include "report/gzip.h"

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_DEFAULT_TYPE = 14 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS,
       MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };
// clang-format on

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

static void pprof_flush(struct pprof_encoder *pprof)
{
	fwrite(buffer_text(&pprof->pending), 1, pprof->pending.count, pprof->out);
	pprof->size += pprof->pending.count;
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

static uint64_t pprof_string(struct pprof_encoder *pprof, const char *raw)
{
	uint64_t id;

	if (pprof_intern(&pprof->strings, site_hash(raw), &id)) {
		AUTO_FREE char *text = text_printable(raw);

		proto_bytes(&pprof->pending, PROFILE_STRING, text, strlen(text));
	}
	return id - 1;
}

static uint64_t pprof_mapping(struct pprof_encoder *pprof, const struct site *site)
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

static uint64_t pprof_function(struct pprof_encoder *pprof, const struct site *site)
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

static uint64_t pprof_site_key(uint64_t key, const struct site *site)
{
	return map_mix(map_mix(key, site_function_id(site->module, site->function)),
		       site_hash(site->file) + site->line);
}

/*
 * A location is one real frame: a node with the inlined calls above it, and their holder. Moves
 * `*node` to that frame's caller.
 */
static uint32_t pprof_locate(struct pprof_encoder *pprof, uint32_t *node)
{
	const struct tree *tree = pprof->tree;
	const struct tree_node *nodes = tree->nodes.at;
	uint32_t leaf = *node, holder = leaf;
	uint64_t known = map_get(&pprof->located, leaf), id;

	if (known) {
		*node = (uint32_t)known;
		return (uint32_t)(known >> 32);
	}

	uint64_t key = pprof_site_key(0, &tree_label_of(tree, leaf)->site);

	while (nodes[holder].inlined &&
	       tree_label_of(tree, nodes[holder].parent)->role == LABEL_CODE) {
		holder = nodes[holder].parent;
		key = pprof_site_key(key, &tree_label_of(tree, holder)->site);
	}
	*node = nodes[holder].parent;
	if (pprof_intern(&pprof->locations, key, &id)) {
		struct buffer location = { 0 };

		proto_number(&location, LOCATION_ID, id);
		proto_number(&location, LOCATION_MAPPING,
			     pprof_mapping(pprof, &tree_label_of(tree, holder)->site));
		for (uint32_t at = leaf; at != *node; at = nodes[at].parent) {
			const struct site *site = &tree_label_of(tree, at)->site;

			proto_pair(&location, LOCATION_LINE, pprof_function(pprof, site),
				   site->line);
		}
		proto_message(&pprof->pending, PROFILE_LOCATION, &location);
	}
	map_put(&pprof->located, leaf, id << 32 | *node);
	return (uint32_t)id;
}

static uint64_t pprof_truncated(struct pprof_encoder *pprof)
{
	const struct site site = { .function = "[truncated]", .module = "", .file = "" };
	struct buffer location = { 0 };
	uint64_t id;

	if (!pprof_intern(&pprof->locations, pprof_site_key(0, &site), &id))
		return id;
	proto_number(&location, LOCATION_ID, id);
	proto_pair(&location, LOCATION_LINE, pprof_function(pprof, &site), 0);
	proto_message(&pprof->pending, PROFILE_LOCATION, &location);
	return id;
}

void pprof_add_sample(struct pprof_encoder *pprof, const struct tree *tree, uint32_t leaf,
		      const uint64_t *values, size_t value_count, const struct keys *labels)
{
	const struct tree_group *group = &tree->groups.at[tree_label_of(tree, leaf)->group];
	struct buffer sample = { 0 }, locations = { 0 };
	size_t frames = 0;

	if (pprof->tree != tree)
		map_deinit(&pprof->located);
	pprof->tree = tree;
	for (uint32_t node = leaf; node != group->node;) {
		if (++frames == pprof->most_frames) {
			buffer_varint(&locations, pprof_truncated(pprof));
			break;
		}
		buffer_varint(&locations, pprof_locate(pprof, &node));
	}
	proto_message(&sample, SAMPLE_LOCATIONS, &locations);
	for (size_t i = 0; i < value_count; i++)
		proto_number(&sample, SAMPLE_VALUE, values[i]);
	for (enum key key = KEY_PROCESS; key < KEY_COUNT; key++) {
		const char *text = group->values[key - KEY_PROCESS].text;

		if (text && *text && keys_have(labels, key))
			proto_pair(&sample, SAMPLE_LABEL, pprof_string(pprof, key_name(key)),
				   pprof_string(pprof, text));
	}
	proto_message(&pprof->pending, PROFILE_SAMPLE, &sample);
	pprof->samples++;
	pprof_flush(pprof);
}

const char *pprof_unit(const struct event_type *type)
{
	return type->unit == UNIT_COUNT ? "count" : event_unit_name(type->unit);
}

const char *pprof_type_name(const struct tree *tree)
{
	return tree->type->pprof_name ? tree->type->pprof_name : tree->event_name;
}

void pprof_add_type(struct pprof_encoder *pprof, const char *name, const char *unit,
		    bool is_default)
{
	uint64_t id = pprof_string(pprof, name);

	proto_pair(&pprof->pending, PROFILE_SAMPLE_TYPE, id, pprof_string(pprof, unit));
	if (is_default)
		proto_number(&pprof->pending, PROFILE_DEFAULT_TYPE, id);
}

void pprof_describe(struct pprof_encoder *pprof, const struct tree *tree, const char *name,
		    uint64_t began)
{
	struct amount all = tree->nodes.at[0].total[SIDE_NOW];
	struct window window = tree->windows[SIDE_NOW];
	/* Heap profiles share one period type. */
	uint64_t type = pprof_string(pprof, tree->type->unit == UNIT_BYTES ? "space" : name);

	proto_pair(&pprof->pending, PROFILE_PERIOD_TYPE, type,
		   pprof_string(pprof, pprof_unit(tree->type)));
	if (tree->type->unit == UNIT_BYTES)
		proto_number(&pprof->pending, PROFILE_PERIOD, MAX(tree->byte_period, 1));
	else
		proto_number(&pprof->pending, PROFILE_PERIOD,
			     all.samples ? all.weight / all.samples : 0);
	proto_number(&pprof->pending, PROFILE_TIME, began ? began + window.from : 0);
	proto_number(&pprof->pending, PROFILE_DURATION, window.to - window.from);
}

void pprof_add_program(struct pprof_encoder *pprof, const struct tree *tree)
{
	vec_for_each(label, &tree->labels)
		if (label->site.kind == SITE_USER && !pprof->mappings.count)
			pprof_mapping(pprof, &label->site);
}

void pprof_begin(struct pprof_encoder *pprof, FILE *out)
{
	*pprof = (struct pprof_encoder){ .out = gzip_open(out) };
	pprof_string(pprof, "");
}

void pprof_end(struct pprof_encoder *pprof)
{
	pprof_flush(pprof);
	fclose(pprof->out);
	vec_free(&pprof->pending);
	map_deinit(&pprof->strings);
	map_deinit(&pprof->mappings);
	map_deinit(&pprof->functions);
	map_deinit(&pprof->locations);
	map_deinit(&pprof->located);
}
