// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/disasm/disassembly.h"

#include <stdio.h>

#include "base/cursor.h"
#include "base/mem.h"
#include "symbols/disasm/capstone_handle.h"
#include "symbols/disasm/x86_encoding.h"

struct disassembler {
	enum arch arch;
	csh handle;
	cs_insn *decoded;
};

/* A prefix makes a new instruction of an old one on a register, and capstone may not know. */
static const struct {
	uint8_t prefix, opcode, extension;
	const char *name;
} x86_prefixed[] = {
	{ 0xf3, 0xc7, 7, "rdpid" },    { 0xf3, 0xc7, 6, "senduipi" }, { 0x66, 0xae, 6, "tpause" },
	{ 0xf3, 0xae, 6, "umonitor" }, { 0xf2, 0xae, 6, "umwait" },   { 0xf3, 0xae, 5, "incssp" },
	{ 0xf3, 0xae, 4, "ptwrite" },  { 0xf3, 0x1e, 1, "rdssp" },
};

/* The name that the instruction must have, or "". */
static const char *x86_required_name(const struct x86_encoding *encoding)
{
	if (encoding->scheme != X86_LEGACY || encoding->map != 1 || encoding->modrm < 0xc0)
		return "";
	for (size_t i = 0; i < ARRAY_SIZE(x86_prefixed); i++)
		if (x86_prefixed[i].prefix == encoding->prefix &&
		    x86_prefixed[i].opcode == encoding->opcode &&
		    x86_prefixed[i].extension == (encoding->modrm >> 3 & 7))
			return x86_prefixed[i].name;
	return "";
}

static void x86_find_flow(const struct x86_encoding *encoding, uint64_t address,
			  struct instruction *instruction)
{
	unsigned code = encoding->map << 8 | encoding->opcode;
	unsigned extension = encoding->modrm >> 3 & 7;

	switch (encoding->scheme <= X86_REX2 ? code : 0) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0xe8:
	case 0xe9:
	case 0xeb:
	case 0x180 ... 0x18f:
		instruction->flow = code == 0xe8 ? FLOW_CALL : FLOW_JUMP;
		instruction->target = address + encoding->size + (uint64_t)encoding->immediate;
		break;
	case 0xc2:
	case 0xc3:
		instruction->is_return = true;
		break;
	case 0xff:
		instruction->flow = extension == 2   ? FLOW_CALL
				    : extension == 4 ? FLOW_JUMP
						     : FLOW_ON;
		if (instruction->flow && (encoding->modrm & 0xc7) == 5)
			instruction->slot =
				address + encoding->size + (uint64_t)encoding->displacement;
		break;
	default:
		break;
	}
}

/* These two fill in all but the text, and return what its mnemonic must start with. */

static const char *x86_measure(const uint8_t *bytes, size_t size, uint64_t address,
			       struct instruction *instruction)
{
	struct x86_encoding encoding;

	if (!x86_encoding_read(&encoding, bytes, size))
		return "";

	const char *name = x86_required_name(&encoding);

	instruction->size = encoding.size;
	x86_find_flow(&encoding, address, instruction);
	if (*name)
		instruction->undecoded = name;
	else if (x86_encoding_is_apx(&encoding))
		instruction->undecoded = "APX";
	else if (encoding.scheme != X86_LEGACY)
		instruction->undecoded =
			encoding.scheme == X86_EVEX ? "AVX-512" : "VEX instruction";
	return name;
}

/* The signed number of instructions in a field, as bytes. */
static uint64_t arm64_distance(uint32_t word, unsigned lowest, unsigned bits)
{
	return (uint64_t)((int32_t)(word >> lowest << (32 - bits)) >> (32 - bits)) * 4;
}

static const char *arm64_measure(const uint8_t *bytes, size_t size, uint64_t address,
				 struct instruction *instruction)
{
	struct cursor cursor = cursor_over(bytes, size);
	uint32_t word = cursor_u32(&cursor);

	instruction->size = MIN(size, 4);
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		instruction->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		instruction->target = address + arm64_distance(word, 0, 26);
	} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		instruction->flow = FLOW_JUMP;
		instruction->target = address + arm64_distance(word, 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		instruction->flow = FLOW_JUMP;
		instruction->target = address + arm64_distance(word, 5, 14);
	} else if ((word & 0xfedf0000) == 0xd61f0000) { /* br, blr, and those that authenticate */
		instruction->flow = word >> 21 & 1 ? FLOW_CALL : FLOW_JUMP;
	} else if ((word & 0xfffff000) == 0xd65f0000) { /* ret, retaa, retab */
		instruction->is_return = true;
	} else if ((word >> 25 & 0xf) == 2) {
		instruction->undecoded = "SVE";
	}
	return "";
}

bool instruction_measure(enum arch arch, const uint8_t *bytes, size_t size, uint64_t address,
			 struct instruction *instruction)
{
	struct x86_encoding encoding;

	*instruction = (struct instruction){ .size = 1 };
	if (arch == ARCH_ARM64) {
		arm64_measure(bytes, size, address, instruction);
		return size >= 4;
	}
	if (!x86_encoding_read(&encoding, bytes, size))
		return false;
	instruction->size = encoding.size;
	x86_find_flow(&encoding, address, instruction);
	return true;
}

static void list_bytes(enum arch arch, const uint8_t *bytes, struct instruction *instruction)
{
	struct cursor cursor = cursor_over(bytes, instruction->size);
	char *text = instruction->text;

	if (arch == ARCH_ARM64 && cursor.left == 4) {
		snprintf(text, sizeof(instruction->text), ".inst   0x%08x", cursor_u32(&cursor));
		return;
	}
	text = stpcpy(text, ".byte  ");
	for (; cursor.left; text += 3)
		snprintf(text, 4, " %02x", cursor_u8(&cursor));
}

/* In AVX-512, capstone 4 may take an index register for a vector, which only these can have. */
static bool has_false_index(const cs_insn *decoded)
{
	const char *address = strpbrk(decoded->op_str, "([");
	const char *vector = address ? strstr(address, "mm") : NULL;

	return decoded->mnemonic[0] == 'v' && vector && vector < strpbrk(address, ")]") &&
	       !strstr(decoded->mnemonic, "gather") && !strstr(decoded->mnemonic, "scatter");
}

void disassembler_read(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
		       uint64_t address, struct instruction *instruction)
{
	cs_insn *decoded = disassembler->decoded;
	const uint8_t *rest = bytes;

	*instruction = (struct instruction){ .size = 1, .undecoded = "instruction" };

	const char *name = (disassembler->arch == ARCH_ARM64 ? arm64_measure : x86_measure)(
		bytes, size, address, instruction);

	size = instruction->size;
	if (!cs_disasm_iter(disassembler->handle, &rest, &size, &address, decoded) || size ||
	    strncmp(decoded->mnemonic, name, strlen(name)) != 0 || has_false_index(decoded)) {
		list_bytes(disassembler->arch, bytes, instruction);
		return;
	}
	instruction->undecoded = NULL;
	snprintf(instruction->text, sizeof(instruction->text), "%-*s%s%s", *decoded->op_str ? 7 : 0,
		 decoded->mnemonic, *decoded->op_str ? " " : "", decoded->op_str);
}

struct disassembler *disassembler_create(enum arch arch, bool intel)
{
	csh handle;

	if (!capstone_handle_open(arch, &handle))
		return NULL;
	if (arch == ARCH_X86_64)
		cs_option(handle, CS_OPT_SYNTAX, intel ? CS_OPT_SYNTAX_INTEL : CS_OPT_SYNTAX_ATT);
	return mem_copy(&(struct disassembler){ arch, handle, cs_malloc(handle) },
			sizeof(struct disassembler));
}

void disassembler_destroy(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	cs_free(disassembler->decoded, 1);
	cs_close(&disassembler->handle);
	free(disassembler);
}
