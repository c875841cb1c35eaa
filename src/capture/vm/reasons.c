// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The print format holds two tables of names. On x86-64 they are VMX's and SVM's; on arm64, the
 * kinds of exit and the classes of trap. A code is a table's number and a value in it.
 */
#include "capture/vm/reasons.h"

#include <ctype.h>

#include "base/mem.h"

#define TABLE_MARK "__print_symbolic("
#define SECOND_TABLE ((uint64_t)1 << 32)

enum {
	ISA_VMX = 1,
	ARM_EXCEPTION_TRAP = 2
};

/* An entry is like `{ 0x040 + 14, "PF excp" }` or `{ ((0x01UL)), "WFx" }`. */
static void reasons_add_entry(struct vm_reasons *reasons, uint64_t table, const char *at)
{
	uint32_t value = 0;

	for (char *end; *at && *at != '"' && *at != '}'; at = MAX(end, at + 1))
		value += (uint32_t)strtoll(at, &end, 0);
	if (*at != '"' || map_get(&reasons->names, table | value))
		return;

	char *name = mem_strndup(at + 1, strcspn(at + 1, "\""));

	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	map_put_pointer(&reasons->names, table | value, name);
}

bool vm_reasons_init(struct vm_reasons *reasons, const char *format)
{
	const char *at = strstr(format, TABLE_MARK);

	*reasons = (struct vm_reasons){ .exit_reason = tracepoint_field(format, "exit_reason"),
					.isa = tracepoint_field(format, "isa"),
					.vcpu_id = tracepoint_field(format, "vcpu_id"),
					.ret = tracepoint_field(format, "ret"),
					.esr_ec = tracepoint_field(format, "esr_ec") };
	reasons->address = tracepoint_field(format, reasons->ret.size ? "vcpu_pc" : "guest_rip");
	for (uint64_t table = 0; at && table <= SECOND_TABLE; table += SECOND_TABLE) {
		at += strlen(TABLE_MARK);
		for (int depth = 1; *at && depth; at++) {
			depth += (*at == '(') - (*at == ')');
			if (*at == '{')
				reasons_add_entry(reasons, table, at + 1);
		}
		at = strstr(at, TABLE_MARK);
	}
	return reasons->exit_reason.size || reasons->ret.size;
}

void vm_reasons_deinit(struct vm_reasons *reasons)
{
	map_for_each(slot, &reasons->names)
		free(slot->pointer);
	map_deinit(&reasons->names);
}

static uint32_t reasons_read(struct cursor record, struct trace_field field)
{
	return (uint32_t)tracepoint_value(record, field);
}

uint64_t vm_reasons_code(const struct vm_reasons *reasons, struct cursor record)
{
	if (reasons->exit_reason.size) {
		uint32_t reason = reasons_read(record, reasons->exit_reason);

		return reasons_read(record, reasons->isa) == ISA_VMX ? reason & 0xffff
								     : SECOND_TABLE | reason;
	}

	uint32_t kind = reasons_read(record, reasons->ret);

	return kind == ARM_EXCEPTION_TRAP ? SECOND_TABLE | reasons_read(record, reasons->esr_ec)
					  : kind;
}

uint32_t vm_reasons_vcpu(const struct vm_reasons *reasons, struct cursor record)
{
	return reasons->vcpu_id.size ? reasons_read(record, reasons->vcpu_id) + 1 : 0;
}

uint64_t vm_reasons_address(const struct vm_reasons *reasons, struct cursor record)
{
	return tracepoint_value(record, reasons->address);
}

char *vm_reasons_name(const struct vm_reasons *reasons, uint64_t code)
{
	const char *name = map_get_pointer(&reasons->names, code);

	return name ? mem_strdup(name) : mem_printf("0x%x", (uint32_t)code);
}
