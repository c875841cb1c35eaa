// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the runtimes among the files that a process maps, and attaches to them. */
#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbols/module_file.h"
#include "symbols/runtime/hooks.h"

/* Attaching is tried at each of this many samples, and then ever more rarely. */
#define EAGER_ATTEMPTS 16u
#define RETRY_MAX SEC

/* A test program may link no runtime at all. */
extern const struct runtime_ops *const __start_runtimes[] __attribute__((weak));
extern const struct runtime_ops *const __stop_runtimes[] __attribute__((weak));

static const struct runtime_ops *runtime_detect(struct binary *binary, bool is_program)
{
	AUTO_CLOSE int fd = binary_descriptor(binary, false);
	AUTO_IMAGE Elf *elf = image_open(fd);
	struct runtime_file file = { elf, basename(binary->module.path), is_program };

	for (const struct runtime_ops *const *row = __start_runtimes; elf && row != __stop_runtimes;
	     row++)
		if ((*row)->detect(&file))
			return *row;
	return NULL;
}

static void runtimes_add(struct space *space, struct module *file, uint64_t bias)
{
	struct runtime *runtime =
		runtime_create(space->symbols, binary_of(file)->runtime, space->pid);

	module_hold(&runtime->module);
	module_hold(file);
	runtime->file = file;
	runtime->bias = bias;
	runtime->root = root_hold(space->root);
	space->runtimes[space->runtime_count++] = runtime;
}

void runtimes_map(struct space *space, struct binary *binary, uint64_t bias, bool is_program)
{
	const struct symbols_options *options = &space->symbols->options;

	if (options->no_runtimes || binary->module.info.kind != MODULE_FILE ||
	    !architecture_of(binary->layout.arch))
		return;
	if (!binary->sought_runtime)
		binary->runtime = runtime_detect(binary, is_program);
	binary->sought_runtime = true;
	if (!binary->runtime || space->runtime_count == ARRAY_SIZE(space->runtimes) ||
	    (options->offline && !binary->runtime->reads_no_memory))
		return;
	for (size_t i = 0; i < space->runtime_count; i++)
		if (space->runtimes[i]->file == &binary->module)
			return;
	runtimes_add(space, &binary->module, bias);
}

void runtimes_fork(struct space *child, const struct space *parent)
{
	for (size_t i = 0; i < parent->runtime_count; i++)
		runtimes_add(child, parent->runtimes[i]->file, parent->runtimes[i]->bias);
}

void runtimes_leave(struct space *space)
{
	while (space->runtime_count) {
		struct runtime *runtime = space->runtimes[--space->runtime_count];

		runtime_detach(runtime);
		module_release(&runtime->module);
	}
}

static void runtime_tell_forbidden(struct runtime *runtime)
{
	long long scope = file_read_number(0, "/proc/sys/kernel/yama/ptrace_scope");
	const char *why = "it is another user's, is not dumpable, or a sandbox forbids it. Run "
			  "sampletop with sudo, or in a container with CAP_SYS_PTRACE";

	if (scope == 1)
		why = "kernel.yama.ptrace_scope is 1. Start the program as sampletop -- COMMAND, "
		      "use sudo, or run sudo sysctl kernel.yama.ptrace_scope=0";
	else if (scope == 2)
		why = "kernel.yama.ptrace_scope is 2. Use sudo, or run sudo sysctl "
		      "kernel.yama.ptrace_scope=0";
	else if (scope > 2)
		why = "kernel.yama.ptrace_scope is 3, which only a reboot can lower";
	runtime_notice(runtime,
		       "%s functions are missing, as the process's memory cannot be read: %s.",
		       runtime->ops->language, why);
}

static enum runtime_status runtime_attach(struct runtime *runtime)
{
	const struct runtime_ops *ops = runtime->ops;
	const struct layout *layout = &binary_of(runtime->file)->layout;

	if (!ops->reads_no_memory) {
		memory_u32(runtime->memory, layout->segments.at[0].address + runtime->bias);
		if (runtime->process.error == EPERM) {
			runtime_tell_forbidden(runtime);
			return RUNTIME_REFUSED;
		}
	}
	if (!ops->attach)
		return RUNTIME_ATTACHED;

	AUTO_CLOSE int fd = module_file_open(runtime->file);
	AUTO_IMAGE Elf *elf = image_open(fd);
	const char *name = basename(runtime->file->path);
	enum runtime_status status =
		ops->attach(runtime, &(struct runtime_file){ elf, name, !strstr(name, ".so") });

	if (status != RUNTIME_STARTING || runtime->process.error != ESRCH)
		return status;
	runtime_notice(runtime,
		       "A process ended before its %s functions could be read, and is shown by its "
		       "native frames only.",
		       ops->language);
	return RUNTIME_REFUSED;
}

bool runtime_lock(struct runtime *runtime, uint64_t time)
{
	pthread_mutex_lock(&runtime->lock);
	if (runtime->status == RUNTIME_STARTING && time >= runtime->next_attach) {
		runtime->status = runtime_attach(runtime);
		runtime->attempts++;
		runtime->next_attach =
			time +
			MIN(sub_or_zero(runtime->attempts, EAGER_ATTEMPTS) * MSEC, RETRY_MAX);
	}
	if (runtime->status == RUNTIME_ATTACHED)
		return true;
	pthread_mutex_unlock(&runtime->lock);
	return false;
}

unsigned module_function_flags(struct module *module, const char *function)
{
	const struct binary *binary = binary_of(module);

	if (!binary || !binary->runtime || !binary->runtime->is_internal)
		return 0;
	return strstr(function, "+0x") || binary->runtime->is_internal(function) ? FUNCTION_INTERNAL
										 : 0;
}
