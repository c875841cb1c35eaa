/* SPDX-License-Identifier: GPL-2.0-or-later */
/* DWARF 4 in which many units share one long thing: -DRANGES, a list, or else abbreviations. */
#define UNITS 50000
#define LENGTH 100000

	.section .debug_abbrev, ""
	.rept LENGTH
	.byte 1, 0x11, 0, 0x55, 0x17, 0, 0 /* a compilation unit with DW_AT_ranges */
	.endr
	.byte 0

	.section .debug_ranges, ""
#ifdef RANGES
	.fill 2 * LENGTH, 8, 1 /* as a linker leaves those of dropped code */
#endif
	.quad 0, 0

	.section .debug_info, ""
	.set table, 0
	.rept UNITS
	.long 12
	.short 4
	.long table
	.byte 8, 1
	.long 0
#ifndef RANGES
	.set table, table + 7
#endif
	.endr

	.section .note.GNU-stack, ""
