// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The input's first half is the expression for a function's CFA, and the second that for its return
 * address. They go through a whole ELF file, libdw and the unwinder. So does the input as machine
 * code without unwind information. After a first byte of 0xff come whole CFI instructions instead.
 */
#include <elf.h>
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define NAMES "\0.eh_frame\0.shstrtab"

enum {
	BASE = 0x400000,
	STACK = 0x7000000,
	DESCRIBED = 16, /* bytes of the code that have unwind information */
};

struct file {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[3];
	char names[sizeof(NAMES)];
	uint8_t frames[1024], code[512];
};

static void add_expression(struct buffer *into, const char *opening, const uint8_t *data,
			   size_t size)
{
	buffer_add(into, opening, strlen(opening));
	buffer_varint(into, size);
	buffer_add(into, data, size);
}

static size_t write_frames(struct file *file, const uint8_t *data, size_t size)
{
	static const uint8_t cie[] = { 12, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0, 0, 0 };
	uint64_t range[] = { BASE + offsetof(struct file, code), DESCRIBED };
	uint32_t head[] = { 0, sizeof(cie) + 4 };
	struct buffer body = { 0 };

	buffer_add(&body, range, sizeof(range));
	if (size && data[0] == 0xff) {
		buffer_add(&body, data + 1, size - 1);
	} else {
		add_expression(&body, "\x0f", data, size / 2);
		add_expression(&body, size % 2 ? "\x10\x10" : "\x16\x10", data + size / 2,
			       size - size / 2);
	}
	head[0] = (uint32_t)body.count + 4;
	memcpy(mempcpy(mempcpy(file->frames, cie, sizeof(cie)), head, sizeof(head)), body.at,
	       body.count);
	vec_free(&body);
	return sizeof(cie) + 4 + head[0] + 4;
}

static int write_file(const uint8_t *data, size_t size)
{
	struct file file = {
		.header = { .e_ident = ELFMAG "\2\1\1",
			    .e_type = ET_EXEC,
			    .e_machine = EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct file, segment),
			    .e_shoff = offsetof(struct file, sections),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 1,
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 3,
			    .e_shstrndx = 2 },
		.segment = { PT_LOAD, PF_R | PF_X, 0, BASE, BASE, sizeof(file), sizeof(file),
			     4096 },
		.sections[1] = { 1, SHT_PROGBITS, SHF_ALLOC, BASE + offsetof(struct file, frames),
				 .sh_offset = offsetof(struct file, frames) },
		.sections[2] = { 11, SHT_STRTAB, 0, 0, offsetof(struct file, names),
				 .sh_size = sizeof(NAMES) },
		.names = NAMES,
	};
	int fd = memfd_create("input", MFD_CLOEXEC);

	size = MIN(size, sizeof(file.code) - DESCRIBED);
	file.sections[1].sh_size = write_frames(&file, data, size);
	memcpy(file.code + DESCRIBED, data, size);
	file_write_all(fd, &file, sizeof(file));
	return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = write_file(data, size);
	AUTO_FREE char *path = mem_printf("/proc/self/fd/%d", fd);
	struct symbols *symbols =
		symbols_create(&(struct symbols_options){ .arch = ARCH_X86_64, .offline = true });
	struct space *space = space_create(symbols, 1, NULL);
	struct unwinder *unwinder = unwinder_create(symbols);
	struct regs regs = { .pc = BASE + offsetof(struct file, code), .valid = 0xffff };
	uint64_t stack[32];

	for (size_t i = 0; i < ARRAY_SIZE(stack); i++) {
		regs.value[i] = STACK + 8 * i;
		stack[i] = i % 2 ? regs.pc + i : STACK + 8 * (i + 12);
	}
	space_map(space, &(struct mapping){ BASE, 4096, .path = path }, 0, 0);
	for (int round = 0; round < 2; round++, regs.pc += DESCRIBED) {
		struct unwind_input input = { .regs = &regs,
					      .stack = (const uint8_t *)stack,
					      .stack_size = sizeof(stack) };
		struct unwind_result result = unwinder_run(unwinder, space, &input);

		if (!result.count || result.end >= STACK_END_COUNT ||
		    result.stack_used > sizeof(stack) ||
		    module_info(result.frames[0].module)->flags & MODULE_UNREADABLE)
			abort();
	}
	unwinder_destroy(unwinder);
	space_destroy(space);
	symbols_destroy(symbols);
	return 0;
}
