// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/schema.h"

#include "base/cpuset.h"

/* ROW names the struct whose fields follow. */
#define PLACE(member) \
	.name = #member, .offset = offsetof(ROW, member), .size = sizeof(((ROW *)0)->member)
// clang-format off
#define NUMBER(member) { PLACE(member) }
#define BELOW(member, bound) { PLACE(member), .limit = (bound) }
#define REF(member, table) { PLACE(member), .refers = true, .target = (table) }
#define EARLIER(member, table) { PLACE(member), .refers = true, .earlier = true, .target = (table) }
#define TEXT(member) REF(member, TABLE_TEXT)

static const struct field byte_fields[] = { { .name = "byte", .size = 1 } };

#define ROW struct run_row
static const struct field run_fields[] = {
	NUMBER(id), TEXT(target), TEXT(backend), TEXT(command_line), TEXT(version), TEXT(host),
	TEXT(kernel), TEXT(cpu_model), NUMBER(flags), NUMBER(exit_status), NUMBER(arch),
	BELOW(call_graph, CALL_GRAPH_NONE + 1), NUMBER(began), NUMBER(origin),
};
#undef ROW
#define ROW struct event_row
static const struct field event_fields[] = {
	NUMBER(id), TEXT(name), NUMBER(flags), REF(leader, TABLE_EVENT), NUMBER(frequency),
	NUMBER(period),
};
#undef ROW
#define ROW struct cpu_row
static const struct field cpu_fields[] = {
	NUMBER(id), NUMBER(core), NUMBER(socket), TEXT(type), NUMBER(present),
};
#undef ROW
#define ROW struct counter_row
static const struct field counter_fields[] = {
	NUMBER(id), REF(leader, TABLE_COUNTER), NUMBER(flags), TEXT(name), TEXT(problem),
	TEXT(unit), TEXT(scale),
};
#undef ROW
#define ROW struct process_row
static const struct field process_fields[] = {
	NUMBER(id), NUMBER(pid), NUMBER(inner_pid), TEXT(name), TEXT(arguments), TEXT(cgroup),
	TEXT(vm), NUMBER(serial), NUMBER(parent), NUMBER(start), NUMBER(end),
};
#undef ROW
#define ROW struct thread_row
static const struct field thread_fields[] = {
	NUMBER(id), REF(process, TABLE_PROCESS), NUMBER(tid), NUMBER(vcpu), TEXT(name),
	NUMBER(serial), NUMBER(start), NUMBER(end), NUMBER(cpu_time), NUMBER(guest_pid),
	TEXT(guest_name),
};
#undef ROW
#define ROW struct module_row
static const struct field module_fields[] = {
	NUMBER(id), TEXT(path), TEXT(build_id), TEXT(advice), BELOW(kind, MODULE_RUNTIME + 1),
	NUMBER(arch), NUMBER(flags), NUMBER(user), NUMBER(stamp),
};
#undef ROW
#define ROW struct function_row
static const struct field function_fields[] = {
	TEXT(name), REF(module, TABLE_MODULE), NUMBER(start), NUMBER(size), TEXT(file),
	NUMBER(line), NUMBER(column), NUMBER(flags),
};
#undef ROW
#define ROW struct location_row
static const struct field location_fields[] = {
	REF(function, TABLE_FUNCTION), EARLIER(caller, TABLE_LOCATION), TEXT(file), NUMBER(line),
};
#undef ROW
#define ROW struct frame_row
static const struct field frame_fields[] = {
	NUMBER(id), REF(module, TABLE_MODULE), REF(location, TABLE_LOCATION), NUMBER(offset),
};
#undef ROW
#define ROW struct stack_row
static const struct field stack_fields[] = {
	EARLIER(parent, TABLE_STACK), REF(frame, TABLE_FRAME),
};
#undef ROW
#define ROW struct code_row
static const struct field code_fields[] = {
	REF(module, TABLE_MODULE), NUMBER(bytes), NUMBER(size), NUMBER(start),
};
#undef ROW
#define ROW struct sample_row
static const struct field sample_fields[] = {
	NUMBER(time), NUMBER(weight), REF(stack, TABLE_STACK), REF(thread, TABLE_THREAD),
	NUMBER(cpu), REF(event, TABLE_EVENT), BELOW(mode, MODE_COUNT), BELOW(wait, WAIT_COUNT),
	NUMBER(flags), NUMBER(depth),
};
#undef ROW
#define ROW struct usage_row
static const struct field usage_fields[] = {
	NUMBER(time), NUMBER(span), NUMBER(user), NUMBER(kernel), NUMBER(own_cpu),
	NUMBER(own_memory),
};
#undef ROW
#define ROW struct cpu_time_row
static const struct field cpu_time_fields[] = {
	NUMBER(time), NUMBER(span), NUMBER(user), NUMBER(kernel), NUMBER(interrupt), NUMBER(guest),
	NUMBER(idle), NUMBER(steal), REF(cpu, TABLE_CPU), NUMBER(khz),
};
#undef ROW
#define ROW struct task_time_row
static const struct field task_time_fields[] = {
	NUMBER(time), NUMBER(span), NUMBER(user), NUMBER(kernel), NUMBER(runnable),
	REF(thread, TABLE_THREAD),
};
#undef ROW
#define ROW struct count_row
static const struct field count_fields[] = {
	NUMBER(time), NUMBER(span), NUMBER(raw), NUMBER(enabled), NUMBER(running),
	REF(counter, TABLE_COUNTER), REF(thread, TABLE_THREAD), NUMBER(cpu),
};
#undef ROW
#define ROW struct vm_exit_row
static const struct field vm_exit_fields[] = {
	NUMBER(time), NUMBER(span), NUMBER(count), REF(thread, TABLE_THREAD), TEXT(reason),
	NUMBER(duration), REF(stack, TABLE_STACK),
};
#undef ROW
#define ROW struct loss_row
static const struct field loss_fields[] = {
	NUMBER(time), NUMBER(count), NUMBER(cpu), BELOW(cause, LOSS_COUNT),
};
#undef ROW
#define ROW struct sampler_row
static const struct field sampler_fields[] = {
	NUMBER(time), NUMBER(span), NUMBER(calls), NUMBER(total), NUMBER(least), NUMBER(greatest),
	NUMBER(period), REF(cpu, TABLE_CPU),
};
#undef ROW
#define ROW struct notice_row
static const struct field notice_fields[] = { NUMBER(time), TEXT(text) };
#undef ROW
#define ROW struct source_row
static const struct field source_fields[] = {
	REF(module, TABLE_MODULE), TEXT(file), NUMBER(line), TEXT(text), NUMBER(flags),
};
#undef ROW
#define ROW struct wakeup_row
static const struct field wakeup_fields[] = {
	NUMBER(time), REF(thread, TABLE_THREAD), REF(waker, TABLE_THREAD), REF(stack, TABLE_STACK),
	BELOW(cause, WAKEUP_COUNT),
};
#undef ROW
#define ROW struct memory_row
static const struct field memory_fields[] = {
	NUMBER(time), NUMBER(anonymous), NUMBER(file), NUMBER(shared), NUMBER(swap),
	NUMBER(peak), NUMBER(major_faults), REF(thread, TABLE_THREAD), NUMBER(flags),
};
#undef ROW
#define ROW struct system_memory_row
static const struct field system_memory_fields[] = {
	NUMBER(time), NUMBER(span), NUMBER(used), NUMBER(limit), NUMBER(cache), NUMBER(swap),
	NUMBER(some_stalled), NUMBER(all_stalled), NUMBER(oom_kills), NUMBER(flags),
};
#undef ROW
#define ROW struct probe_row
static const struct field probe_fields[] = {
	NUMBER(time), NUMBER(span), NUMBER(hits), NUMBER(cost), TEXT(function), TEXT(module),
	TEXT(problem),
};
#undef ROW

#define BYTES(name, reserved) \
	{ #name, TABLE_NUMBERED, TABLE_DEFINITIONS, 1, reserved, 64 * MIB, byte_fields, 1 }
#define ROWS(name, mode, kind, reserved, limit) \
	{ #name, mode, kind, sizeof(struct name##_row), reserved, limit, name##_fields, \
	  ARRAY_SIZE(name##_fields) }
#define DEFINITIONS(name, mode, reserved, limit) ROWS(name, mode, TABLE_DEFINITIONS, reserved, limit)
#define READINGS(name) ROWS(name, TABLE_LOG, TABLE_READINGS, 0, 1 << 20)

const struct schema schemas[TABLES] = {
	[TABLE_TEXT] = BYTES(text, 1),
	[TABLE_RUN] = DEFINITIONS(run, TABLE_KEYED, 0, 1),
	[TABLE_EVENT] = DEFINITIONS(event, TABLE_KEYED, 0, EVENTS_MAX),
	[TABLE_CPU] = DEFINITIONS(cpu, TABLE_KEYED, 0, CPUSET_MAX),
	[TABLE_COUNTER] = DEFINITIONS(counter, TABLE_KEYED, 0, 4096),
	[TABLE_PROCESS] = DEFINITIONS(process, TABLE_KEYED, 1, 1 << 19),
	[TABLE_THREAD] = DEFINITIONS(thread, TABLE_KEYED, 1, 1 << 19),
	[TABLE_MODULE] = DEFINITIONS(module, TABLE_KEYED, 1, 1 << 19),
	[TABLE_FUNCTION] = DEFINITIONS(function, TABLE_NUMBERED, 1, 1 << 21),
	[TABLE_LOCATION] = DEFINITIONS(location, TABLE_NUMBERED, 1, 1 << 22),
	[TABLE_FRAME] = DEFINITIONS(frame, TABLE_KEYED, 1, 1 << 21),
	[TABLE_STACK] = DEFINITIONS(stack, TABLE_NUMBERED, STACK_ROOTS, 1 << 22),
	[TABLE_CODE_BYTES] = BYTES(code_bytes, 0),
	[TABLE_CODE] = DEFINITIONS(code, TABLE_LOG, 0, 1 << 20),
	[TABLE_SAMPLE] = ROWS(sample, TABLE_LOG, TABLE_SAMPLES, 0, 1 << 21),
	[TABLE_USAGE] = READINGS(usage),
	[TABLE_CPU_TIME] = READINGS(cpu_time),
	[TABLE_TASK_TIME] = READINGS(task_time),
	[TABLE_COUNT] = READINGS(count),
	[TABLE_VM_EXIT] = READINGS(vm_exit),
	[TABLE_LOSS] = READINGS(loss),
	[TABLE_SAMPLER] = READINGS(sampler),
	[TABLE_NOTICE] = READINGS(notice),
	[TABLE_SOURCE] = DEFINITIONS(source, TABLE_LOG, 0, 1 << 20),
	[TABLE_WAKEUP] = READINGS(wakeup),
	[TABLE_MEMORY] = READINGS(memory),
	[TABLE_SYSTEM_MEMORY] = READINGS(system_memory),
	[TABLE_PROBE] = READINGS(probe),
};
// clang-format on
