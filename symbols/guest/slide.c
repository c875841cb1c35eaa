// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/guest/slide.h"

#include <fnmatch.h>

#define ALIGNMENT (2 * MIB)
#define TEXT_MAX (256 * MIB)

enum {
	ADDRESSES_MAX = 8192,
	/* By chance, one address in 20 that is aligned like a function's start is one. */
	START_VOTES = 1,
	/* By chance, about one address in 1,000 lies in one of these. */
	HOT_VOTES = 3,
	LEAD_NEEDED = 6,
};

static const char *const hot_functions[] = {
	"*_safe_halt",
	"*default_idle",
	"cpu_do_idle",
	"_raw_spin_*lock*",
	"finish_task_switch*",
	"*do_softirq",
	"handle_softirqs",
	"do_syscall_64",
	"entry_SYSCALL_64*",
	"el0_svc*",
	"syscall_e*_user_mode",
	"do_user_addr_fault",
	"asm_exc_page_fault",
	"clear_page*",
	"copy_page*",
	"copy_user_*",
	"rep_*_alternative",
	"__arch_*_user",
	"*memcpy",
	"*memset",
	"mem???_erms",
	"mem???_orig",
	"native_write_msr",
	"*read_tsc",
	"pvclock_clocksource_read*",
	"chacha_permute",
	"io_serial_*",
};

void guest_names_finish(struct guest_names *names)
{
	uint64_t start = symtab_address_of(&names->table, "_stext");
	uint64_t end = symtab_address_of(&names->table, "_etext");

	symtab_sort(&names->table);
	if (!(start >> 63))
		return;
	names->text_start = names->text_end = start;
	/* The code is contiguous; what follows a large hole is start-up code or a module. */
	vec_for_each(entry, &names->table.entries)
		if (entry->start - names->text_end < ALIGNMENT && entry->start - start < TEXT_MAX)
			names->text_end = entry->start;
	names->text_end++;
	/* A file may list only some of the functions. */
	if (end > names->text_end && end - start < TEXT_MAX)
		names->text_end = end;
}

void guest_slide_deinit(struct guest_slide *slide)
{
	map_deinit(&slide->seen);
	map_deinit(&slide->voted);
	map_deinit(&slide->votes);
}

static uint64_t count_votes(const struct guest_names *names, const struct symtab_entry *entry,
			    uint64_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(hot_functions); i++)
		if (!fnmatch(hot_functions[i], symtab_name(&names->table, entry), 0))
			return HOT_VOTES;
	return entry->start == address ? START_VOTES : 0;
}

static void guest_slide_decide(struct guest_slide *slide)
{
	uint64_t first = 0, second = 0;

	map_for_each(slot, &slide->votes) {
		second = MAX(second, MIN(first, slot->value));
		if (slot->value > first) {
			first = slot->value;
			slide->best = slot->key;
		}
	}
	slide->is_known = first >= 2 * second + LEAD_NEEDED;
	if (slide->is_known)
		guest_slide_deinit(slide);
}

void guest_slide_observe(struct guest_slide *slide, const struct guest_names *names,
			 uint64_t address)
{
	if (slide->is_known || !names->text_start || !(address >> 63) ||
	    slide->seen.count == ADDRESSES_MAX || map_get(&slide->seen, address))
		return;
	map_put(&slide->seen, address, 1);
	slide->in_place += (address >= names->text_start && address < names->text_end) ||
			   symtab_find(&names->table, address);
	for (uint64_t at = (address - names->text_start) % ALIGNMENT;
	     at < names->text_end - names->text_start; at += ALIGNMENT) {
		uint64_t linked = names->text_start + at, distance = address - linked;
		const struct symtab_entry *entry = symtab_find(&names->table, linked);
		uint64_t votes = entry ? count_votes(names, entry, linked) : 0;

		/* The addresses of one hot loop are one piece of evidence. */
		if (!votes || map_get(&slide->voted, map_mix(distance, entry->start)))
			continue;
		map_put(&slide->voted, map_mix(distance, entry->start), 1);
		map_put(&slide->votes, distance, map_get(&slide->votes, distance) + votes);
	}
	guest_slide_decide(slide);
}

enum slide_state guest_slide_get(const struct guest_slide *slide, const struct guest_names *names,
				 uint64_t address, uint64_t *distance)
{
	*distance = 0;
	if (!names->text_start || !(address >> 63))
		return SLIDE_KNOWN;
	if (slide->is_known) {
		*distance = slide->best;
		return SLIDE_KNOWN;
	}
	/* KASLR hardly ever leaves a kernel where the file has it, or even overlapping it. */
	return 2 * slide->in_place > slide->seen.count ? SLIDE_LIKELY : SLIDE_UNKNOWN;
}
