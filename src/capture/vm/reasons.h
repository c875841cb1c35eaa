// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes the tracepoint kvm:kvm_exit by its own description, which differs between machines. */
#pragma once

#include "base/map.h"
#include "capture/perf/tracepoint.h"

struct vm_reasons {
	struct trace_field exit_reason, isa, vcpu_id; /* x86-64 */
	struct trace_field ret, esr_ec;		      /* arm64 */
	struct trace_field address;
	struct map names; /* by code */
};

/* From the text of its `format` file. False if that has no field for the reason. */
bool vm_reasons_init(struct vm_reasons *reasons, const char *format);
void vm_reasons_deinit(struct vm_reasons *reasons);

/* A number below 2^34 that stands for the reason in one record. */
uint64_t vm_reasons_code(const struct vm_reasons *reasons, struct cursor record);
/* The vCPU plus 1, or 0 if the record does not say. */
uint32_t vm_reasons_vcpu(const struct vm_reasons *reasons, struct cursor record);
/* The guest's instruction pointer, or 0. */
uint64_t vm_reasons_address(const struct vm_reasons *reasons, struct cursor record);
/* "hlt", "ept_violation", or a number. The caller frees it. */
char *vm_reasons_name(const struct vm_reasons *reasons, uint64_t code);
