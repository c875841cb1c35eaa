// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/grow.h"

#include <inttypes.h>

void grower_deinit(struct grower *grower)
{
	pairing_deinit(&grower->pairing);
	map_deinit(&grower->labels);
	map_deinit(&grower->texts);
	map_deinit(&grower->children);
}

static uint64_t grow_in_group(const struct tree *tree, uint32_t group, uint64_t id)
{
	return tree->groups.at[group].id ? map_mix(tree->groups.at[group].id, id) : id;
}

static struct tree_label *grow_new_label(struct grower *grower, uint64_t key, uint32_t group)
{
	struct tree_label *label = vec_extend(&grower->tree->labels, 1);

	map_put(&grower->labels, key, grower->tree->labels.count);
	label->group = group;
	return label;
}

uint32_t grow_label(struct grower *grower, uint32_t group, enum label_role role, const char *name)
{
	uint64_t id = grow_in_group(grower->tree, group, map_mix(site_hash(name), role));
	uint32_t place = (uint32_t)map_get(&grower->labels, id);

	if (place)
		return place - 1;

	struct tree_label *label = grow_new_label(grower, id, group);

	label->id = id;
	label->role = role;
	label->name = name;
	label->site = (struct site){
		.function = name, .module = "", .module_name = "", .build_id = "", .file = ""
	};
	return (uint32_t)grower->tree->labels.count - 1;
}

/* Code with no line is told apart by its function, and code with no file by its module. */
static uint64_t grow_site_id(const struct keys *by, const struct site *site,
			     const struct grower *pairer)
{
	bool by_name = pairer;
	bool by_line = keys_have(by, KEY_LINE), by_file = by_line || keys_have(by, KEY_FILE);
	uint64_t id = 0;

	if (keys_have(by, KEY_FUNCTION) || (by_line && !*site->file))
		id = by_name ? pairing_key(&pairer->pairing, site, pairer->adds_baseline)
			     : site->function_id;
	if (keys_have(by, KEY_MODULE) ? by_name || !id : !id && by_file && !*site->file)
		id = map_mix(id, site_hash(by_name ? site->module_name : site->module));
	if (by_file)
		id = map_mix(id + site_hash(by_name ? site_module_name(site->file) : site->file),
			     by_line ? site->line : 0);
	return id;
}

/* Many sites share the text of a module or file. */
static const char *grow_shared_text(struct grower *grower, const char *text)
{
	const char *copy = map_get_pointer(&grower->texts, (uintptr_t)text);

	if (!copy) {
		copy = arena_strdup(&grower->tree->arena, text);
		map_put_pointer(&grower->texts, (uintptr_t)text, copy);
	}
	return copy;
}

static const char *grow_site_name(struct tree *tree, const struct site *site)
{
	bool by_function = keys_have(&tree->by, KEY_FUNCTION);
	enum key place = keys_have(&tree->by, KEY_LINE)	  ? KEY_LINE
			 : keys_have(&tree->by, KEY_FILE) ? KEY_FILE
							  : KEY_MODULE;

	if (by_function && (place == KEY_MODULE || !*site->file))
		return site->function;

	AUTO_FREE char *text = key_site_text(place, site);
	AUTO_FREE char *both = by_function ? mem_printf("%s (%s)", site->function, text) : NULL;

	return arena_strdup(&tree->arena, both ? both : text);
}

uint32_t grow_site_label(struct grower *grower, uint32_t group, const struct site *site)
{
	struct tree *tree = grower->tree;
	uint64_t key = grow_in_group(
		tree, group, grow_site_id(&tree->by, site, grower->by_name ? grower : NULL));
	uint32_t place = (uint32_t)map_get(&grower->labels, key);

	if (place) {
		tree->labels.at[place - 1].site.inlined &= site->inlined;
		return place - 1;
	}

	struct tree_label *label = grow_new_label(grower, key, group);

	label->site = pairing_site(&grower->pairing, site, grower->adds_baseline);
	label->id = grower->by_name ? grow_in_group(tree, group,
						    grow_site_id(&tree->by, &label->site, NULL))
				    : key;
	label->role = LABEL_CODE;
	label->site.inlined &= keys_have(&tree->by, KEY_FUNCTION);
	label->site.function = arena_strdup(&tree->arena, label->site.function);
	label->site.module = grow_shared_text(grower, site->module);
	label->site.module_name = label->site.module + (site->module_name - site->module);
	label->site.build_id = grow_shared_text(grower, site->build_id);
	label->site.file = grow_shared_text(grower, site->file);
	label->name = grow_site_name(tree, &label->site);
	return (uint32_t)tree->labels.count - 1;
}

uint32_t grow_child(struct grower *grower, uint32_t parent, uint32_t label, bool inlined)
{
	struct tree *tree = grower->tree;
	uint32_t first = tree->nodes.at[parent].child, id = (uint32_t)tree->nodes.count;

	if (first) {
		uint64_t key = (uint64_t)parent << 32 | label << 1 | inlined;

		if (tree->nodes.at[first].label == label &&
		    tree->nodes.at[first].inlined == inlined)
			return first;

		uint32_t known = (uint32_t)map_get(&grower->children, key);

		if (known)
			return known;
		map_put(&grower->children, key, id);
	}
	vec_reserve(&tree->nodes, tree->nodes.count + 1);

	struct tree_node *nodes = tree->nodes.at;

	nodes[tree->nodes.count++] = (struct tree_node){
		.id = map_mix(nodes[parent].id, tree->labels.at[label].id + inlined),
		.label = label,
		.parent = parent,
		.sibling = first ? nodes[first].sibling : 0,
		.depth = nodes[parent].depth + 1,
		.inlined = inlined,
	};
	*(first ? &nodes[first].sibling : &nodes[parent].child) = id;
	return id;
}
