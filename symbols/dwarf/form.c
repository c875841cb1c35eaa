// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/form.h"

#include <dwarf.h>

int dw_form_size(uint32_t form, const struct dw_format *format)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return format->address_size;
	case DW_FORM_ref_addr:
		return format->version == 2 ? format->address_size : format->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return format->offset_size;
	default:
		return -1;
	}
}

static void read_varying(struct dw_value *value, struct cursor *bytes)
{
	switch (value->form) {
	case DW_FORM_string:
		value->text = cursor_string(bytes);
		break;
	case DW_FORM_sdata:
		value->number = dw_signed(bytes);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value->number = cursor_varint(bytes);
		break;
	case DW_FORM_block1:
		cursor_take(bytes, cursor_u8(bytes));
		break;
	case DW_FORM_block2:
		cursor_take(bytes, cursor_u16(bytes));
		break;
	case DW_FORM_block4:
		cursor_take(bytes, cursor_u32(bytes));
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		cursor_take(bytes, cursor_varint(bytes));
		break;
	default:
		cursor_take(bytes, UINT64_MAX);
	}
}

struct dw_value dw_form_read(uint32_t form, const struct dw_format *format, struct cursor *bytes)
{
	struct dw_value value = { .form = form == DW_FORM_indirect ? cursor_varint(bytes) : form };
	int size = dw_form_size(value.form, format);

	if (size >= 0)
		value.number = cursor_uint(bytes, size);
	else
		read_varying(&value, bytes);
	return value;
}
