// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/cfi_rule.h"

#include <dwarf.h>

#include "symbols/elf/image.h"
#include "symbols/unwind/expression.h"

#define SECTION_NAMES "\0.eh_frame"

/* libdw reads only ELF files. The .eh_frame follows this. */
struct wrapper {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[sizeof(SECTION_NAMES)];
};

static struct wrapper wrapper_make(const struct architecture *arch, size_t size)
{
	return (struct wrapper){
		.header = { .e_ident = ELFMAG "\2\1\1",
			    .e_type = ET_DYN,
			    .e_machine = arch->elf_machine,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct wrapper, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 3,
			    .e_shstrndx = 2 },
		.sections[1] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_offset = sizeof(struct wrapper),
				 .sh_size = size },
		.sections[2] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct wrapper, names),
				 .sh_size = sizeof(SECTION_NAMES) },
		.names = SECTION_NAMES,
	};
}

/* One row of the table. Short expressions lie in `room`, and the rest are libdw's. */
struct row {
	struct rule_program program;
	Dwarf_Op room[32][3];
	bool is_signal;
};

static bool row_read(struct row *row, Dwarf_Frame *frame, const struct architecture *arch)
{
	int return_column = dwarf_frame_info(frame, NULL, NULL, &row->is_signal);
	struct rule_program *program = &row->program;
	Dwarf_Op *ops;
	size_t count;

	if (return_column < 0 || dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	*program = (struct rule_program){ .cfa = { ops, count } };
	/* OCaml marks its stack switches so too, but only the kernel saves scratch register 0. */
	if (row->is_signal)
		row->is_signal =
			!dwarf_frame_register(frame, 0, row->room[0], &ops, &count) && count;
	for (int number = 0; number < 32; number++) {
		bool is_return = number == arch->return_address;

		if (!is_return && !(arch->preserved >> number & 1) && number != arch->sp)
			continue;
		if (dwarf_frame_register(frame, is_return ? return_column : number,
					 row->room[number], &ops, &count))
			return false;
		/* libdw calls some registers undefined that were merely never mentioned. */
		if (!count && !(is_return && ops))
			continue;
		/* That the stack pointer becomes the CFA goes without saying. */
		if (number == arch->sp && count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
		    ops[1].atom == DW_OP_stack_value)
			continue;
		program->registers[number] = (struct expression){ ops, count };
		program->changed |= 1u << number;
	}
	return true;
}

static bool program_to_offsets(const struct rule_program *program, const struct architecture *arch,
			       struct rule *rule)
{
	const Dwarf_Op *cfa = program->cfa.ops;

	if (program->cfa.count != 1 || cfa->atom != DW_OP_bregx || cfa->number >= 32 ||
	    (int64_t)cfa->number2 != (int32_t)cfa->number2 || program->changed >> arch->sp & 1)
		return false;
	*rule = (struct rule){ .kind = RULE_OFFSETS,
			       .cfa_register = (uint8_t)cfa->number,
			       .cfa_offset = (int32_t)cfa->number2 };
	for (uint32_t left = program->changed; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctz(left);
		const struct expression *place = &program->registers[number];

		if (place->count > 2 || place->ops[0].atom != DW_OP_call_frame_cfa ||
		    (place->count == 2 && place->ops[1].atom != DW_OP_plus_uconst) ||
		    !rule_save(rule, number, place->count == 2 ? (int64_t)place->ops[1].number : 0))
			return false;
	}
	return true;
}

/*
 * A function cannot keep its return address or its stack pointer above its CFA. glibc's lazy
 * binding on arm64 says so, because it leaves out the two words that the PLT pushed.
 */
static struct rule rule_correct(struct rule rule, const struct architecture *arch)
{
	int count = __builtin_popcount(rule.saved);
	bool is_low = rule.saved >> arch->return_address & 1 ? rule.slots[count - 1] == 1
							     : rule.cfa_offset == -16;

	if (!arch->has_link_register || rule.cfa_register != arch->sp || !is_low ||
	    rule.cfa_offset > INT32_MAX - 16)
		return rule;
	rule.cfa_offset += 16;
	for (int i = 0; i < count; i++)
		rule.slots[i] = (int16_t)(rule.slots[i] - 2);
	return rule;
}

static void expression_keep(struct expression *expression, struct arena *arena)
{
	if (expression->count)
		expression->ops =
			arena_copy(arena, expression->ops, expression->count * sizeof(Dwarf_Op));
}

static struct rule row_to_rule(struct row *row, const struct architecture *arch,
			       struct arena *arena)
{
	struct rule_program *program = &row->program;
	struct rule rule;

	if (row->is_signal)
		return (struct rule){ .kind = RULE_SIGNAL, .by_return = true };
	if (program->changed >> arch->return_address & 1 &&
	    !program->registers[arch->return_address].count)
		return (struct rule){ .kind = RULE_OUTERMOST };
	if (program_to_offsets(program, arch, &rule))
		return rule_correct(rule, arch);
	expression_keep(&program->cfa, arena);
	for (size_t i = 0; i < ARRAY_SIZE(program->registers); i++)
		expression_keep(&program->registers[i], arena);
	return (struct rule){ .kind = RULE_PROGRAM,
			      .program = arena_copy(arena, program, sizeof(*program)) };
}

bool cfi_rule_read(const struct buffer *eh_frame, const struct architecture *arch, uint64_t address,
		   struct arena *programs, struct rule *rule)
{
	AUTO_FREE struct wrapper *file = mem_alloc(sizeof(*file) + eh_frame->count, 1);

	*file = wrapper_make(arch, eh_frame->count);
	memcpy(file + 1, eh_frame->at, eh_frame->count);

	AUTO_IMAGE Elf *elf = elf_memory((char *)file, sizeof(*file) + eh_frame->count);
	Dwarf_CFI *table = dwarf_getcfi_elf(elf);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct row row;
	bool found = !dwarf_cfi_addrframe(table, address, &frame) && row_read(&row, frame, arch);

	if (found)
		*rule = row_to_rule(&row, arch, programs);
	dwarf_cfi_end(table);
	return found;
}
