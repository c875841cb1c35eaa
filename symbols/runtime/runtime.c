// SPDX-License-Identifier: GPL-2.0-or-later
/* The module that holds a runtime's frames, and what it tells the user. */
#include "symbols/runtime/runtime.h"

#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

enum {
	NOTICES_MAX = 64
};

size_t module_places(struct module *module, uint64_t offset, const struct runtime_place **places)
{
	struct runtime *runtime = runtime_of(module);
	struct runtime_frame frame = { 0 };

	if (runtime && offset - 1 < runtime->functions.frames.count)
		frame = runtime->functions.frames.at[offset - 1];
	*places = frame.places;
	return frame.count;
}

static struct symbol runtime_symbol(struct module *module, uint64_t offset)
{
	const struct runtime_place *places;
	size_t count = module_places(module, offset, &places);

	return (struct symbol){ .name = count ? places[count - 1].function : NULL,
				.start = offset };
}

void runtime_detach(struct runtime *runtime)
{
	if (runtime->state && runtime->ops->detach)
		runtime->ops->detach(runtime);
	runtime->state = NULL;
	runtime->status = RUNTIME_REFUSED;
}

static void runtime_deinit(struct module *module)
{
	struct runtime *runtime = runtime_of(module);

	runtime_detach(runtime);
	if (runtime->file)
		module_release(runtime->file);
	root_release(runtime->root);
	runtime_functions_deinit(&runtime->functions);
	pthread_mutex_destroy(&runtime->lock);
}

struct runtime *runtime_create(struct symbols *symbols, const struct runtime_ops *ops, uint32_t pid)
{
	static const struct module_ops module_ops = { .symbol = runtime_symbol,
						      .deinit = runtime_deinit };
	struct runtime *runtime =
		module_create(symbols, sizeof(*runtime), &module_ops, MODULE_RUNTIME, ops->module);

	runtime->ops = ops;
	runtime->pid = pid;
	runtime->arch = symbols->options.arch;
	process_memory_init(&runtime->process, pid);
	runtime->memory = &runtime->process.memory;
	pthread_mutex_init(&runtime->lock, NULL);
	return runtime;
}

uint64_t runtime_frame(struct runtime *runtime, const struct runtime_place *places, size_t count)
{
	return runtime_functions_add(&runtime->functions, places, count);
}

uint64_t runtime_unread_frame(struct runtime *runtime)
{
	char name[64];

	snprintf(name, sizeof(name), "[%s frames not read]", runtime->ops->language);
	return runtime_frame(
		runtime, &(struct runtime_place){ .function = name, .flags = FUNCTION_UNREAD }, 1);
}

void runtime_notice(struct runtime *runtime, const char *format, ...)
{
	struct notices *notices = &runtime->module.symbols->notices;
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	uint64_t hash = XXH3_64bits(text, strlen(text));

	pthread_mutex_lock(&notices->lock);
	if (!map_get(&notices->given, hash) && notices->given.count < NOTICES_MAX) {
		map_put(&notices->given, hash, 1);
		vec_push(&notices->waiting, mem_strdup(text));
	}
	pthread_mutex_unlock(&notices->lock);
}

enum runtime_status runtime_refuse_version(struct runtime *runtime, const char *version,
					   const char *known_versions)
{
	runtime_notice(runtime, "%s %s is shown by its native frames only: sampletop reads %s.",
		       runtime->ops->language, version, known_versions);
	return RUNTIME_REFUSED;
}
