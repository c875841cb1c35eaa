// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes a compiled method's debug information: the methods inlined at an address, and lines. */
#include "symbols/runtime/jvm/jvm.h"

enum {
	INLINED_MAX = 128
};

struct jvm_pc *jvm_scopes_find(const struct jvm_blob *blob, uint64_t address)
{
	size_t low = 0, high = blob->pc_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (blob->code + blob->pcs[middle].offset < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < blob->pc_count ? &blob->pcs[low] : NULL;
}

/* Reads the ScopeDesc at `*scope`, and moves that to its caller's, or to 0. */
static const struct jvm_method *read_scope(struct jvm *jvm, const struct jvm_blob *blob,
					   uint32_t *scope, int64_t *bci)
{
	struct cursor cursor = blob->scopes;

	cursor_take(&cursor, *scope);
	*scope = jvm_read_compressed(jvm, &cursor);

	uint64_t index = jvm_read_compressed(jvm, &cursor);

	*bci = (int64_t)jvm_read_compressed(jvm, &cursor) - 1;
	if (cursor.failed || !index)
		return NULL;
	if (!*scope)
		return blob->method;

	/* Compiled code keeps its methods from being unloaded, but only while it lasts. */
	const struct jvm_method *method = jvm_method_since(
		jvm, jvm_field(blob->metadata, 8 * (index - 1), 8), blob->lifetime.first_seen);

	return method && blob->gone_at && method->lifetime.first_seen > blob->lifetime.last_seen
		       ? NULL
		       : method;
}

const struct jvm_method *jvm_scopes_innermost(struct jvm *jvm, const struct jvm_blob *blob,
					      const struct jvm_pc *pc, int64_t *bci)
{
	uint32_t scope = pc->scope;

	return read_scope(jvm, blob, &scope, bci);
}

uint64_t jvm_scopes_frame(struct jvm *jvm, const struct jvm_blob *blob, struct jvm_pc *pc)
{
	struct runtime_place places[INLINED_MAX];
	const struct jvm_method *inlined = NULL;
	size_t count = 0;

	if (pc->frame)
		return pc->frame;
	for (uint32_t scope = pc->scope; scope; count++) {
		int64_t bci;
		const struct jvm_method *method = read_scope(jvm, blob, &scope, &bci);

		if (!method || count == INLINED_MAX)
			return 0;
		/* Its class may have been unloaded since the code was read. */
		if (inlined && jvm_method_invokes(jvm, method, bci, inlined) == JVM_CONTRADICTED)
			return 0;
		inlined = method;
		places[count] = jvm_method_place(jvm, method, bci);
		places[count].flags |= FUNCTION_COMPILED;
	}
	pc->frame = runtime_frame(jvm->runtime, places, count);
	return pc->frame;
}
