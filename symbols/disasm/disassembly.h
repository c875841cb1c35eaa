// SPDX-License-Identifier: GPL-2.0-or-later
/* Machine code as text. Lengths and branches do not rest on capstone knowing the instruction. */
#pragma once

#include "symbols/types.h"

struct disassembler;

enum flow {
	FLOW_ON,
	FLOW_JUMP, /* on a condition or not */
	FLOW_CALL
};

struct instruction {
	uint8_t size; /* at least 1 */
	enum flow flow;
	bool is_return;
	uint64_t target; /* of a direct jump or call, or 0 */
	uint64_t slot;	 /* the fixed address from which an indirect one reads its target, or 0 */
	/* If `text` only lists its bytes: what is known of it, such as "AVX-512". Otherwise NULL.
	 */
	const char *undecoded;
	char text[200];
};

/* NULL unless the architecture is x86-64 or arm64. `intel` matters only on the first. */
struct disassembler *disassembler_create(enum arch arch, bool intel);
void disassembler_destroy(struct disassembler *disassembler);
/* The first instruction of the bytes, of which there is at least one. */
void disassembler_read(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
		       uint64_t address, struct instruction *instruction);
/* The same without the text, and much faster. False if the bytes can be no instruction. */
bool instruction_measure(enum arch arch, const uint8_t *bytes, size_t size, uint64_t address,
			 struct instruction *instruction);
