// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/go.h"

#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
	MODULE_TEXT_WORD = 22, /* in runtime.moduledata */
};

struct go_function {
	uint64_t start, size;
	uint32_t depths; /* where its table of stack depths starts in `values` */
	uint8_t flags;
};

struct go_table {
	VEC(struct go_function) functions;
	uint8_t *values;
	size_t values_size;
	uint8_t quantum; /* the unit of distances in code */
};

struct go_header {
	uint32_t magic;
	uint8_t quantum, word_size;
	uint64_t address, count, text;
	struct cursor names, values, functions;
};

static struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
	cursor_take(&cursor, offset);
	return cursor;
}

static bool go_header_read(struct go_header *header, struct cursor all)
{
	struct cursor cursor = all;
	uint64_t words[8];

	header->magic = cursor_u32(&cursor);
	if (cursor_u16(&cursor) || (header->magic != MAGIC_1_18 && header->magic != MAGIC_1_20))
		return false;
	header->quantum = cursor_u8(&cursor);

	uint8_t word_size = cursor_u8(&cursor);

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = cursor_uint(&cursor, word_size);
	header->word_size = word_size;
	header->count = words[0];
	header->text = words[2];
	header->names = cursor_from(all, words[3]);
	header->values = cursor_from(all, words[6]);
	header->functions = cursor_from(all, words[7]);
	return !cursor.failed && (word_size == 4 || word_size == 8) && header->count &&
	       header->count < header->functions.left / 8 && words[3] < words[6] &&
	       words[6] < words[7];
}

/* An outside linker merges the table of a PIE into .data.rel.ro. */
static bool go_header_find(struct go_header *header, Elf *elf)
{
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	GElf_Shdr section;

	if (!image_section(elf, ".go.buildinfo", &section))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		const Elf_Data *data = image_data(image_section(elf, homes[i], &section));

		for (size_t at = 0; data && at < data->d_size; at += 8) {
			header->address = section.sh_addr + at;
			if (go_header_read(header,
					   cursor_from(cursor_over(data->d_buf, data->d_size), at)))
				return true;
		}
	}
	return false;
}

/* What a relocation puts at an address, or 0. Some linkers leave only zeros there. */
static uint64_t relocated_word(Elf *elf, uint64_t address)
{
	GElf_Shdr section;
	GElf_Rela entry;

	image_for_each_section(each, &section, elf) {
		Elf_Data *data = section.sh_type == SHT_RELA ? image_data(each) : NULL;

		for (int i = 0; gelf_getrela(data, i, &entry); i++)
			if (entry.r_offset == address)
				return entry.r_addend;
	}
	return 0;
}

/* Where Go's code starts, or 0. From Go 1.26 on, the module's data says so, and the table not. */
static uint64_t go_find_text(const struct go_header *header, Elf *elf)
{
	GElf_Shdr section;
	const Elf_Data *module = image_data(image_section(elf, ".go.module", &section));
	uint64_t size = header->word_size;

	if (!module)
		return header->text ?: relocated_word(elf, header->address + 8 + 2 * size);

	struct cursor word =
		cursor_from(cursor_over(module->d_buf, module->d_size), MODULE_TEXT_WORD * size);

	return cursor_uint(&word, size)
		       ?: relocated_word(elf, section.sh_addr + MODULE_TEXT_WORD * size);
}

static void go_table_add(struct go_table *table, const struct go_header *header, uint64_t index,
			 struct symtab *names)
{
	struct cursor pair = cursor_from(header->functions, 8 * index);
	uint32_t start = cursor_u32(&pair), offset = cursor_u32(&pair), end = cursor_u32(&pair);
	struct cursor record = cursor_from(header->functions, (uint64_t)offset + 4);
	struct cursor name = cursor_from(header->names, cursor_u32(&record));
	struct go_function function = { .start = header->text + start, .size = end - start };

	cursor_take(&record, 8); /* args, deferreturn */
	function.depths = cursor_u32(&record);
	cursor_take(&record, header->magic == MAGIC_1_20 ? 21 : 17); /* up to funcID */
	function.flags = cursor_u8(&record);
	if (record.failed || end <= start)
		return;
	vec_push(&table->functions, function);
	symtab_add(names, cursor_string(&name), function.start, function.size, RANK_GLOBAL, false);
}

struct go_table *go_table_read(Elf *elf, struct symtab *names)
{
	struct go_header header;

	if (!go_header_find(&header, elf))
		return NULL;
	header.text = go_find_text(&header, elf);
	if (!header.text)
		return NULL;

	struct go_table *table = mem_new(struct go_table);

	table->quantum = header.quantum;
	table->values_size = header.values.left - header.functions.left;
	table->values = mem_copy(header.values.at, table->values_size);
	for (uint64_t i = 0; i < header.count; i++)
		go_table_add(table, &header, i, names);
	return table;
}

void go_table_destroy(struct go_table *table)
{
	if (!table)
		return;
	vec_free(&table->functions);
	free(table->values);
	free(table);
}

/* How far the stack pointer has moved since the entry, or -1. The table holds pairs of changes. */
static int64_t go_table_depth(const struct go_table *table, const struct go_function *function,
			      uint64_t address)
{
	struct cursor cursor =
		cursor_from(cursor_over(table->values, table->values_size), function->depths);
	int64_t depth = -1;

	for (uint64_t end = function->start; function->depths && !cursor.failed;) {
		uint32_t change = (uint32_t)cursor_varint(&cursor);

		if (!change && end != function->start)
			break;
		depth += (int32_t)(change >> 1 ^ -(change & 1));
		end += cursor_varint(&cursor) * table->quantum;
		if (address < end)
			return depth;
	}
	return -1;
}

static int compare_address(const void *key, const void *item)
{
	const struct go_function *function = item;
	uint64_t address = *(const uint64_t *)key;

	return address < function->start ? -1 : address - function->start >= function->size;
}

bool go_table_find_rule(const struct go_table *table, const struct architecture *arch,
			uint64_t address, struct rule *rule)
{
	const struct go_function *function =
		table && table->functions.count
			? bsearch(&address, table->functions.at, table->functions.count,
				  sizeof(*function), compare_address)
			: NULL;

	if (!function)
		return false;

	int64_t depth = go_table_depth(table, function, address);

	*rule = arch->at_entry;
	if (function->flags & FLAG_TOP_FRAME) {
		rule->kind = RULE_OUTERMOST;
	} else if (function->flags & FLAG_WRITES_SP || depth < 0 || depth > INT32_MAX - 8) {
		/* It switches between a goroutine's stack and the system's. */
		rule->kind = RULE_NONE;
	} else if (depth) {
		rule->cfa_offset += (int32_t)depth;
		if (arch->has_link_register && !rule_save(rule, arch->return_address, -depth))
			rule->kind = RULE_NONE;
	}
	return true;
}
