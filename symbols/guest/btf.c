// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks up members of structs in BTF, the kernel's compact description of its types. */
#include "symbols/guest/btf.h"

#include "base/cursor.h"
#include "base/vec.h"

enum {
	BTF_MAGIC = 0xeb9f,
	TYPE_BYTES = 12,
	MEMBER_BYTES = 12,
	STEPS_MAX = 1 << 16, /* for one look-up, since types may contain themselves */
	NESTING_MAX = 8,
	OFFSET_MAX = 1 << 20,
};

enum kind {
	KIND_INT = 1,
	KIND_ARRAY = 3,
	KIND_STRUCT,
	KIND_UNION,
	KIND_ENUM,
	KIND_TYPEDEF = 8,
	KIND_VOLATILE,
	KIND_CONST,
	KIND_RESTRICT,
	KIND_FUNC_PROTO = 13,
	KIND_VAR,
	KIND_DATASEC,
	KIND_DECL_TAG = 17,
	KIND_TYPE_TAG,
	KIND_ENUM64,
	KINDS
};

/* What follows a type: so many bytes, and so many more for each of its items. */
static const struct {
	uint8_t fixed, each;
} trailers[KINDS] = {
	[KIND_INT] = { 4, 0 },	   [KIND_ARRAY] = { 12, 0 },   [KIND_STRUCT] = { 0, 12 },
	[KIND_UNION] = { 0, 12 },  [KIND_ENUM] = { 0, 8 },     [KIND_FUNC_PROTO] = { 0, 8 },
	[KIND_VAR] = { 4, 0 },	   [KIND_DATASEC] = { 0, 12 }, [KIND_DECL_TAG] = { 4, 0 },
	[KIND_ENUM64] = { 0, 12 },
};

struct type {
	uint32_t name, target;
	uint8_t kind;
	bool has_bit_fields;
	struct cursor trailer;
};

struct btf {
	VEC(struct type) types; /* by id */
	struct cursor strings;
	unsigned steps;
	bool is_whole; /* no member was missing since this was set */
};

static struct cursor btf_section(struct cursor *header, struct cursor body)
{
	cursor_take(&body, cursor_u32(header));
	return cursor_split(&body, cursor_u32(header));
}

/* Stops at a kind that is newer than this code; the types before it still serve. */
static void btf_parse(struct btf *btf, const void *bytes, size_t size)
{
	struct cursor header = cursor_over(bytes, size), body = header;

	vec_extend(&btf->types, 1);
	if (cursor_u16(&header) != BTF_MAGIC)
		return;
	cursor_take(&header, 2); /* the version and flags */
	cursor_take(&body, cursor_u32(&header));

	struct cursor types = btf_section(&header, body);

	btf->strings = btf_section(&header, body);
	while (types.left >= TYPE_BYTES) {
		struct type type = { .name = cursor_u32(&types) };
		uint32_t info = cursor_u32(&types);

		type.target = cursor_u32(&types);
		type.kind = info >> 24 & 0x7f;
		type.has_bit_fields = info >> 31;
		if (type.kind >= KINDS)
			return;
		type.trailer = cursor_split(&types, trailers[type.kind].fixed +
							    trailers[type.kind].each *
								    (uint64_t)(info & 0xffffff));
		vec_push(&btf->types, type);
	}
}

static bool btf_is_named(const struct btf *btf, uint32_t name, const char *text, size_t length)
{
	return name + length < btf->strings.left && !btf->strings.at[name + length] &&
	       !memcmp(btf->strings.at + name, text, length);
}

/* The struct or union behind any typedefs and qualifiers, or of an array's first item; or NULL. */
static const struct type *btf_aggregate(const struct btf *btf, uint32_t id)
{
	for (unsigned depth = 0; id < btf->types.count && depth < NESTING_MAX; depth++) {
		struct type type = btf->types.at[id];

		if (type.kind == KIND_STRUCT || type.kind == KIND_UNION)
			return &btf->types.at[id];
		if (type.kind == KIND_ARRAY)
			id = cursor_u32(&type.trailer);
		else if ((type.kind >= KIND_TYPEDEF && type.kind <= KIND_RESTRICT) ||
			 type.kind == KIND_TYPE_TAG)
			id = type.target;
		else
			break;
	}
	return NULL;
}

/* Follows a path such as "arch.num_orcs", also through anonymous members. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static uint32_t btf_follow(struct btf *btf, const struct type *type, const char *path,
			   unsigned depth)
{
	size_t length = strcspn(path, ".");

	if (!type || depth > NESTING_MAX)
		return GUEST_NO_MEMBER;
	for (struct cursor members = type->trailer;
	     members.left >= MEMBER_BYTES && btf->steps++ < STEPS_MAX;) {
		uint32_t name = cursor_u32(&members), id = cursor_u32(&members);
		uint32_t bits = cursor_u32(&members), inner = GUEST_NO_MEMBER;
		uint32_t offset = (type->has_bit_fields ? bits & 0xffffff : bits) / 8;

		if (!name)
			inner = btf_follow(btf, btf_aggregate(btf, id), path, depth + 1);
		else if (btf_is_named(btf, name, path, length))
			inner = path[length] ? btf_follow(btf, btf_aggregate(btf, id),
							  path + length + 1, depth + 1)
					     : 0;
		if (inner != GUEST_NO_MEMBER && offset + inner < OFFSET_MAX)
			return offset + inner;
	}
	return GUEST_NO_MEMBER;
}

static uint32_t btf_find(struct btf *btf, const char *name, const char *path)
{
	uint32_t offset = GUEST_NO_MEMBER;
	size_t length = strlen(name);

	btf->steps = 0;
	vec_for_each(type, &btf->types)
		if (type->kind == KIND_STRUCT && btf_is_named(btf, type->name, name, length) &&
		    (offset = btf_follow(btf, type, path, 0)) != GUEST_NO_MEMBER)
			break;
	return offset;
}

static uint32_t btf_need(struct btf *btf, const char *name, const char *path)
{
	uint32_t offset = btf_find(btf, name, path);

	btf->is_whole &= offset != GUEST_NO_MEMBER;
	return offset;
}

static void find_task(struct guest_structs *structs, struct btf *btf)
{
	btf->is_whole = true;
	structs->task.tasks = btf_need(btf, "task_struct", "tasks");
	structs->task.thread_node = btf_need(btf, "task_struct", "thread_node");
	structs->task.signal = btf_need(btf, "task_struct", "signal");
	structs->task.group_leader = btf_need(btf, "task_struct", "group_leader");
	structs->task.tgid = btf_need(btf, "task_struct", "tgid");
	structs->task.comm = btf_need(btf, "task_struct", "comm");
	structs->task.stack = btf_need(btf, "task_struct", "stack");
	structs->task.mm = btf_need(btf, "task_struct", "mm");
	structs->task.start_time = btf_need(btf, "task_struct", "start_time");
	structs->task.signal_threads = btf_need(btf, "signal_struct", "thread_head");
	structs->task.mm_pgd = btf_need(btf, "mm_struct", "pgd");
	structs->task.is_known = btf->is_whole;
}

static void find_module(struct guest_structs *structs, struct btf *btf)
{
	/* From 6.4 a module has an array of memory areas, whose first is its code. */
	bool has_areas = btf_find(btf, "module", "mem") != GUEST_NO_MEMBER;

	btf->is_whole = true;
	structs->module.state = btf_need(btf, "module", "state");
	structs->module.list = btf_need(btf, "module", "list");
	structs->module.text = btf_need(btf, "module", has_areas ? "mem.base" : "core_layout.base");
	structs->module.text_size =
		btf_need(btf, "module", has_areas ? "mem.size" : "core_layout.text_size");
	structs->module.kallsyms = btf_need(btf, "module", "kallsyms");
	structs->module.symbols = btf_need(btf, "mod_kallsyms", "symtab");
	structs->module.symbol_count = btf_need(btf, "mod_kallsyms", "num_symtab");
	structs->module.strings = btf_need(btf, "mod_kallsyms", "strtab");
	structs->module.is_known = btf->is_whole;
	structs->module.orc_count = btf_find(btf, "module", "arch.num_orcs");
	structs->module.orc_ips = btf_find(btf, "module", "arch.orc_unwind_ip");
	structs->module.orc_entries = btf_find(btf, "module", "arch.orc_unwind");
}

static void find_bpf(struct guest_structs *structs, struct btf *btf)
{
	btf->is_whole = true;
	structs->bpf.start = btf_need(btf, "bpf_ksym", "start");
	structs->bpf.end = btf_need(btf, "bpf_ksym", "end");
	structs->bpf.name = btf_need(btf, "bpf_ksym", "name");
	structs->bpf.list = btf_need(btf, "bpf_ksym", "lnode");
	structs->bpf.is_known = btf->is_whole;
}

void guest_structs_from_btf(struct guest_structs *structs, const void *bytes, size_t size)
{
	struct btf btf = { 0 };

	btf_parse(&btf, bytes, size);
	find_task(structs, &btf);
	find_module(structs, &btf);
	find_bpf(structs, &btf);
	vec_free(&btf.types);
}
