// SPDX-License-Identifier: GPL-2.0-or-later
/* Debug information that changes under its reader. The file is a copy of this program. */
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/dwarf/reader.h"
#include "unit.h"

static int copy_program(void)
{
	AUTO_CLOSE int program = open("/proc/self/exe", O_RDONLY);
	int copy = memfd_create("program", 0);
	struct buffer bytes = { 0 };

	ck_assert(file_read_all(program, &bytes, GIB) &&
		  file_write_all(copy, bytes.at, bytes.count));
	vec_free(&bytes);
	elf_version(EV_CURRENT);
	return copy;
}

/* The name of the function, or "". */
static const char *name_of(struct dw_reader *reader, uintptr_t function)
{
	const struct debugfile_origin origin = { -1, "/program" };
	const struct debuginfo_place *places;
	size_t count = dw_reader_find(reader, function - _r_debug.r_map->l_addr,
				      &(struct dw_symbol){ 0 }, &origin, &places);

	return count ? places[count - 1].function ?: "" : "";
}

TEST(a_file_that_is_cut_short_gives_no_more_names_and_says_so)
{
	AUTO_CLOSE int fd = copy_program();
	struct dw_reader *reader = dw_reader_open(dup(fd));
	struct error err;

	ck_assert_str_eq(name_of(reader, (uintptr_t)unit_random), "unit_random");
	ck_assert(dw_reader_usable(reader, &err));
	ck_assert(!ftruncate(fd, 4096));
	ck_assert_str_eq(name_of(reader, (uintptr_t)dw_reader_find), "");
	ck_assert(!dw_reader_usable(reader, &err));
	ck_assert_ptr_nonnull(strstr(err.message, "changed while it was being read"));
	dw_reader_destroy(reader);
}
