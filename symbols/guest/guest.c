// SPDX-License-Identifier: GPL-2.0-or-later
/* The set of VMs that have been sampled, and the files of --guest-symbols. */
#include "symbols/guest/guest.h"

#include <xxhash.h>

#include "symbols/guest/listing.h"
#include "symbols/guest/vm.h"

enum {
	VMS_MAX = 1024
};

struct guest_file {
	char *vm; /* NULL for every guest */
	struct guest_names names;
};

struct guests {
	struct guest_common common;
	VEC(struct guest_file *) files;
	struct map vms; /* by name, pid and serial */
};

struct guests *guests_create(void)
{
	struct guests *guests = mem_new(struct guests);

	guests->common.layouts = guest_task_layouts_create();
	return guests;
}

static void guest_file_destroy(struct guest_file *file)
{
	symtab_deinit(&file->names.table);
	free(file->vm);
	free(file);
}

static void guests_forget_vms(struct guests *guests)
{
	map_for_each(slot, &guests->vms)
		guest_vm_destroy(slot->pointer);
	map_deinit(&guests->vms);
}

void guests_destroy(struct guests *guests)
{
	guests_forget_vms(guests);
	vec_for_each(file, &guests->files)
		guest_file_destroy(*file);
	vec_free(&guests->files);
	guest_task_layouts_destroy(guests->common.layouts);
	free(guests);
}

struct guest_task_layouts *symbols_guest_task_layouts(struct symbols *symbols)
{
	return symbols->guests->common.layouts;
}

bool symbols_add_guest(struct symbols *symbols, const char *vm, const char *path, struct error *err)
{
	struct guest_file *file = mem_new(struct guest_file);

	if (!guest_listing_read(path, &file->names, err)) {
		guest_file_destroy(file);
		return false;
	}
	file->vm = vm ? mem_strdup(vm) : NULL;
	vec_push(&symbols->guests->files, file);
	return true;
}

/* A file for this very VM goes before one for all. */
static const struct guest_names *guests_find_names(const struct guests *guests, const char *vm,
						   uint32_t pid)
{
	AUTO_FREE char *number = mem_printf("%u", pid);
	const struct guest_names *names = NULL;

	vec_for_each(slot, &guests->files) {
		const struct guest_file *file = *slot;

		if (!file->vm)
			names = &file->names;
		else if (!strcasecmp(file->vm, vm) || !strcmp(file->vm, number))
			return &file->names;
	}
	return names;
}

void symbols_trace_guest(struct symbols *symbols, const struct guest_sample *sample,
			 struct guest_trace *trace)
{
	struct guests *guests = symbols->guests;
	uint64_t key =
		XXH3_64bits_withSeed(sample->vm, strlen(sample->vm),
				     map_mix(sample->pid, 2 * sample->serial + sample->is_live));
	struct guest_vm *vm = map_get_pointer(&guests->vms, key);

	if (!vm) {
		/* Those that still run come back with their next sample. */
		if (guests->vms.count == VMS_MAX)
			guests_forget_vms(guests);
		guests->common.symbols = symbols;
		vm = guest_vm_create(&guests->common, sample,
				     guests_find_names(guests, sample->vm, sample->pid));
		map_put_pointer(&guests->vms, key, vm);
	}
	guest_vm_trace(vm, sample, trace);
}

void symbols_review_guests(struct symbols *symbols, bool is_last)
{
	struct guests *guests = symbols->guests;
	VEC(uint64_t) ended = { 0 };

	map_for_each(slot, &guests->vms)
		if (!guest_vm_review(slot->pointer, is_last))
			vec_push(&ended, slot->key);
	vec_for_each(key, &ended) {
		guest_vm_destroy(map_get_pointer(&guests->vms, *key));
		map_remove(&guests->vms, *key);
	}
	vec_free(&ended);
}
