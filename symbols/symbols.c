// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/symbols.h"

#include <libelf.h>
#include <sys/resource.h>

#include "symbols/files/preopen.h"
#include "symbols/guest/guest.h"
#include "symbols/kernel/kernel.h"
#include "symbols/module.h"

enum {
	/* Files that nothing maps are kept for the next process that does, as in a build. */
	IDLE_MODULES_MAX = 64,
	DESCRIPTORS_MAX = 1024,
};

static struct symbol unknown_symbol(struct module *module UNUSED, uint64_t offset UNUSED)
{
	return (struct symbol){ .name = "[unknown]" };
}

struct symbols *symbols_create(const struct symbols_options *options)
{
	static const struct module_ops unknown_ops = { .symbol = unknown_symbol };
	struct symbols *symbols = mem_new(struct symbols);
	struct rlimit limit = { 0 };

	elf_version(EV_CURRENT);
	getrlimit(RLIMIT_NOFILE, &limit);
	symbols->options = *options;
	symbols->spare_descriptors = (long)MIN(limit.rlim_cur / 4, DESCRIPTORS_MAX);
	pthread_mutex_init(&symbols->notices.lock, NULL);
	roots_init(&symbols->roots);
	symbols->preopen = preopen_create();
	symbols->unknown = module_create(symbols, sizeof(struct module), &unknown_ops,
					 MODULE_UNKNOWN, "[unknown]");
	module_hold(symbols->unknown);
	symbols->kernel = kernel_create(symbols);
	symbols->guests = guests_create();
	return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
	preopen_destroy(symbols->preopen);
	guests_destroy(symbols->guests);
	/* Newest first: a module may hold an older one. */
	for (size_t i = symbols->modules.count; i--;)
		module_destroy(symbols->modules.at[i]);
	vec_free(&symbols->modules);
	kernel_destroy(symbols->kernel);
	map_deinit(&symbols->binaries);
	roots_deinit(&symbols->roots);
	vec_for_each(notice, &symbols->notices.waiting)
		free(*notice);
	vec_free(&symbols->notices.waiting);
	map_deinit(&symbols->notices.given);
	pthread_mutex_destroy(&symbols->notices.lock);
	free(symbols->name);
	free(symbols);
}

char *symbols_take_notice(struct symbols *symbols)
{
	struct notices *notices = &symbols->notices;
	char *text = notices->waiting.count ? notices->waiting.at[0] : NULL;

	if (text)
		vec_remove(&notices->waiting, 0, 1);
	return text;
}

static int compare_newest_first(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* Idle files that were last mapped at this time or before are too many. */
static uint64_t symbols_find_cutoff(const struct symbols *symbols)
{
	VEC(uint64_t) idle = { 0 };
	uint64_t cutoff = 0;

	vec_for_each(module, &symbols->modules)
		if (!(*module)->holders && (*module)->key)
			vec_push(&idle, (*module)->last_used);
	if (idle.count > IDLE_MODULES_MAX) {
		vec_sort(&idle, compare_newest_first);
		cutoff = idle.at[IDLE_MODULES_MAX];
	}
	vec_free(&idle);
	return cutoff;
}

void symbols_collect(struct symbols *symbols)
{
	uint64_t cutoff = symbols_find_cutoff(symbols);
	size_t kept = 0;

	vec_for_each(slot, &symbols->modules) {
		struct module *module = *slot;

		if (module->holders || (module->key && module->last_used > cutoff)) {
			symbols->modules.at[kept++] = module;
			continue;
		}
		if (module->key)
			map_remove(&symbols->binaries, module->key);
		module_destroy(module);
	}
	symbols->modules.count = kept;
}
