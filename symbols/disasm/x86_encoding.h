// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes an x86-64 instruction apart far enough to know its length and where it branches to. The
 * encoding is regular, so this holds for instructions that are newer than any disassembler.
 */
#pragma once

#include "base/macros.h"

enum x86_scheme {
	X86_LEGACY,
	X86_REX2, /* the legacy opcodes, on 32 registers */
	X86_VEX,  /* and AMD's XOP */
	X86_EVEX
};

struct x86_encoding {
	uint8_t size;
	uint8_t scheme;
	uint8_t prefix; /* the 66, F2 or F3 that may select a legacy instruction, or 0 */
	uint8_t map;	/* 0 for one-byte opcodes, 1 after 0F, 2 after 0F 38, 3 after 0F 3A */
	uint8_t opcode, modrm;
	int32_t displacement; /* where it has four bytes */
	int64_t immediate;
};

/* False if the bytes end too soon, or go on for longer than an instruction can. */
bool x86_encoding_read(struct x86_encoding *encoding, const uint8_t *bytes, size_t size);

/* Intel's extension of the integer instructions, which pushes and pops too. */
static inline bool x86_encoding_is_apx(const struct x86_encoding *encoding)
{
	return encoding->scheme == X86_REX2 || (encoding->scheme == X86_EVEX && encoding->map == 4);
}
