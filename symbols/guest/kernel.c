// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the parts of a guest's kernel that stay the same until it reboots. */
#include "symbols/guest/kernel.h"

#include "base/text.h"

#define LINK_ADDRESS (GUEST_IMAGE_AREA + 16 * MIB)
/* Each second of work is a debt of this many, and work stops while the debt is over the limit. */
#define WORK_FACTOR 20
#define DEBT_MAX (10 * SEC)

static bool kernel_check_info(const struct vmcoreinfo *info, struct error *err)
{
	AUTO_FREE char *release = text_printable(info->release);

	if (!info->kallsyms.names)
		return error_set(err,
				 "it runs Linux %s, whose memory does not say where its symbols "
				 "are; that needs 6.0 or later with kallsyms",
				 release);
	return info->top_table ||
	       error_set(err, "it runs Linux %s, but only x86-64 guests can be read", release);
}

struct guest_kernel *guest_kernel_open(struct guest_ram *ram, const struct vmcoreinfo *info,
				       struct error *err)
{
	if (!kernel_check_info(info, err))
		return NULL;

	struct guest_kernel *kernel = mem_new(struct guest_kernel);

	kernel->holders = 1;
	kernel->info = *info;
	if (!ram->attach(ram, info, &kernel->paging) ||
	    !guest_kallsyms_read(guest_kernel_memory(kernel), info, &kernel->image.names,
				 &kernel->variables)) {
		guest_kernel_release(kernel);
		error_set(err, "its memory describes a Linux kernel, whose symbols are not there");
		return NULL;
	}
	kernel->image.start = info->stext;
	kernel->image.end = MAX(kernel->variables.text_end, kernel->variables.init_text_end);
	kernel->image.is_read = true;
	return kernel;
}

static void kernel_read_btf(struct guest_kernel *kernel)
{
	size_t size = MIN(kernel->variables.btf_end - kernel->variables.btf, MEMORY_READ_MAX);
	AUTO_FREE void *bytes = mem_alloc(1, size);

	if (memory_read(guest_kernel_memory(kernel), kernel->variables.btf, bytes, size))
		guest_structs_from_btf(&kernel->structs, bytes, size);
}

void guest_kernel_complete(struct guest_kernel *kernel, struct guest_ram *ram, bool wants_stacks)
{
	const struct guest_variables *variables = &kernel->variables;

	kernel->ram = ram;
	kernel->wants_stacks = wants_stacks;
	kernel_read_btf(kernel);
	if (!wants_stacks)
		return;
	orc_table_read(&kernel->image.orc, guest_kernel_memory(kernel), variables->orc_ips,
		       variables->orc_entries, (variables->orc_ips_end - variables->orc_ips) / 4);
	kernel->orc_format = orc_table_format(&kernel->image.orc);
}

void guest_kernel_detach(struct guest_kernel *kernel)
{
	if (kernel->ram)
		kernel->ram->destroy(kernel->ram);
	kernel->ram = NULL;
	orc_table_deinit(&kernel->image.orc);
	vec_for_each(code, &kernel->modules)
		orc_table_deinit(&code->orc);
	map_deinit(&kernel->tasks_by_stack);
	map_deinit(&kernel->tasks_by_table);
}

void guest_kernel_release(struct guest_kernel *kernel)
{
	if (!kernel || --kernel->holders)
		return;
	guest_kernel_detach(kernel);
	symtab_deinit(&kernel->image.names);
	vec_for_each(code, &kernel->modules)
		symtab_deinit(&code->names);
	vec_free(&kernel->modules);
	free(kernel);
}

bool guest_kernel_could_run(const struct guest_kernel *kernel, uint64_t address)
{
	/* A kernel that is built without KASLR leaves half of the image's area to modules. */
	uint64_t modules = GUEST_IMAGE_AREA + (kernel->image.start == LINK_ADDRESS ? GIB / 2 : GIB);

	return (address >= kernel->image.start && address < kernel->image.end) ||
	       address >= modules;
}

struct guest_code *guest_kernel_find_code(struct guest_kernel *kernel, uint64_t address)
{
	size_t low = 0, high = kernel->modules.count;

	if (address >= kernel->image.start && address < kernel->image.end)
		return &kernel->image;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (kernel->modules.at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < kernel->modules.at[low - 1].end ? &kernel->modules.at[low - 1]
								: NULL;
}

bool guest_kernel_begin_work(struct guest_kernel *kernel, uint64_t *mark)
{
	if (kernel->paid_off_at > clock_now() + DEBT_MAX)
		return false;
	*mark = clock_read(CLOCK_THREAD_CPUTIME_ID);
	return true;
}

void guest_kernel_end_work(struct guest_kernel *kernel, uint64_t mark)
{
	uint64_t now = clock_now();

	kernel->paid_off_at = MAX(kernel->paid_off_at, now) +
			      WORK_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - mark);
}
