/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From an address to its line and inlined calls, in one binary's DWARF.
 *
 * This does not go through libdw, which reads or maps every debug section whole, opens the paths
 * that a file names without asking, and in Debian 12 knows neither .dwp packages nor zstd. Here a
 * unit is read when an address first falls into it, and only a compact index of it is kept.
 */
#pragma once

#include "symbols/files/debugfile.h"
#include "symbols/dwarf/debuginfo.h"

struct dw_reader;

/* The dwz file that a debug file refers to. */
struct dw_link {
	char *name;	/* NULL if there is none */
	char *build_id; /* in hex; "" for .debug_sup, which has none */
};

/* Takes over the descriptor, which may be -1. NULL unless the file has DWARF. */
struct dw_reader *dw_reader_open(int fd);
void dw_reader_destroy(struct dw_reader *reader);

const struct dw_link *dw_reader_link(const struct dw_reader *reader);
/* Takes over the descriptor of that file, before the first search. False if it is of no use. */
bool dw_reader_supplement(struct dw_reader *reader, int fd);

/* What the symbol table has at an address. */
struct dw_symbol {
	const char *name; /* mangled, or NULL */
	bool has_aliases, is_local;
};

/*
 * The places at an address, innermost first, until the next call; returns their number. The last
 * has a name only where it is better than the symbol's. `binary` is where split DWARF is looked
 * for.
 */
size_t dw_reader_find(struct dw_reader *reader, uint64_t address, const struct dw_symbol *symbol,
		      const struct debugfile_origin *binary, const struct debuginfo_place **places);
/* Gives back the memory that only the searches so far needed. */
void dw_reader_trim(struct dw_reader *reader);
/* About how much memory it holds. */
size_t dw_reader_size(const struct dw_reader *reader);
/* False once the file has been written to, or if it is too large to read. */
bool dw_reader_usable(const struct dw_reader *reader, struct error *err);
/* The first .dwo that a search needed and did not find, or NULL. */
const char *dw_reader_missing(const struct dw_reader *reader);
