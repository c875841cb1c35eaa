// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/go.h"

#include "symbols/runtime/file.h"

#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u

enum {
	/* Words of runtime.moduledata. */
	MODULE_TEXT_WORD = 22,
	MODULE_FUNCTION_DATA_WORD_1_18 = 38,
	MODULE_FUNCTION_DATA_WORD_1_20 = 40,
};

struct go_header {
	uint32_t magic;
	uint8_t quantum, word_size;
	uint64_t address, count, text;
	struct cursor names, units, files, values, functions;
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
	header->units = cursor_from(all, words[4]);
	header->files = cursor_from(all, words[5]);
	header->values = cursor_from(all, words[6]);
	header->functions = cursor_from(all, words[7]);
	return !cursor.failed && (word_size == 4 || word_size == 8) && header->count &&
	       header->count < header->functions.left / 8 && words[3] <= words[4] &&
	       words[4] <= words[5] && words[5] <= words[6] && words[6] < words[7];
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

/* runtime.moduledata starts with the table's address. */
static uint64_t go_find_module(const struct go_header *header, Elf *elf)
{
	GElf_Shdr section;
	GElf_Rela entry;

	if (image_section(elf, ".go.module", &section))
		return section.sh_addr;

	const Elf_Data *data = image_data(image_section(elf, ".noptrdata", &section));
	const char *found = data ? memmem(data->d_buf, data->d_size, &header->address, 8) : NULL;

	if (found)
		return section.sh_addr + (uint64_t)(found - (const char *)data->d_buf);
	image_for_each_section(each, &section, elf) {
		Elf_Data *entries = section.sh_type == SHT_RELA ? image_data(each) : NULL;

		for (int i = 0; gelf_getrela(entries, i, &entry); i++)
			if ((uint64_t)entry.r_addend == header->address)
				return entry.r_offset;
	}
	return 0;
}

/* What the offsets of functions' data count from, or 0. */
static uint64_t go_find_function_data(const struct go_header *header, Elf *elf)
{
	uint64_t module = header->word_size == 8 ? go_find_module(header, elf) : 0, word = 0;
	uint64_t address = module + 8 * (uint64_t)(header->magic == MAGIC_1_20
							   ? MODULE_FUNCTION_DATA_WORD_1_20
							   : MODULE_FUNCTION_DATA_WORD_1_18);

	if (!module || !runtime_file_read(&(struct runtime_file){ .elf = elf }, address, &word, 8))
		return 0;
	return word ?: relocated_word(elf, address);
}

/* The element of an array of `count` 32-bit numbers, or `otherwise`. */
static uint32_t array_at(struct cursor array, uint32_t count, uint32_t index, uint32_t otherwise)
{
	struct cursor element = cursor_from(array, 4 * (uint64_t)index);

	return index < count ? cursor_u32(&element) : otherwise;
}

/* Reads a runtime._func. */
static void go_table_add(struct go_table *table, const struct go_header *header, uint64_t index,
			 struct symtab *names)
{
	struct cursor pair = cursor_from(header->functions, 8 * index);
	uint32_t start = cursor_u32(&pair), offset = cursor_u32(&pair), end = cursor_u32(&pair);
	struct cursor record = cursor_from(header->functions, (uint64_t)offset + 4);
	struct go_function function = { .start = header->text + start,
					.size = end - start,
					.name = cursor_u32(&record) };

	cursor_take(&record, 8); /* args, deferreturn */
	function.depths = cursor_u32(&record);
	function.files = cursor_u32(&record);
	function.lines = cursor_u32(&record);

	uint32_t pc_tables = cursor_u32(&record);

	function.unit = cursor_u32(&record);
	cursor_take(&record, table->is_1_20 ? 5 : 1); /* startLine, funcID */
	function.flags = cursor_u8(&record);
	cursor_take(&record, 1);

	uint8_t data_count = cursor_u8(&record);

	if (record.failed || end <= start)
		return;
	function.inlined = array_at(record, pc_tables, 2, 0); /* PCDATA_InlTreeIndex */
	function.inline_tree = array_at(cursor_from(record, 4 * (uint64_t)pc_tables), data_count, 3,
					UINT32_MAX); /* FUNCDATA_InlTree */
	vec_push(&table->functions, function);
	symtab_add(names, go_table_name(table, function.name), function.start, function.size,
		   RANK_GLOBAL, false);
}

/* A part of the table's copy, which starts with the names. */
static struct cursor go_table_part(const struct go_table *table, const struct go_header *header,
				   struct cursor from, struct cursor to)
{
	return cursor_over(table->bytes + (header->names.left - from.left), from.left - to.left);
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
	table->is_1_20 = header.magic == MAGIC_1_20;
	table->function_data = go_find_function_data(&header, elf);
	table->bytes = mem_copy(header.names.at, header.names.left - header.functions.left);
	table->names = go_table_part(table, &header, header.names, header.units);
	table->units = go_table_part(table, &header, header.units, header.files);
	table->files = go_table_part(table, &header, header.files, header.values);
	table->values = go_table_part(table, &header, header.values, header.functions);
	for (uint64_t i = 0; i < header.count; i++)
		go_table_add(table, &header, i, names);
	return table;
}

void go_table_destroy(struct go_table *table)
{
	if (!table)
		return;
	vec_free(&table->functions);
	free(table->bytes);
	free(table);
}

const char *go_table_name(const struct go_table *table, uint32_t offset)
{
	struct cursor name = cursor_from(table->names, offset);

	return cursor_string(&name) ?: "";
}

const char *go_table_file(const struct go_table *table, const struct go_function *function,
			  int64_t index)
{
	struct cursor slot = cursor_from(table->units, 4 * (function->unit + (uint64_t)index));
	struct cursor name = cursor_from(table->files, cursor_u32(&slot));

	return index < 0 || slot.failed ? "" : cursor_string(&name) ?: "";
}

/* The table holds pairs: a change of the value, and how far it then holds. */
int64_t go_table_value(const struct go_table *table, const struct go_function *function,
		       uint32_t offset, uint64_t address)
{
	struct cursor cursor = cursor_from(table->values, offset);
	int64_t value = -1;

	for (uint64_t end = function->start; offset && !cursor.failed;) {
		uint32_t change = (uint32_t)cursor_varint(&cursor);

		if (!change && end != function->start)
			break;
		value += (int32_t)(change >> 1 ^ -(change & 1));
		end += cursor_varint(&cursor) * table->quantum;
		if (address < end)
			return value;
	}
	return -1;
}

static int compare_address(const void *key, const void *item)
{
	const struct go_function *function = item;
	uint64_t address = *(const uint64_t *)key;

	return address < function->start ? -1 : address - function->start >= function->size;
}

const struct go_function *go_table_find(const struct go_table *table, uint64_t address)
{
	if (!table || !table->functions.count)
		return NULL;
	return bsearch(&address, table->functions.at, table->functions.count,
		       sizeof(struct go_function), compare_address);
}

struct rule go_table_depth_rule(const struct go_table *table, const struct architecture *arch,
				const struct go_function *function, uint64_t address)
{
	int64_t depth = go_table_value(table, function, function->depths, address);
	struct rule rule = arch->at_entry;

	if (depth < 0 || depth > INT32_MAX - 8 ||
	    (depth && arch->has_link_register && !rule_save(&rule, arch->return_address, -depth)))
		rule.kind = RULE_NONE;
	else
		rule.cfa_offset += (int32_t)depth;
	return rule;
}

bool go_table_find_rule(const struct go_table *table, const struct architecture *arch,
			uint64_t address, struct rule *rule)
{
	const struct go_function *function = go_table_find(table, address);

	if (!function)
		return false;
	*rule = go_table_depth_rule(table, arch, function, address);
	if (function->flags & GO_OUTERMOST)
		rule->kind = RULE_OUTERMOST;
	else if (function->flags & GO_WRITES_SP)
		rule->kind = RULE_NONE;
	return true;
}
