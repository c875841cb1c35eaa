// SPDX-License-Identifier: GPL-2.0-or-later
/* A guest's loaded modules and BPF programs. Each one's tables are read when it is first sampled.
 */
#include <elf.h>
#include <xxhash.h>

#include "symbols/guest/kernel.h"

/* How long the list is trusted: for an address that it has, and for one that it lacks. */
#define KNOWN_INTERVAL (500 * MSEC)
#define UNKNOWN_INTERVAL (50 * MSEC)
#define CODE_MAX (256 * MIB)
/* For the tables of all of one guest's modules. */
#define TABLES_MAX (128 * MIB)
#define STRINGS_MAX (8 * MIB)

enum {
	CODES_MAX = 4096,
	SYMBOLS_MAX = 1 << 18,
	NAME_BYTES = 512,
	MODULE_STATE_UNFORMED = 3,
};

static void codes_add(struct guest_codes *codes, struct guest_code code, uint64_t mark)
{
	code.identity = map_mix(map_mix(code.owner, mark), map_mix(code.start, code.end));
	if (code.start >= GUEST_IMAGE_AREA && code.end > code.start &&
	    code.end - code.start <= CODE_MAX)
		vec_push(codes, code);
}

static bool list_modules(struct guest_kernel *kernel, struct guest_codes *codes)
{
	const __typeof__(kernel->structs.module) *at = &kernel->structs.module;
	struct memory *memory = guest_kernel_memory(kernel);
	size_t budget = CODES_MAX;

	if (!at->is_known || !kernel->variables.modules)
		return true;

	struct guest_list list = guest_list_start(kernel, kernel->variables.modules, &budget);

	while (guest_list_next(&list)) {
		uint64_t module = list.node - at->list,
			 start = memory_u64(memory, module + at->text);
		char name[16]; /* its start; it follows the links */

		memory_read(memory, list.node + 16, name, sizeof(name));
		if (memory_u32(memory, module + at->state) != MODULE_STATE_UNFORMED)
			codes_add(codes,
				  (struct guest_code){
					  .start = start,
					  .end = start + memory_u32(memory, module + at->text_size),
					  .owner = module },
				  XXH3_64bits(name, sizeof(name)));
	}
	return !list.is_broken || !budget;
}

static bool list_programs(struct guest_kernel *kernel, struct guest_codes *codes)
{
	const __typeof__(kernel->structs.bpf) *at = &kernel->structs.bpf;
	struct memory *memory = guest_kernel_memory(kernel);
	size_t budget = CODES_MAX;

	if (!at->is_known || !kernel->variables.bpf_programs)
		return true;

	struct guest_list list = guest_list_start(kernel, kernel->variables.bpf_programs, &budget);

	while (guest_list_next(&list)) {
		uint64_t symbol = list.node - at->list;
		char name[32]; /* its start, which has a hash of the program */

		memory_read(memory, symbol + at->name, name, sizeof(name));
		codes_add(codes,
			  (struct guest_code){ .start = memory_u64(memory, symbol + at->start),
					       .end = memory_u64(memory, symbol + at->end),
					       .owner = symbol,
					       .is_bpf = true },
			  XXH3_64bits(name, sizeof(name)));
	}
	return !list.is_broken || !budget;
}

static int compare_codes(const void *a, const void *b)
{
	return COMPARE(((const struct guest_code *)a)->start,
		       ((const struct guest_code *)b)->start);
}

/* Keeps the old list if the guest was changing its own just then. */
static void modules_list(struct guest_kernel *kernel)
{
	struct guest_codes codes = { 0 };

	kernel->modules_read_at = clock_now();
	guest_paging_flush(&kernel->paging);
	if (!list_modules(kernel, &codes) || !list_programs(kernel, &codes)) {
		vec_free(&codes);
		return;
	}
	vec_sort(&codes, compare_codes);
	vec_for_each(code, &codes) {
		struct guest_code *old = guest_kernel_find_code(kernel, code->start);

		if (old && old != &kernel->image && old->identity == code->identity) {
			*code = *old;
			*old = (struct guest_code){ .start = code->start };
		}
	}
	vec_for_each(gone, &kernel->modules) {
		kernel->unloads += gone->is_read;
		symtab_deinit(&gone->names);
		orc_table_deinit(&gone->orc);
	}
	vec_free(&kernel->modules);
	kernel->modules = codes;
}

static void code_add_symbols(struct guest_code *code, const Elf64_Sym *symbols, size_t count,
			     const char *strings, size_t size)
{
	for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
		const char *name = strings + MIN(symbol->st_name, size);
		unsigned binding = ELF64_ST_BIND(symbol->st_info);

		if (symbol->st_value < code->start || symbol->st_value >= code->end ||
		    symbol->st_shndx == SHN_UNDEF || *name == '.' || !strncmp(name, "__pfx_", 6) ||
		    strnlen(name, NAME_BYTES) == NAME_BYTES ||
		    code->names.names.count > STRINGS_MAX)
			continue;
		symtab_add(&code->names, name, symbol->st_value, code->end - symbol->st_value,
			   binding == STB_LOCAL ? RANK_LOCAL : RANK_GLOBAL, true);
	}
}

static void code_read_symbols(struct guest_kernel *kernel, struct guest_code *code)
{
	const __typeof__(kernel->structs.module) *at = &kernel->structs.module;
	struct memory *memory = guest_kernel_memory(kernel);
	uint64_t table = memory_u64(memory, code->owner + at->kallsyms);
	uint64_t strings_at = memory_u64(memory, table + at->strings);
	size_t count = memory_u32(memory, table + at->symbol_count), last = 0;

	count = MIN(count, SYMBOLS_MAX);

	AUTO_FREE Elf64_Sym *symbols = mem_alloc(count, sizeof(*symbols));

	if (!memory_read(memory, memory_u64(memory, table + at->symbols), symbols,
			 count * sizeof(*symbols)))
		return;
	/* The size of the string table is not stored. */
	for (size_t i = 0; i < count; i++)
		if (symbols[i].st_name < STRINGS_MAX)
			last = MAX(last, symbols[i].st_name);

	AUTO_FREE char *strings = mem_alloc(1, last + NAME_BYTES + 1);

	if (memory_read(memory, strings_at, strings, last) &&
	    memory_read_string(memory, strings_at + last, strings + last, NAME_BYTES))
		code_add_symbols(code, symbols, count, strings, last + NAME_BYTES);
}

static size_t modules_table_bytes(const struct guest_kernel *kernel)
{
	size_t bytes = 0;

	vec_for_each(code, &kernel->modules)
		bytes += code->names.names.count + 16 * code->names.entries.count +
			 10 * code->orc.count;
	return bytes;
}

static void code_read(struct guest_kernel *kernel, struct guest_code *code)
{
	const __typeof__(kernel->structs.module) *at = &kernel->structs.module;
	struct memory *memory = guest_kernel_memory(kernel);
	char name[NAME_BYTES];

	code->is_read = true;
	if (modules_table_bytes(kernel) > TABLES_MAX)
		return;
	if (!code->is_bpf)
		code_read_symbols(kernel, code);
	else if (memory_read_string(memory, code->owner + kernel->structs.bpf.name, name,
				    sizeof(name)))
		symtab_add(&code->names, name, code->start, code->end - code->start, RANK_LOCAL,
			   false);
	symtab_sort(&code->names);
	if (!code->is_bpf && kernel->wants_stacks && at->orc_count != GUEST_NO_MEMBER)
		orc_table_read(&code->orc, memory, memory_u64(memory, code->owner + at->orc_ips),
			       memory_u64(memory, code->owner + at->orc_entries),
			       memory_u32(memory, code->owner + at->orc_count));
}

void guest_modules_update(struct guest_kernel *kernel, uint64_t address, uint64_t time)
{
	struct guest_code *code = guest_kernel_find_code(kernel, address);
	uint64_t mark;

	if (code == &kernel->image || address < GUEST_IMAGE_AREA || !kernel->ram)
		return;
	if (kernel->modules_read_at && (!code || code->is_read) &&
	    time <= kernel->modules_read_at + (code ? KNOWN_INTERVAL : UNKNOWN_INTERVAL))
		return;
	if (!guest_kernel_begin_work(kernel, &mark))
		return;
	/* A module's tables are read only straight after the list, while it is surely loaded. */
	modules_list(kernel);
	code = guest_kernel_find_code(kernel, address);
	if (code && !code->is_read)
		code_read(kernel, code);
	guest_kernel_end_work(kernel, mark);
}
