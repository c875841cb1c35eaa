// SPDX-License-Identifier: GPL-2.0-or-later
/* The input is a perf-PID.map and a jitdump, each read in two halves as if it were growing. */
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/jit/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_table(const struct jit_table *table)
{
	vec_for_each(slot, &table->functions) {
		const struct jit_function *function = *slot;
		uint64_t last = function->start + function->size - 1;
		const struct jit_function *found = jit_table_find(table, last, function->time);

		if (!*function->name || !function->generation ||
		    (found && last - found->start >= found->size))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	struct jit_file map = { .fd = fd }, dump = { .fd = fd };
	struct jit_table table = { 0 };
	const size_t ends[] = { 0, size / 2, size };

	for (uint64_t half = 0; half < 2; half++) {
		file_write_all(fd, data + ends[half], ends[half + 1] - ends[half]);
		jit_read_map(&map, &table, 1000 * half, 1000 * half + 500);
		jit_read_dump(&dump, &table, UINT64_MAX);
	}
	check_table(&table);
	jit_table_deinit(&table);
	return 0;
}
