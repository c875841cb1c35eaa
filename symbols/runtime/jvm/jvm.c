// SPDX-License-Identifier: GPL-2.0-or-later
/* Java's frames in HotSpot: detects libjvm, attaches to it, and bounds what is kept of it. */
#include <stdio.h>

#include "symbols/runtime/jvm/arch.h"

/* Past this, all that has been read is dropped, and read again as samples need it. */
#define CACHE_MAX (128 * MIB)

struct library {
	const struct runtime_file *file;
	uint64_t bias;
};

static bool jvm_detect(const struct runtime_file *file)
{
	return !strncmp(file->name, "libjvm.so", strlen("libjvm.so")) &&
	       runtime_file_export(file, "gHotSpotVMStructs");
}

static uint64_t library_export(const void *context, const char *name)
{
	const struct library *library = context;
	uint64_t address = runtime_file_export(library->file, name);

	return address ? address + library->bias : 0;
}

struct jvm *jvm_create(struct runtime *runtime, const struct vmstructs *vm)
{
	struct jvm jvm = { .runtime = runtime,
			   .memory = runtime->memory,
			   .vm = *vm,
			   .arch = runtime->arch == ARCH_ARM64 ? &jvm_arm64 : &jvm_x86_64,
			   .call_stub_return = memory_u64(runtime->memory, vm->call_stub_return) };

	if (!jvm.call_stub_return || !jvm_code_cache_open(&jvm))
		return NULL;
	jvm.keeps_frame_pointers = vmstructs_flag(vm, jvm.memory, "PreserveFramePointer");
	jvm.call_stub_frame = jvm_stub_frame(&jvm, "call_stub");
	jvm.static_stub_frame = jvm_stub_frame(&jvm, "static call stub");
	return mem_copy(&jvm, sizeof(jvm));
}

static enum runtime_status jvm_attach(struct runtime *runtime, const struct runtime_file *file)
{
	struct library library = { file, runtime->bias };
	struct vmstructs vm;
	char version[32];

	vmstructs_read(&vm, runtime->memory, library_export, &library);
	if (!vm.version || !memory_u64(runtime->memory, vm.call_stub_return))
		return RUNTIME_STARTING;
	if (!vm.is_known) {
		snprintf(version, sizeof(version), "%u", vm.version);
		return runtime_refuse_version(runtime, version, "11, 17, 21 and 25");
	}
	runtime->state = jvm_create(runtime, &vm);
	return runtime->state ? RUNTIME_ATTACHED : RUNTIME_STARTING;
}

static void jvm_forget(struct jvm *jvm)
{
	arena_deinit(&jvm->arena);
	map_deinit(&jvm->methods);
	map_deinit(&jvm->call_sites);
	map_deinit(&jvm->interpreted_frames);
	jvm->arena = (struct arena){ 0 };
	jvm->methods = jvm->call_sites = jvm->interpreted_frames = (struct map){ 0 };
	vec_free(&jvm->blobs);
	vec_free(&jvm->freed_blobs);
	vec_free(&jvm->method_entries);
}

static void jvm_detach(struct runtime *runtime)
{
	if (runtime->state)
		jvm_forget(runtime->state);
	free(runtime->state);
}

static bool jvm_step(struct runtime *runtime, struct runtime_step *step)
{
	struct jvm *jvm = runtime->state;

	if (jvm->arena.size > CACHE_MAX)
		jvm_forget(jvm);
	return step->is_generated && jvm_frames_step(jvm, step);
}

/* All of libjvm. Its own threads, such as the collector's, have no Java frames and so keep theirs.
 */
static bool jvm_is_internal(UNUSED const char *function)
{
	return true;
}

const struct runtime_ops jvm_ops = {
	.language = "Java",
	.heap = "the JVM's heap",
	.module = "[java]",
	.detect = jvm_detect,
	.attach = jvm_attach,
	.detach = jvm_detach,
	.step = jvm_step,
	.is_internal = jvm_is_internal,
};
RUNTIME(jvm_ops);
