// SPDX-License-Identifier: GPL-2.0-or-later
/* The input is a debug file and its own dwz file; and then the .dwp package of ./root/skeleton. */
#include <fcntl.h>

#include "base/file.h"
#include "support/fuzz.h"
#include "symbols/dwarf/reader.h"

#define INPUT "root/skeleton.dwp"

enum {
	/* Where the seeds have their code. */
	CODE_START = 0x1040,
	CODE_END = 0x1300,
	STEP = 23
};

static void ask(struct dw_reader *reader, int root)
{
	const struct debugfile_origin origin = { root, "/skeleton" };

	for (uint64_t address = CODE_START; reader && address < CODE_END; address += STEP) {
		const struct debuginfo_place *places;
		size_t count =
			dw_reader_find(reader, address, &(struct dw_symbol){ 0 }, &origin, &places);

		/* Only the outermost may go without a name. */
		for (size_t i = 0; i < count; i++)
			if (strlen(places[i].file) > MIB || (i + 1 < count && !*places[i].function))
				abort();
	}
	dw_reader_destroy(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int root = open("root", O_PATH | O_DIRECTORY);
	AUTO_CLOSE int input = open(INPUT, O_WRONLY | O_CREAT, 0600);

	if (!file_write_all(input, data, size) || ftruncate(input, (off_t)size))
		abort();
	elf_version(EV_CURRENT);

	struct dw_reader *reader = dw_reader_open(open(INPUT, O_RDONLY));

	if (reader && dw_reader_link(reader)->name)
		dw_reader_supplement(reader, open(INPUT, O_RDONLY));
	ask(reader, root);
	ask(dw_reader_open(open("root/skeleton", O_RDONLY)), root);
	return 0;
}
