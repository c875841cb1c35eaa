// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/names.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "base/text.h"
#include "symbols/elf/demangle.h"

/* Bounds, because references can form cycles. */
enum {
	HOPS_MAX = 16,
	NESTING_MAX = 64,
	FUNCTIONS_NESTED_MAX = 8
};

struct ancestors {
	uint64_t offsets[NESTING_MAX]; /* outermost first, from the unit's root on */
	size_t count;
};

static void add_name(struct buffer *text, struct dw_place place, unsigned qualify);

/* Entries do not point at their parents, so this descends from the root. */
static void find_ancestors(struct dw_place place, struct ancestors *found)
{
	struct dw_walk walk = dw_die_walk(place.unit, place.unit->root);
	struct dw_die die;

	found->count = 0;
	while (found->count < NESTING_MAX && dw_die_next(&walk) && walk.offset < place.offset &&
	       dw_object_spend(place.unit->linked, 1)) {
		if (!walk.has_children) {
			dw_die_skip(&walk);
			found->count -= !walk.tag && found->count;
			continue;
		}
		dw_die_read(&walk, &die);

		struct dw_place sibling = dw_unit_follow(place.unit, die.at[DW_SLOT_SIBLING]);

		if (sibling.unit && sibling.offset <= place.offset)
			dw_die_jump(&walk, sibling.offset);
		else
			found->offsets[found->count++] = walk.offset;
	}
}

struct dw_place dw_names_parent(struct dw_place place)
{
	struct ancestors ancestors;

	find_ancestors(place, &ancestors);
	place.offset = ancestors.count ? ancestors.offsets[ancestors.count - 1] : place.offset;
	return place;
}

static void add_container(struct buffer *text, struct dw_place place, const char *unnamed_type)
{
	struct dw_die die;
	uint32_t tag = dw_die_at(place, &die);
	bool is_type = tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
		       tag == DW_TAG_union_type;

	if (is_type || tag == DW_TAG_namespace)
		buffer_printf(text, "%s::",
			      dw_unit_string(place.unit, die.at[DW_SLOT_NAME])
				      ?: is_type ? unnamed_type
						 : "(anonymous namespace)");
}

static void add_qualifiers(struct buffer *text, struct dw_place place, const char *name,
			   unsigned qualify)
{
	const char *unnamed_type =
		text_starts_with(name, "operator()") ? "{lambda}" : "{unnamed type}";
	struct ancestors ancestors;
	struct dw_die die;
	size_t first;

	find_ancestors(place, &ancestors);
	/* An enclosing function's own name holds all that lies further out. */
	for (first = ancestors.count; first; first--) {
		place.offset = ancestors.offsets[first - 1];
		if (dw_die_at(place, &die) == DW_TAG_subprogram) {
			add_name(text, place, qualify - 1);
			buffer_printf(text, "::");
			break;
		}
	}
	for (size_t i = first; i < ancestors.count; i++)
		add_container(text, (struct dw_place){ place.unit, ancestors.offsets[i] },
			      unnamed_type);
}

/* False unless it can be demangled. In C a linkage name is an alias, such as __GI_memcpy. */
static bool add_mangled(struct buffer *text, const char *linkage_name)
{
	AUTO_FREE char *demangled = linkage_name ? demangle_or_fail(linkage_name) : NULL;

	if (demangled)
		buffer_printf(text, "%s", demangled);
	return demangled;
}

/* `qualify` is how many enclosing functions may still be named. */
static void add_name(struct buffer *text, struct dw_place place, unsigned qualify)
{
	struct dw_place declaration = place;
	const char *name = NULL;
	struct dw_die die;

	for (int hops = 0; hops < HOPS_MAX && dw_die_at(place, &die); hops++) {
		if (add_mangled(text, dw_unit_string(place.unit, die.at[DW_SLOT_LINKAGE_NAME])))
			return;
		name = name ?: dw_unit_string(place.unit, die.at[DW_SLOT_NAME]);
		declaration = place;
		place = dw_unit_follow(place.unit, die.at[DW_SLOT_ORIGIN]);
	}
	if (!name)
		return;
	if (qualify)
		add_qualifiers(text, declaration, name, qualify);
	buffer_printf(text, "%s", name);
}

const char *dw_names_get(struct dw_names *names, struct dw_place place, bool qualify)
{
	struct dw_die die;

	/* All the inlined copies of a function share its name. */
	if (dw_die_at(place, &die) == DW_TAG_inlined_subroutine && die.at[DW_SLOT_ORIGIN].form)
		place = dw_unit_follow(place.unit, die.at[DW_SLOT_ORIGIN]);

	uint64_t key = map_mix((uintptr_t)place.unit, place.offset);
	const char *name = map_get_pointer(&names->by_place, key);

	if (!name) {
		struct buffer text = { 0 };

		add_name(&text, place, qualify ? FUNCTIONS_NESTED_MAX : 0);
		name = arena_strdup(&names->text, buffer_text(&text));
		map_put_pointer(&names->by_place, key, name);
		vec_free(&text);
	}
	return name;
}

void dw_names_deinit(struct dw_names *names)
{
	map_deinit(&names->by_place);
	arena_deinit(&names->text);
}
