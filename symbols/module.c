// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/module.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "symbols/elf/demangle.h"

void *module_create(struct symbols *symbols, size_t size, const struct module_ops *ops,
		    enum module_kind kind, const char *path)
{
	struct module *module = mem_alloc(1, size);

	module->ops = ops;
	module->symbols = symbols;
	module->path = mem_strdup(path);
	module->info = (struct module_info){ .serial = ++symbols->clock,
					     .kind = kind,
					     .arch = symbols->options.arch,
					     .path = module->path,
					     .build_id = module->build_id,
					     .advice = "" };
	vec_push(&symbols->modules, module);
	return module;
}

void module_destroy(struct module *module)
{
	if (module->ops->deinit)
		module->ops->deinit(module);
	free(module->path);
	free(module->advice);
	free(module);
}

void module_set_build_id(struct module *module, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < MIN(size, BUILD_ID_MAX); i++)
		snprintf(module->build_id + 2 * i, 3, "%02x", bytes[i]);
}

void module_advise(struct module *module, unsigned flags, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	free(module->advice);
	module->info.advice = module->advice = mem_strdup(text);
	module->info.flags |= flags;
}

void module_clear_advice(struct module *module)
{
	module->info.advice = "";
	module->info.flags = 0;
}

void module_hold(struct module *module)
{
	atomic_fetch_add_explicit(&module->holders, 1, memory_order_relaxed);
}

void module_release(struct module *module)
{
	atomic_fetch_sub_explicit(&module->holders, 1, memory_order_release);
}

const struct module_info *module_info(const struct module *module)
{
	return &module->info;
}

static struct symbol module_present(struct module *module, struct symbol symbol)
{
	const char *slash = strrchr(module->path, '/');
	char *name;

	if (!symbol.name)
		name = mem_printf("%s+0x%" PRIx64, slash ? slash + 1 : module->path, symbol.start);
	else if (module->info.kind == MODULE_JIT || module->info.kind == MODULE_RUNTIME)
		name = mem_strndup(symbol.name, NAME_MAX_BYTES);
	else
		name = demangle(symbol.name);
	free(module->symbols->name);
	symbol.name = module->symbols->name = name;
	return symbol;
}

struct symbol module_symbol(struct module *module, uint64_t offset)
{
	return module_present(module, module->ops->symbol(module, offset));
}

uint64_t module_function_key(struct module *module, uint64_t offset)
{
	if (module->info.kind != MODULE_FILE)
		return 0;

	struct symbol symbol = module->ops->symbol(module, offset);

	return map_mix(map_mix(symbol.start, symbol.size), (uintptr_t)symbol.name);
}

struct symbol module_function(struct module *module, uint64_t offset,
			      struct declaration *declaration)
{
	struct symbol symbol = module->ops->symbol(module, offset);

	*declaration = (struct declaration){ 0 };
	if (symbol.name && module->ops->identify)
		module->ops->identify(module, &symbol, declaration);
	return module_present(module, symbol);
}
