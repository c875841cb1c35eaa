/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds the memory of a tiny Linux guest, for the unit tests and the fuzzer. */
#pragma once

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "symbols/guest/guest.h"

#define FAKE_MODULES 0xffffffffc0000000
#define FAKE_STACKS 0xffffc90000000000
#define FAKE_STACK_BYTES (16 * KIB)
#define FAKE_FUNCTION_BYTES ((uint64_t)0x100)

/* The kernel's functions, in the order of their addresses. */
enum fake_function {
	FAKE_ENTRY = 1, /* its frame is a pt_regs */
	FAKE_SYSCALL,	/* 24 bytes below the return address, of which the last 8 are BP */
	FAKE_FRAMED,	/* its frame is found by BP */
	FAKE_LEAF,	/* 8 bytes below the return address */
	FAKE_INTERRUPT, /* its frame is what the CPU pushed */
	FAKE_SWITCHED,	/* on an interrupt's stack, whose top has the task's stack pointer */
	FAKE_THREAD,	/* the end of a kernel thread's stack */
	FAKE_NO_RULE,
	FAKE_THUNK,
	FAKE_LONG_NAME,
	FAKE_FUNCTIONS
};

static const char *const fake_names[FAKE_FUNCTIONS] = {
	"startup_64", "entry_SYSCALL_64", "do_syscall_64", "framed",  "leaf",
	"asm_sysvec", "sysvec",		  "ret_from_fork", "no_rule", "__x86_indirect_thunk_rax",
};

enum fake_version {
	FAKE_6_1,
	FAKE_6_3,
	FAKE_6_12,
	FAKE_6_15,
	FAKE_7_2,
	FAKE_VERSIONS
};

struct fake_list {
	uint64_t next, prev;
};

struct fake_task {
	uint64_t state, stack, mm, group_leader, signal, start_time;
	struct fake_list tasks, thread_node;
	uint32_t pid, tgid;
	char comm[16];
	struct fake_list thread_head; /* it doubles as the signal_struct and the mm_struct */
	uint64_t pgd;
};

struct fake_module {
	uint64_t state;
	struct fake_list list;
	char name[56];
	uint64_t base, size, kallsyms;
	uint64_t num_orcs, orc_unwind_ip, orc_unwind;
	uint64_t symtab, num_symtab, strtab; /* it doubles as the mod_kallsyms */
};

struct fake_program {
	uint64_t start, end;
	char name[64];
	struct fake_list lnode;
};

struct fake_region {
	uint64_t physical, size;
	char *host;
};

/* Set the first part, and call fake_boot(). */
struct fake_guest {
	struct fake_region regions[3];
	enum fake_version version;
	uint64_t image, heap; /* physical, and multiples of 2 MiB; each is 2 MiB long */
	uint64_t slide, clock;
	bool five_levels, has_frame_pointers, lacks_btf, lacks_variables;

	struct guest_memory frames;
	uint64_t text, direct_map, root, vmcoreinfo;
	uint64_t image_used, heap_used; /* virtual */
	uint64_t clock_at, modules, programs, init_task, next_stack;
	struct buffer names, offsets;
	uint32_t symbol_count;
};

static inline uint64_t fake_function(const struct fake_guest *guest, enum fake_function function)
{
	return guest->text + function * FAKE_FUNCTION_BYTES;
}

static inline void *fake_physical(const struct fake_guest *guest, uint64_t physical, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(guest->regions); i++) {
		const struct fake_region *region = &guest->regions[i];

		if (physical - region->physical < region->size &&
		    size <= region->size - (physical - region->physical))
			return region->host + (physical - region->physical);
	}
	return NULL;
}

/* Of an address in the image or the direct map. */
static inline uint64_t fake_to_physical(const struct fake_guest *guest, uint64_t address)
{
	return address >= guest->text ? address - guest->text + guest->image
				      : address - guest->direct_map;
}

static inline void *fake_at(const struct fake_guest *guest, uint64_t address)
{
	void *host = fake_physical(guest, fake_to_physical(guest, address), 1);

	if (!host)
		abort();
	return host;
}

/* From `image_used` or `heap_used`; with NULL bytes, zeros. Whole pages are aligned. */
static inline uint64_t fake_put(struct fake_guest *guest, uint64_t *used, const void *bytes,
				size_t size)
{
	uint64_t address = roundup(*used, size % GUEST_PAGE ? 8 : GUEST_PAGE);

	*used = address + size;
	memset(fake_at(guest, address), 0, size);
	if (bytes)
		memcpy(fake_at(guest, address), bytes, size);
	return address;
}

static inline uint64_t fake_word(struct fake_guest *guest, uint64_t value)
{
	return fake_put(guest, &guest->image_used, &value, sizeof(value));
}

/* `level` 1 maps a page, and 2 a huge one. New tables come from `used`. */
static inline void fake_map(struct fake_guest *guest, uint64_t *used, uint64_t address,
			    uint64_t physical, unsigned level)
{
	uint64_t table = guest->root;

	for (unsigned at = guest->five_levels ? 5 : 4;; at--) {
		uint64_t *entry = (uint64_t *)fake_physical(guest, table, GUEST_PAGE) +
				  (address >> (3 + 9 * at) & 511);

		if (at == level) {
			*entry = physical | (level > 1 ? 0x1083 : 3) | (uint64_t)1 << 63;
			return;
		}
		if (!*entry)
			*entry = fake_to_physical(guest, fake_put(guest, used, NULL, GUEST_PAGE)) |
				 3;
		table = *entry & -GUEST_PAGE;
	}
}

static inline void fake_list_init(struct fake_guest *guest, uint64_t head)
{
	*(struct fake_list *)fake_at(guest, head) = (struct fake_list){ head, head };
}

static inline void fake_list_add(struct fake_guest *guest, uint64_t head, uint64_t node)
{
	struct fake_list *links = fake_at(guest, head);

	*(struct fake_list *)fake_at(guest, node) = (struct fake_list){ head, links->prev };
	((struct fake_list *)fake_at(guest, links->prev))->next = node;
	links->prev = node;
}

/* kallsyms. Token 1 is "_64", and every other one is its own byte. */

static inline void fake_symbol(struct fake_guest *guest, char type, const char *name,
			       uint64_t address)
{
	char tokens[512] = { type };
	size_t length = 1;

	for (const char *at = name; *at; at += strncmp(at, "_64", 3) ? 1 : 3)
		tokens[length++] = (char)(strncmp(at, "_64", 3) ? *at : 1);
	buffer_varint(&guest->names, length);
	buffer_add(&guest->names, tokens, length);
	buffer_add(&guest->offsets, &address, sizeof(address));
	guest->symbol_count++;
}

static inline void fake_variable(struct fake_guest *guest, const char *name, uint64_t address)
{
	if (!guest->lacks_variables)
		fake_symbol(guest, 'D', name, address);
}

static inline void fake_write_kallsyms(struct fake_guest *guest, struct buffer *info)
{
	uint64_t *used = &guest->image_used;
	uint64_t offsets = fake_put(guest, used, NULL, 4 * (size_t)guest->symbol_count);
	char tokens[4 * 256] = "";
	uint16_t starts[256];

	for (size_t i = 0; i < guest->symbol_count; i++) {
		uint64_t address = ((uint64_t *)guest->offsets.at)[i];

		((uint32_t *)fake_at(guest, offsets))[i] =
			(uint32_t)(guest->version == FAKE_7_2	 ? address - (offsets + 4 * i)
				   : guest->version == FAKE_6_15 ? address - guest->text
				   : address >> 63		 ? guest->text - 1 - address
								 : address);
	}
	for (size_t i = 0; i < 256; i++) {
		starts[i] = (uint16_t)(4 * i);
		tokens[4 * i] = (char)i;
	}
	strcpy(tokens + 4, "_64");
	buffer_printf(info, "SYMBOL(kallsyms_offsets)=%" PRIx64 "\n", offsets);
	if (guest->version != FAKE_7_2)
		buffer_printf(info, "SYMBOL(kallsyms_relative_base)=%" PRIx64 "\n",
			      fake_word(guest, guest->text));
	buffer_printf(info, "SYMBOL(kallsyms_num_syms)=%" PRIx64 "\n",
		      fake_word(guest, guest->symbol_count));
	buffer_printf(info, "SYMBOL(kallsyms_names)=%" PRIx64 "\n",
		      fake_put(guest, used, guest->names.at, guest->names.count));
	buffer_printf(info, "SYMBOL(kallsyms_token_table)=%" PRIx64 "\n",
		      fake_put(guest, used, tokens, sizeof(tokens)));
	buffer_printf(info, "SYMBOL(kallsyms_token_index)=%" PRIx64 "\n",
		      fake_put(guest, used, starts, sizeof(starts)));
	vec_free(&guest->names);
	vec_free(&guest->offsets);
}

/* BTF. */

struct fake_btf {
	struct buffer types, strings;
	uint32_t count;
};

struct fake_member {
	const char *name;
	size_t offset;
	uint32_t type;
};

static inline void fake_btf_add(struct fake_btf *btf, const char *name, uint32_t second,
				uint32_t third)
{
	uint32_t words[] = { *name ? (uint32_t)btf->strings.count : 0, second, third };

	buffer_add(&btf->strings, name, strlen(name) + 1);
	buffer_add(&btf->types, words, sizeof(words));
}

/* The members end with one that has no name. Gives the type's id. */
static inline uint32_t fake_btf_struct(struct fake_btf *btf, const char *name,
				       const struct fake_member *members)
{
	uint32_t count = 0;

	while (members[count].name)
		count++;
	fake_btf_add(btf, name, 4 << 24 | count, 0);
	for (; members->name; members++)
		fake_btf_add(btf, members->name, members->type, (uint32_t)(8 * members->offset));
	return ++btf->count;
}

#define FAKE_STRUCT(btf, name, ...) \
	fake_btf_struct(btf, name, (struct fake_member[]){ __VA_ARGS__, { 0 } })
#define FAKE_MEMBER(type, member)                         \
	{                                                 \
#member, offsetof(struct type, member), 0 \
	}

static inline void fake_btf_module(const struct fake_guest *guest, struct fake_btf *btf)
{
	bool has_areas = guest->version >= FAKE_6_12;
	uint32_t area = FAKE_STRUCT(btf, "module_memory", { "base", 0, 0 },
				    { has_areas ? "size" : "text_size", 8, 0 });
	uint32_t arch = FAKE_STRUCT(btf, "mod_arch_specific", FAKE_MEMBER(fake_module, num_orcs),
				    FAKE_MEMBER(fake_module, orc_unwind_ip),
				    FAKE_MEMBER(fake_module, orc_unwind));

	/* An array of those areas. */
	fake_btf_add(btf, "", 3 << 24, 0);
	buffer_add(&btf->types, (uint32_t[]){ area, 0, 7 }, 12);
	area = has_areas ? btf->count + 1 : area;
	btf->count++;
	FAKE_STRUCT(btf, "module", FAKE_MEMBER(fake_module, state), FAKE_MEMBER(fake_module, list),
		    { has_areas ? "mem" : "core_layout", offsetof(struct fake_module, base), area },
		    { "arch", 0, arch }, FAKE_MEMBER(fake_module, kallsyms));
	FAKE_STRUCT(btf, "mod_kallsyms", FAKE_MEMBER(fake_module, symtab),
		    FAKE_MEMBER(fake_module, num_symtab), FAKE_MEMBER(fake_module, strtab));
	FAKE_STRUCT(btf, "bpf_ksym", FAKE_MEMBER(fake_program, start),
		    FAKE_MEMBER(fake_program, end), FAKE_MEMBER(fake_program, name),
		    FAKE_MEMBER(fake_program, lnode));
}

static inline void fake_write_btf(struct fake_guest *guest)
{
	struct fake_btf btf = { 0 };

	buffer_add(&btf.strings, "", 1);
	fake_btf_module(guest, &btf);
	FAKE_STRUCT(&btf, "task_struct", FAKE_MEMBER(fake_task, stack), FAKE_MEMBER(fake_task, mm),
		    FAKE_MEMBER(fake_task, group_leader), FAKE_MEMBER(fake_task, signal),
		    FAKE_MEMBER(fake_task, start_time), FAKE_MEMBER(fake_task, tasks),
		    FAKE_MEMBER(fake_task, thread_node), FAKE_MEMBER(fake_task, tgid),
		    FAKE_MEMBER(fake_task, comm));
	FAKE_STRUCT(&btf, "signal_struct", FAKE_MEMBER(fake_task, thread_head));

	uint32_t anonymous = FAKE_STRUCT(&btf, "", { "pgd", 8, 0 });

	FAKE_STRUCT(&btf, "mm_struct", { "", offsetof(struct fake_task, pgd) - 8, anonymous });

	uint32_t types = (uint32_t)btf.types.count;
	uint32_t header[] = { 0x1eb9f, 24, 0, types, types, (uint32_t)btf.strings.count };
	struct buffer all = { 0 };

	buffer_add(&all, header, sizeof(header));
	buffer_add(&all, btf.types.at, types);
	buffer_add(&all, btf.strings.at, btf.strings.count);
	fake_variable(guest, "__start_BTF", fake_put(guest, &guest->image_used, all.at, all.count));
	fake_variable(guest, "__stop_BTF", guest->image_used);
	vec_free(&all);
	vec_free(&btf.types);
	vec_free(&btf.strings);
}

/* ORC. */

struct fake_orc {
	int16_t sp_offset, bp_offset;
	uint8_t registers, flags;
};

static inline struct fake_orc fake_orc(enum fake_version version, enum fake_function function)
{
	bool is_7 = version == FAKE_7_2, has_types = version >= FAKE_6_12;
	uint8_t sp = is_7 ? 3 : 5, bp = 4, indirect = 9, bp_saved = is_7 ? 8 << 4 : 1 << 4;
	uint8_t call = has_types ? 2 : 0, signal = has_types ? 8 : version == FAKE_6_3 ? 4 : 0;

	switch (function) {
	case FAKE_ENTRY:
		return (struct fake_orc){ 0, 0, sp, (call + 1) | signal };
	case FAKE_SYSCALL:
		return (struct fake_orc){ 32, -16, sp | bp_saved, call };
	case FAKE_FRAMED:
		return (struct fake_orc){ 16, -16, bp | bp_saved, call };
	case FAKE_INTERRUPT:
		return (struct fake_orc){ 8, 0, sp, (call + 2) | signal };
	case FAKE_SWITCHED:
		return (struct fake_orc){ 16, 0, indirect, call };
	case FAKE_THUNK:
	case FAKE_THREAD:
		return (struct fake_orc){ .flags = has_types ? 1 : version == FAKE_6_3 ? 8 : 4 };
	case FAKE_NO_RULE:
		return (struct fake_orc){ 0 };
	default:
		return (struct fake_orc){ 16, 0, sp, call };
	}
}

static inline void fake_write_orc(struct fake_guest *guest)
{
	struct fake_orc entries[FAKE_FUNCTIONS];
	uint64_t ips = fake_put(guest, &guest->image_used, NULL, 4 * (size_t)FAKE_FUNCTIONS);

	fake_variable(guest, "__start_orc_unwind_ip", ips);
	fake_variable(guest, "__stop_orc_unwind_ip", guest->image_used);
	for (size_t i = 0; i < FAKE_FUNCTIONS; i++) {
		((uint32_t *)fake_at(guest, ips))[i] =
			(uint32_t)(fake_function(guest, i) - (ips + 4 * i));
		entries[i] = fake_orc(guest->version, i);
	}
	fake_variable(guest, "__start_orc_unwind",
		      fake_put(guest, &guest->image_used, entries, sizeof(entries)));
	fake_symbol(guest, 't', "orc_sort_cmp", fake_function(guest, FAKE_FUNCTIONS));
}

/* Tasks and modules. */

/* A thread of `leader`, or for 0 a new process. Gives its task_struct's address. */
static inline uint64_t fake_add_task(struct fake_guest *guest, uint64_t leader, uint32_t pid,
				     const char *name, bool is_kernel_thread)
{
	uint64_t address = fake_put(guest, &guest->heap_used, NULL, sizeof(struct fake_task));
	uint64_t group = leader ? leader : address;
	struct fake_task *task = fake_at(guest, address);

	*task = (struct fake_task){
		.stack = guest->next_stack,
		.mm = is_kernel_thread ? 0 : group,
		.group_leader = group,
		.signal = group,
		.pid = pid,
		.tgid = leader ? ((struct fake_task *)fake_at(guest, leader))->pid : pid
	};
	guest->next_stack += 2 * FAKE_STACK_BYTES;
	memcpy(task->comm, name, MIN(strlen(name), sizeof(task->comm)));
	if (!leader) {
		/* Two pages, as under page-table isolation. */
		guest->heap_used = roundup(guest->heap_used, 2 * GUEST_PAGE);
		task->pgd = fake_put(guest, &guest->heap_used, NULL, 2 * GUEST_PAGE);
		memcpy(fake_at(guest, task->pgd), fake_physical(guest, guest->root, GUEST_PAGE),
		       GUEST_PAGE);
		fake_list_init(guest, address + offsetof(struct fake_task, thread_head));
		if (guest->init_task)
			fake_list_add(guest, guest->init_task + offsetof(struct fake_task, tasks),
				      address + offsetof(struct fake_task, tasks));
	}
	fake_list_add(guest, group + offsetof(struct fake_task, thread_head),
		      address + offsetof(struct fake_task, thread_node));
	return address;
}

/* A module at FAKE_MODULES, with one function that has a frame like FAKE_LEAF's. */
static inline void fake_load_module(struct fake_guest *guest, const char *function)
{
	uint64_t *used = &guest->heap_used, page = fake_put(guest, used, NULL, GUEST_PAGE);
	struct fake_orc entry = fake_orc(guest->version, FAKE_LEAF);
	Elf64_Sym symbols[] = {
		{ 0 },
		{ .st_name = 1, .st_shndx = 1, .st_value = FAKE_MODULES + 0x10 },
		{ .st_name = 1, .st_shndx = 2, .st_value = FAKE_MODULES + GUEST_PAGE }
	};
	char strings[64] = "";
	uint64_t address = fake_put(guest, used, NULL, sizeof(struct fake_module));
	struct fake_module *module = fake_at(guest, address);

	snprintf(strings + 1, sizeof(strings) - 1, "%s", function);
	*module = (struct fake_module){ .base = FAKE_MODULES,
					.size = 0x200,
					.kallsyms = address,
					.num_orcs = !guest->has_frame_pointers,
					.orc_unwind_ip = FAKE_MODULES + 0x800,
					.num_symtab = ARRAY_SIZE(symbols) };
	module->orc_unwind = fake_put(guest, used, &entry, sizeof(entry));
	module->symtab = fake_put(guest, used, symbols, sizeof(symbols));
	module->strtab = fake_put(guest, used, strings, sizeof(strings));
	snprintf(module->name, sizeof(module->name), "%s", function);
	*(int32_t *)fake_at(guest, page + 0x800) = -0x800;
	fake_map(guest, used, FAKE_MODULES, fake_to_physical(guest, page), 1);
	fake_list_init(guest, guest->modules);
	fake_list_add(guest, guest->modules, address + offsetof(struct fake_module, list));
}

static inline void fake_load_program(struct fake_guest *guest, uint64_t start)
{
	struct fake_program program = { start, start + 0x40, "bpf_prog_0123_filter", { 0, 0 } };

	fake_list_add(guest, guest->programs,
		      fake_put(guest, &guest->heap_used, &program, sizeof(program)) +
			      offsetof(struct fake_program, lnode));
}

static inline void fake_set_clock(struct fake_guest *guest, uint64_t clock)
{
	*(uint64_t *)fake_at(guest, guest->clock_at) = clock;
}

/* The boot. */

static inline size_t fake_read_frames(struct memory *memory, const struct memory_range *ranges,
				      size_t count)
{
	const struct fake_guest *guest = CONTAINER_OF(memory, struct fake_guest, frames.memory);

	for (size_t i = 0; i < count; i++) {
		const void *host = fake_physical(guest, ranges[i].address, ranges[i].size);

		if (!host)
			return i;
		memcpy(ranges[i].into, host, ranges[i].size);
	}
	return count;
}

static inline void fake_keep_frames(struct guest_memory *memory UNUSED)
{
}

static inline void fake_write_tables(struct fake_guest *guest)
{
	uint64_t *used = &guest->image_used;

	guest->root = fake_to_physical(guest, fake_put(guest, used, NULL, GUEST_PAGE));
	fake_map(guest, used, guest->text, guest->image, 2);
	for (size_t i = 0; i < ARRAY_SIZE(guest->regions); i++)
		for (uint64_t at = 0; at < guest->regions[i].size; at += 2 * MIB)
			fake_map(guest, used, guest->direct_map + guest->regions[i].physical + at,
				 guest->regions[i].physical + at, 2);
}

static inline void fake_write_symbols(struct fake_guest *guest)
{
	char long_name[300] = "";
	uint64_t *used = &guest->image_used;

	memset(long_name, 'x', sizeof(long_name) - 1);
	fake_variable(guest, guest->version == FAKE_6_12 ? "pcpu_hot" : "current_task",
		      guest->version < FAKE_6_15 ? 0x1fb80 : guest->text + MIB);
	fake_symbol(guest, 'T', "_stext", guest->text);
	for (size_t i = 0; i < FAKE_FUNCTIONS; i++)
		fake_symbol(guest, i % 2 ? 't' : 'T', fake_names[i] ? fake_names[i] : long_name,
			    fake_function(guest, i));
	fake_symbol(guest, 'T', "_etext", fake_function(guest, FAKE_FUNCTIONS + 1));
	if (!guest->has_frame_pointers)
		fake_write_orc(guest);
	if (!guest->lacks_btf)
		fake_write_btf(guest);
	guest->modules = fake_put(guest, used, NULL, sizeof(struct fake_list));
	guest->programs = fake_put(guest, used, NULL, sizeof(struct fake_list));
	guest->clock_at = fake_word(guest, guest->clock);
	fake_list_init(guest, guest->modules);
	fake_list_init(guest, guest->programs);
	/* Unlike the other tasks, the first is in the image. */
	guest->init_task =
		fake_put(guest, used, fake_at(guest, fake_add_task(guest, 0, 0, "swapper/0", true)),
			 sizeof(struct fake_task));
	fake_list_init(guest, guest->init_task + offsetof(struct fake_task, tasks));
	fake_variable(guest, "modules", guest->modules);
	fake_variable(guest, "bpf_kallsyms", guest->programs);
	fake_variable(guest, "tick_next_period", guest->clock_at);
	fake_variable(guest, "init_task", guest->init_task);
}

/* Like a real one, it clears only the memory that it uses. */
static inline void fake_boot(struct fake_guest *guest)
{
	static const char *const releases[] = { "6.1.0", "6.3.0", "6.12.0", "6.15.0", "7.2.0" };
	char uts[6][UTS_FIELD_BYTES] = { "Linux" };
	struct buffer info = { 0 };

	guest->frames = (struct guest_memory){ { fake_read_frames }, fake_keep_frames };
	guest->text = GUEST_IMAGE_AREA + 16 * MIB + guest->slide;
	guest->direct_map = (guest->five_levels ? 0xff11000000000000 : 0xffff888000000000) +
			    guest->slide * 4096;
	guest->image_used = guest->text;
	guest->heap_used = guest->direct_map + guest->heap;
	guest->next_stack = FAKE_STACKS;
	guest->init_task = guest->symbol_count = 0;
	fake_put(guest, &guest->image_used, NULL, GUEST_PAGE);
	fake_write_tables(guest);
	/* A kernel's memory is full of empty lists. */
	for (int i = 0; i < 2; i++)
		fake_list_init(guest, fake_put(guest, &guest->heap_used, NULL, GUEST_PAGE) + 64);
	guest->vmcoreinfo = fake_put(guest, &guest->heap_used, NULL, GUEST_PAGE);
	fake_write_symbols(guest);
	strcpy(uts[2], releases[guest->version]);
	buffer_printf(&info,
		      "OSRELEASE=%s\nPAGESIZE=4096\nSYMBOL(init_uts_ns)=%" PRIx64
		      "\nOFFSET(uts_namespace.name)=0\nSYMBOL(_stext)=%" PRIx64
		      "\nNUMBER(phys_base)=%" PRId64 "\nSYMBOL(init_top_pgt)=%" PRIx64
		      "\nNUMBER(pgtable_l5_enabled)=%d\nNUMBER(sme_mask)=0\n",
		      uts[2], fake_put(guest, &guest->image_used, uts, sizeof(uts)), guest->text,
		      (int64_t)(guest->image - (guest->text - GUEST_IMAGE_AREA)),
		      guest->text + (guest->root - guest->image), guest->five_levels);
	fake_write_kallsyms(guest, &info);
	memcpy(fake_at(guest, guest->vmcoreinfo), info.at, info.count);
	vec_free(&info);
}

/* The host is tiny too, so that a search leaves out the sanitizers' huge mappings. */
long get_phys_pages(void) /* NOLINT(misc-definitions-in-headers) */
{
	return 6 * MIB / GUEST_PAGE;
}

/* Untouched memory for a VMM's mapping, with a gap on each side. It is never unmapped. */
static inline char *fake_map_memory(size_t size)
{
	char *start = mmap(NULL, size + 4 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED || mprotect(start + 2 * MIB, size, PROT_READ | PROT_WRITE))
		abort();
	madvise(start + 2 * MIB, size, MADV_NOHUGEPAGE);
	return start + 2 * MIB;
}
