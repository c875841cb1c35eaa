/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Attribute values, in the forms that DWARF 2 to 5 encode them. */
#pragma once

#include "symbols/dwarf/section.h"

/* What the size of a value may depend on. */
struct dw_format {
	uint8_t version, offset_size, address_size;
};

/* As stored: unit.h looks up what it refers to. */
struct dw_value {
	uint32_t form; /* 0 for an absent attribute */
	union {
		uint64_t number;
		const char *text; /* of DW_FORM_string */
	};
};

/* In bytes, or -1 where it varies. */
int dw_form_size(uint32_t form, const struct dw_format *format);
/* Blocks are stepped over. An unknown form fails the cursor. */
struct dw_value dw_form_read(uint32_t form, const struct dw_format *format, struct cursor *bytes);
