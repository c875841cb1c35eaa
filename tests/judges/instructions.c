// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * instructions x86-64|arm64 FILE: for each "START SIZE" on stdin, in hex, prints the instructions
 * of that range as "ADDRESS<tab>TARGET<tab>TEXT".
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"
#include "symbols/elf/reopened.h"
#include "symbols/disasm/disassembly.h"

static void print_range(struct reopened *binary, struct disassembler *disassembler, uint64_t start,
			size_t size)
{
	AUTO_FREE uint8_t *code = mem_alloc(size, 1);
	struct instruction instruction;

	size = reopened_read_code(binary, start, code, size);
	for (size_t at = 0; at < size; at += instruction.size) {
		disassembler_read(disassembler, code + at, size - at, start + at, &instruction);
		printf("%" PRIx64 "\t%" PRIx64 "\t%s\n", start + at, instruction.target,
		       instruction.text);
	}
}

int main(int argc, char **argv)
{
	enum arch arch = argc > 1 && !strcmp(argv[1], "arm64") ? ARCH_ARM64 : ARCH_X86_64;
	struct reopened *binary = argc == 3 ? reopened_open(argv[2], "", arch) : NULL;

	if (!binary)
		return 1;

	struct disassembler *disassembler = disassembler_create(arch, true);

	for (uint64_t start, size; scanf("%" SCNx64 " %" SCNx64, &start, &size) == 2;)
		print_range(binary, disassembler, start, size);
	disassembler_destroy(disassembler);
	reopened_destroy(binary);
	return 0;
}
