// SPDX-License-Identifier: GPL-2.0-or-later
/* The input is Go's function table, and also the memory of a goroutine's stack. */
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/runtime/go/cgo.h"
#include "symbols/unwind/walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define STACK_ADDRESS 0x10000

struct input {
	struct memory memory;
	const uint8_t *data;
	size_t size;
};

static size_t input_read(struct memory *memory, const struct memory_range *ranges, size_t count)
{
	const struct input *input = (const struct input *)memory;

	for (size_t i = 0; i < count; i++)
		for (size_t at = 0; at < ranges[i].size; at++)
			((uint8_t *)ranges[i].into)[at] =
				input->data[(ranges[i].address + at - STACK_ADDRESS) % input->size];
	return count;
}

static int wrap_in_elf(const uint8_t *data, size_t size)
{
	static const char names[] = "\0.gopclntab\0.go.buildinfo";
	const size_t start = sizeof(Elf64_Ehdr) + 4 * sizeof(Elf64_Shdr);
	const Elf64_Ehdr header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
						 EV_CURRENT },
				    .e_type = ET_EXEC,
				    .e_machine = EM_X86_64,
				    .e_version = EV_CURRENT,
				    .e_shoff = sizeof(header),
				    .e_ehsize = sizeof(header),
				    .e_shentsize = sizeof(Elf64_Shdr),
				    .e_shnum = 4,
				    .e_shstrndx = 1 };
	const Elf64_Shdr sections[4] = {
		[1] = { .sh_type = SHT_STRTAB, .sh_offset = start, .sh_size = sizeof(names) },
		[2] = { .sh_name = 1,
			.sh_type = SHT_PROGBITS,
			.sh_offset = start + sizeof(names),
			.sh_size = size },
		[3] = { .sh_name = 12, .sh_type = SHT_PROGBITS, .sh_offset = start, .sh_size = 1 },
	};
	int fd = memfd_create("input", MFD_CLOEXEC);

	file_write_all(fd, &header, sizeof(header));
	file_write_all(fd, sections, sizeof(sections));
	file_write_all(fd, names, sizeof(names));
	file_write_all(fd, data, size);
	return fd;
}

static void look_up(const struct go_table *table, const struct go_function *function)
{
	uint64_t last = function->start + function->size - 1;
	struct rule rule;

	go_table_find_rule(table, &architecture_x86_64, last, &rule);
	go_table_find_rule(table, &architecture_arm64, last, &rule);
	if (strlen(go_table_name(table, function->name)) > table->names.left ||
	    strlen(go_table_file(table, function,
				 go_table_value(table, function, function->files, last))) >
		    table->files.left)
		abort();
}

static void follow(struct symbols *symbols, const struct go_table *table, struct input *input)
{
	static const struct runtime_ops ops = { .language = "Go", .module = "[go]" };
	struct binary binary = { .module.info = { .kind = MODULE_FILE, .serial = 1 },
				 .layout.arch = ARCH_X86_64,
				 .has_names = true,
				 .has_cfi = { true, true } };
	struct go_process go = { .binary = &binary, .table = table };
	struct runtime runtime = {
		.ops = &ops, .state = &go, .memory = &input->memory, .file = &binary.module
	};
	struct unwinder *unwinder = unwinder_create(symbols);
	struct runtime_stack stack = { .space = space_create(symbols, 1, NULL),
				       .frames = unwinder->frames,
				       .unwinder = unwinder };

	for (uint64_t fp = STACK_ADDRESS; fp < STACK_ADDRESS + 64; fp += 8) {
		stack.frames[0] = (struct frame){ symbols->unknown, 0 };
		stack.frames[1] = (struct frame){ &binary.module, table->functions.at[0].start };
		stack.count = 2;
		if (go_cgo_append(&runtime, &stack, fp) == STACK_END_NO_RULE && stack.count != 2)
			abort();
	}
	go_cgo_deinit(&go);
	map_deinit(&go.call_sites);
	map_deinit(&go.enclosing);
	space_destroy(stack.space);
	unwinder_destroy(unwinder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct symbols *symbols =
		symbols_create(&(struct symbols_options){ .arch = ARCH_X86_64, .offline = true });
	AUTO_CLOSE int fd = wrap_in_elf(data, size);
	AUTO_IMAGE Elf *elf = image_open(fd);
	struct symtab names = { 0 };
	struct go_table *table = go_table_read(elf, &names);

	if (table && table->functions.count) {
		vec_for_each(function, &table->functions)
			look_up(table, function);
		follow(symbols, table, &(struct input){ { input_read }, data, size });
	}
	go_table_destroy(table);
	symtab_deinit(&names);
	symbols_destroy(symbols);
	return 0;
}
