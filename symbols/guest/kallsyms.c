// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each symbol is a length and that many bytes, and each byte stands for one of 256 tokens. Their
 * text together is the type letter and the name. A parallel table has a 32-bit offset for each.
 */
#include "symbols/guest/kallsyms.h"

#include "base/cursor.h"
#include "symbols/kernel/kallsyms.h"

#define NAMES_MAX (32 * MIB)

enum {
	SYMBOLS_MAX = 1 << 20,
	TOKENS = 256,
	TOKEN_BYTES_MAX = 1 << 16,
	NAME_BYTES = 512 + 2, /* KSYM_NAME_LEN, with the type */
};

enum offset_format {
	OFFSET_ABSOLUTE_PERCPU, /* until 6.14: positive ones are addresses, the rest count down */
	OFFSET_FROM_BASE,
	OFFSET_FROM_ITSELF, /* as in 7.2 */
	OFFSET_FORMATS
};

struct tables {
	const struct vmcoreinfo *info;
	uint32_t count;
	uint64_t base;
	struct buffer names, tokens, offsets;
	uint16_t token_starts[TOKENS];
};

#define VARIABLE(name, member)                                 \
	{                                                      \
		name, offsetof(struct guest_variables, member) \
	}

static const struct {
	const char *name;
	size_t offset;
} wanted[] = {
	VARIABLE("_etext", text_end),
	VARIABLE("_einittext", init_text_end),
	VARIABLE("orc_sort_cmp", orc_unwinder),
	VARIABLE("kasan_report", kasan),
	VARIABLE("__start_orc_unwind_ip", orc_ips),
	VARIABLE("__stop_orc_unwind_ip", orc_ips_end),
	VARIABLE("__start_orc_unwind", orc_entries),
	VARIABLE("__start_BTF", btf),
	VARIABLE("__stop_BTF", btf_end),
	VARIABLE("tick_next_period", clock),
	VARIABLE("modules", modules),
	VARIABLE("bpf_kallsyms", bpf_programs),
	VARIABLE("init_task", init_task),
	VARIABLE("nr_cpu_ids", cpu_count),
	VARIABLE("__per_cpu_offset", cpu_offsets),
	VARIABLE("current_task", current_task),
	VARIABLE("pcpu_hot", current_task), /* its first member, from 6.2 to 6.14 */
	VARIABLE("idle_threads", idle_threads),
};

static bool read_table(struct memory *memory, uint64_t address, uint64_t size, struct buffer *into)
{
	return size && size <= MEMORY_READ_MAX &&
	       memory_read(memory, address, vec_extend(into, size), size);
}

/* The sizes of the names and the tokens are not stored, but each ends before the next table. */
static bool tables_read(struct tables *tables, struct memory *memory)
{
	const struct vmcoreinfo *info = tables->info;
	uint64_t token_bytes = info->kallsyms.token_index - info->kallsyms.token_table;

	tables->count = memory_u32(memory, info->kallsyms.count);
	tables->base = memory_u64(memory, info->kallsyms.relative_base);
	return tables->count <= SYMBOLS_MAX && token_bytes <= TOKEN_BYTES_MAX &&
	       read_table(memory, info->kallsyms.offsets, 4 * (uint64_t)tables->count,
			  &tables->offsets) &&
	       read_table(memory, info->kallsyms.names,
			  info->kallsyms.token_table - info->kallsyms.names, &tables->names) &&
	       read_table(memory, info->kallsyms.token_table, token_bytes, &tables->tokens) &&
	       memory_read(memory, info->kallsyms.token_index, tables->token_starts,
			   sizeof(tables->token_starts)) &&
	       buffer_text(&tables->tokens);
}

/* Expands the next symbol into its type and name. */
static bool tables_expand(const struct tables *tables, struct cursor *names, char text[NAME_BYTES])
{
	size_t length = cursor_u8(names), size = 0;

	if (length & 0x80)
		length = (length & 0x7f) | (size_t)cursor_u8(names) << 7;

	const uint8_t *bytes = cursor_take(names, length);

	for (size_t i = 0; bytes && i < length; i++) {
		size_t start = MIN(tables->token_starts[bytes[i]], tables->tokens.count);

		for (const char *at = tables->tokens.at + start; *at && size < NAME_BYTES - 1; at++)
			text[size++] = *at;
	}
	text[size] = '\0';
	return size;
}

static uint64_t tables_address(const struct tables *tables, enum offset_format format, size_t index)
{
	int32_t offset;

	memcpy(&offset, tables->offsets.at + 4 * index, 4);
	switch (format) {
	case OFFSET_ABSOLUTE_PERCPU:
		return offset >= 0 ? (uint64_t)offset : tables->base - 1 - (uint64_t)offset;
	case OFFSET_FROM_BASE:
		return tables->base + (uint32_t)offset;
	default:
		return tables->info->kallsyms.offsets + 4 * index + (uint64_t)offset;
	}
}

/* The right format is the one that puts _stext where VMCOREINFO has it. */
static enum offset_format tables_find_format(const struct tables *tables)
{
	struct cursor names = cursor_over(tables->names.at, tables->names.count);
	char text[NAME_BYTES];

	for (size_t i = 0; i < tables->count && tables_expand(tables, &names, text); i++)
		for (enum offset_format format = 0; format < OFFSET_FORMATS; format++)
			if (tables_address(tables, format, i) == tables->info->stext &&
			    !strcmp(text + 1, "_stext"))
				return format;
	return OFFSET_FORMATS;
}

static void note_variable(struct guest_variables *variables, const struct kallsyms_line *line)
{
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (*line->name == *wanted[i].name && !strcmp(line->name, wanted[i].name))
			*(uint64_t *)((char *)variables + wanted[i].offset) = line->address;
}

static bool tables_decode(const struct tables *tables, struct symtab *table,
			  struct guest_variables *variables)
{
	enum offset_format format = tables_find_format(tables);
	struct cursor names = cursor_over(tables->names.at, tables->names.count);
	char text[NAME_BYTES];

	if (format == OFFSET_FORMATS)
		return false;
	for (size_t i = 0; i < tables->count; i++) {
		if (!tables_expand(tables, &names, text) || table->names.count > NAMES_MAX)
			return false;

		struct kallsyms_line line = { .address = tables_address(tables, format, i),
					      .name = text + 1,
					      .is_code = strchr("tTwW", *text),
					      .rank = *text == 'T'   ? RANK_GLOBAL
						      : *text == 'W' ? RANK_WEAK
								     : RANK_LOCAL };

		note_variable(variables, &line);
		kallsyms_add(table, &line, KERNEL_FUNCTION_MAX);
	}
	symtab_sort(table);
	return true;
}

bool guest_kallsyms_read(struct memory *memory, const struct vmcoreinfo *info, struct symtab *table,
			 struct guest_variables *variables)
{
	struct tables tables = { .info = info };
	bool ok = tables_read(&tables, memory) && tables_decode(&tables, table, variables);

	vec_free(&tables.names);
	vec_free(&tables.tokens);
	vec_free(&tables.offsets);
	return ok;
}
