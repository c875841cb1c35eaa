// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/probe/inlined.h"

#include <fcntl.h>
#include <xxhash.h>

#include "base/shorten.h"
#include "symbols/dwarf/names.h"
#include "symbols/dwarf/scopes.h"

enum {
	LISTED_MAX = 4,
	LISTED_WIDTH = 80
};

struct inliners {
	const struct probe_name *name;
	enum name_match least;
	struct map listed; /* by the hash of a name */
	struct buffer *text;
};

static const char *scope_name(struct dw_names *names, const struct dw_unit *unit,
			      const struct dw_scope *scope, bool qualify)
{
	return dw_names_get(names, (struct dw_place){ unit, unit->offset + scope->die },
			    qualify && unit->is_cplusplus);
}

static void inliners_add(struct inliners *inliners, const char *name)
{
	uint64_t key = XXH3_64bits(name, strlen(name));

	if (map_get(&inliners->listed, key) || inliners->listed.count > LISTED_MAX)
		return;

	AUTO_FREE char *shown = name_shorten(name, LISTED_WIDTH);

	if (inliners->listed.count == LISTED_MAX)
		buffer_printf(inliners->text, " and others");
	else
		buffer_printf(inliners->text, "%s%s", inliners->listed.count ? ", " : "", shown);
	map_put(&inliners->listed, key, 1);
}

static void inliners_search_unit(struct inliners *inliners, const struct dw_unit *unit)
{
	CLEANUP(dw_scopes_deinit) struct dw_scopes scopes = { 0 };
	CLEANUP(dw_names_deinit) struct dw_names plain = { 0 };
	CLEANUP(dw_names_deinit) struct dw_names qualified = { 0 };

	dw_scopes_load(&scopes, unit);
	vec_for_each(scope, &scopes.list) {
		const struct dw_scope *host = scope;

		/* Finding a name's namespaces is slow. */
		if (!scope->caller ||
		    !strstr(scope_name(&plain, unit, scope, false), inliners->name->word) ||
		    probe_name_match(inliners->name, scope_name(&qualified, unit, scope, true)) <
			    inliners->least)
			continue;
		while (host->caller)
			host = dw_scopes_get(&scopes, host->caller);
		inliners_add(inliners, scope_name(&qualified, unit, host, true));
	}
}

/* A quick way out for a mistyped name. Compilers keep all but the shortest names in .debug_str. */
static bool may_have_name(struct dw_object *object, const char *word)
{
	struct cursor strings = dw_section_read(&object->sections[DW_STR], 0, UINT64_MAX);

	return strlen(word) < sizeof(uint32_t) || !strings.left ||
	       memmem(strings.at, strings.left, word, strlen(word));
}

bool probe_list_inliners(const struct probe_file *file, const struct probe_name *name,
			 enum name_match least, uint64_t most, struct buffer *text)
{
	struct dw_object *object = dw_object_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0))
					   ?: dw_object_open(probe_file_open_debug(file));
	struct inliners inliners = { .name = name, .least = least, .text = text };
	struct dw_unit unit;
	struct dw_die root;

	if (!object)
		return false;
	if (object->sections[DW_STR].extent.size <= most && !may_have_name(object, name->word))
		most = 0;
	for (uint64_t at = 0; inliners.listed.count <= LISTED_MAX &&
			      dw_unit_read_header(&unit, object, at) && unit.end <= most;
	     at = unit.end) {
		dw_object_allow(object);
		if (dw_unit_read_root(&unit, &root))
			inliners_search_unit(&inliners, &unit);
		dw_object_trim(object);
	}

	bool any = inliners.listed.count;

	map_deinit(&inliners.listed);
	dw_object_destroy(object);
	return any;
}
