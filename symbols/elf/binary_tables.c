// SPDX-License-Identifier: GPL-2.0-or-later
/* A binary's names and unwind rules, each from the best source that it has. */
#include "symbols/elf/binary_tables.h"

#include <malloc.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/files/debugfile.h"
#include "symbols/elf/go.h"
#include "symbols/elf/image_names.h"
#include "symbols/module_file.h"

/* A smaller .eh_frame costs less to read whole than entry by entry. */
#define CFI_LAZY_SIZE (512 * KIB)
#define CODE_BEFORE (16 * KIB)
#define CODE_AFTER (8 * KIB)

enum {
	/* The code at an entry point is this short, and often has neither size nor rule. */
	ENTRY_CODE_SIZE = 64,
	PROLOGUE_SIZE = 1024,
	RULES_MAX = 1 << 17,
};

void binary_drop_tables(struct binary *binary)
{
	symtab_deinit(&binary->names);
	go_table_destroy(binary->go);
	cfi_close(binary->cfi[CFI_EH_FRAME]);
	cfi_close(binary->cfi[CFI_DEBUG_FRAME]);
	map_deinit(&binary->rule_index);
	vec_free(&binary->rules);
}

static int binary_open_debug_file(struct binary *binary, Elf *elf)
{
	struct debugfile_origin origin = { root_fd(binary->root), binary->module.path };

	return elf ? debugfile_find(elf, &origin, NULL) : -1;
}

/* Whether what was just read through `fd` can be used. If not, the module says why. */
static bool binary_check(struct binary *binary, int fd)
{
	if (fd >= 0 && binary_is_intact(binary, fd))
		return true;
	if (!(binary->module.info.flags & MODULE_UNREADABLE))
		module_advise(&binary->module, MODULE_UNREADABLE,
			      "it changed or vanished before it could be read");
	return false;
}

static void binary_read_names(struct binary *binary)
{
	AUTO_CLOSE int fd = module_file_open(&binary->module);
	AUTO_IMAGE Elf *elf = image_open(fd);

	binary->go = go_table_read(elf, &binary->names);
	if (binary->go)
		binary->module.info.flags |= MODULE_GO;
	binary->has_all_names = image_names_add(elf, &binary->names);
	if (!binary->has_all_names) {
		AUTO_CLOSE int debug_fd = binary_open_debug_file(binary, elf);
		AUTO_IMAGE Elf *debug = image_open(debug_fd);

		binary->has_all_names = image_names_add(debug, &binary->names);
	}
	symtab_sort(&binary->names);
	image_names_add_stubs(elf, fd, binary->layout.arch, &binary->names);
	symtab_sort(&binary->names);
	if (!binary_check(binary, fd)) {
		symtab_deinit(&binary->names);
		go_table_destroy(binary->go);
		binary->go = NULL;
	}
}

static void binary_need_names(struct binary *binary)
{
	if (binary->has_names)
		return;
	binary->has_names = true;
	binary_read_names(binary);
	/* Reading took as much again as the table, and that would stay behind as a hole in the
	 * heap. */
	if (binary->names.names.count > MIB && !binary->module.symbols->options.offline)
		malloc_trim(0);
}

static size_t binary_read_cfi(void *context, uint64_t address, void *bytes, size_t size)
{
	struct binary *binary = context;
	size_t got = binary_read(binary, address, bytes, size);

	if (!got) {
		AUTO_CLOSE int fd = module_file_open(&binary->module);

		binary_check(binary, fd);
	}
	return got;
}

static struct cfi *binary_cfi(struct binary *binary, enum cfi_section section)
{
	if (binary->has_cfi[section])
		return binary->cfi[section];
	binary->has_cfi[section] = true;

	AUTO_CLOSE int fd = module_file_open(&binary->module);
	struct cfi_reader reader = { binary_read_cfi, binary };
	struct cfi *cfi =
		section == CFI_EH_FRAME ? cfi_open_lazily(fd, reader, CFI_LAZY_SIZE) : NULL;

	cfi = cfi ?: cfi_open(fd, section);
	if (!cfi && section == CFI_DEBUG_FRAME) {
		AUTO_IMAGE Elf *elf = image_open(fd);
		AUTO_CLOSE int debug_fd = binary_open_debug_file(binary, elf);

		cfi = cfi_open(debug_fd, section);
	}
	if (binary_check(binary, fd))
		binary->cfi[section] = cfi;
	else
		cfi_close(cfi);
	return binary->cfi[section];
}

/* Assembly functions often have no size, and in a stripped file the next name may be far off. */
static uint64_t binary_measure(struct binary *binary, const struct symtab_entry *entry)
{
	const struct architecture *arch = architecture_of(binary->layout.arch);
	uint8_t bytes[4 * KIB];

	if (!entry->open_ended || binary->has_all_names || !arch)
		return entry->size;

	size_t size =
		binary_read(binary, entry->start, bytes, MIN((size_t)entry->size, sizeof(bytes)));

	return arch->measure(
		&(struct code_window){ .bytes = bytes, .size = size, .has_start = true });
}

/* Its size is 0 if nothing tells where the function starts and ends. */
static struct symbol binary_find_function(struct binary *binary, uint64_t offset)
{
	struct symbol range = { .start = offset };

	binary_need_names(binary);

	const struct symtab_entry *entry = symtab_find(&binary->names, offset);

	if ((!entry || entry->open_ended) &&
	    !cfi_find_range(binary_cfi(binary, CFI_EH_FRAME), offset, &range.start, &range.size))
		cfi_find_range(binary_cfi(binary, CFI_DEBUG_FRAME), offset, &range.start,
			       &range.size);
	/* A symbol without a size does not reach into the next function. */
	if (!entry || (range.size && range.start > entry->start))
		return range;

	uint64_t size = range.size ? entry->size : binary_measure(binary, entry);

	if (offset - entry->start >= size)
		return range;
	return (struct symbol){ .name = symtab_name(&binary->names, entry),
				.start = entry->start,
				.size = size };
}

struct symbol binary_symbol(struct module *module, uint64_t offset)
{
	struct binary *binary = binary_of(module);

	pthread_mutex_lock(&binary->lock);

	struct symbol symbol = binary_find_function(binary, offset);

	pthread_mutex_unlock(&binary->lock);
	return symbol;
}

static bool binary_has_sigreturn(struct binary *binary, const struct architecture *arch,
				 uint64_t address)
{
	uint8_t code[16];

	return binary_read(binary, address, code, sizeof(code)) >= arch->sigreturn_size &&
	       !memcmp(code, arch->sigreturn_code, arch->sigreturn_size);
}

bool binary_follows_call(struct binary *binary, uint64_t address)
{
	const struct architecture *arch = architecture_of(binary->layout.arch);
	uint8_t code[8];

	return !arch || binary_read(binary, address - 8, code, 8) != 8 ||
	       arch->ends_with_call(code) || binary_has_sigreturn(binary, arch, address);
}

static struct rule binary_infer_rule(struct binary *binary, const struct architecture *arch,
				     const struct symbol *function, uint64_t pc, bool after_call)
{
	const struct layout_segment *segment = layout_find(&binary->layout, pc);
	uint8_t prologue[PROLOGUE_SIZE];
	bool has_start = function->size && pc - function->start <= CODE_BEFORE;
	uint64_t start =
		has_start ? function->start : pc - MIN(pc - segment->address, CODE_BEFORE / 4);
	uint64_t end = pc + CODE_AFTER;
	struct rule rule;

	if (function->size)
		end = MIN(end, function->start + function->size);

	AUTO_FREE uint8_t *bytes = mem_alloc(end - start + 1, 1);
	struct code_window code = { .bytes = bytes,
				    .size = binary_read(binary, start, bytes, end - start),
				    .at = pc - start,
				    .has_start = has_start,
				    .after_call = after_call };
	bool is_stub = function->name && text_ends_with(function->name, "@plt");

	if (function->size) {
		code.prologue = prologue;
		code.prologue_size = binary_read(binary, function->start, prologue,
						 MIN(function->size, sizeof(prologue)));
	}
	if (code.at <= code.size && (is_stub ? arch->stub_rule : arch->infer_rule)(&code, &rule))
		return rule;
	return (struct rule){ .kind = RULE_NONE };
}

static struct rule binary_rule_without_cfi(struct binary *binary, const struct architecture *arch,
					   uint64_t offset, bool after_call)
{
	struct symbol function = binary_find_function(binary, offset);
	uint64_t pc = offset + after_call, entry = binary->layout.entry;

	if (binary->module.info.flags & MODULE_UNREADABLE || !layout_find(&binary->layout, pc))
		return (struct rule){ .kind = RULE_UNREADABLE };
	if (binary_has_sigreturn(binary, arch, pc) ||
	    (!after_call && binary_has_sigreturn(binary, arch, pc - arch->sigreturn_size)))
		return (struct rule){ .kind = RULE_SIGNAL, .by_return = true };
	if (entry && offset - entry < ENTRY_CODE_SIZE &&
	    (!function.name || function.start == entry || !strcmp(function.name, "_dl_start_user")))
		return (struct rule){ .kind = RULE_OUTERMOST };
	return binary_infer_rule(binary, arch, &function, pc, after_call);
}

static struct rule binary_best_rule(struct binary *binary, const struct architecture *arch,
				    uint64_t offset, bool after_call)
{
	struct rule rule;

	if (cfi_find_rule(binary_cfi(binary, CFI_EH_FRAME), arch, offset, &rule))
		return rule;
	binary_need_names(binary);
	if (go_table_find_rule(binary->go, arch, offset, &rule) ||
	    cfi_find_rule(binary_cfi(binary, CFI_DEBUG_FRAME), arch, offset, &rule))
		return rule;
	return binary_rule_without_cfi(binary, arch, offset, after_call);
}

/* For a return address that follows no call. */
static struct rule binary_rule_without_call(struct binary *binary, const struct architecture *arch,
					    uint64_t address)
{
	struct symbol function = binary_find_function(binary, address);
	struct rule rule;

	/* Go's scheduler makes it look as if any instruction had called it. */
	if (binary->go)
		return binary_best_rule(binary, arch, address - 1, true);
	/* makecontext() has a coroutine return to the start of a function that never called it. */
	if (function.size && function.start == address)
		return (struct rule){ .kind = RULE_NO_CALL, .by_return = true };
	if (cfi_find_rule(binary_cfi(binary, CFI_EH_FRAME), arch, address - 1, &rule) &&
	    (rule.kind == RULE_SIGNAL || rule.kind == RULE_OUTERMOST))
		return rule;
	return (struct rule){ .kind = RULE_NO_CALL };
}

static struct rule binary_make_rule(struct binary *binary, uint64_t offset, bool after_call,
				    bool from_code)
{
	const struct architecture *arch = architecture_of(binary->layout.arch);

	if (!arch)
		return (struct rule){ .kind = RULE_UNREADABLE };
	if (from_code)
		return binary_rule_without_cfi(binary, arch, offset, after_call);
	if (after_call && !binary_follows_call(binary, offset + 1))
		return binary_rule_without_call(binary, arch, offset + 1);
	return binary_best_rule(binary, arch, offset, after_call);
}

static struct rule binary_cached_rule(struct binary *binary, uint64_t offset, bool after_call,
				      bool from_code)
{
	uint64_t key = offset << 2 | (uint64_t)after_call << 1 | from_code;

	pthread_mutex_lock(&binary->lock);

	uint64_t index = map_get(&binary->rule_index, key);

	if (!index) {
		if (binary->rules.count == RULES_MAX) {
			binary->rules.count = 0;
			map_deinit(&binary->rule_index);
		}
		vec_push(&binary->rules, binary_make_rule(binary, offset, after_call, from_code));
		index = binary->rules.count;
		map_put(&binary->rule_index, key, index);
	}

	struct rule rule = binary->rules.at[index - 1];

	pthread_mutex_unlock(&binary->lock);
	return rule;
}

struct rule binary_rule(struct binary *binary, uint64_t offset, bool after_call)
{
	return binary_cached_rule(binary, offset, after_call, false);
}

struct rule binary_code_rule(struct binary *binary, uint64_t offset, bool after_call)
{
	return binary_cached_rule(binary, offset, after_call, true);
}
