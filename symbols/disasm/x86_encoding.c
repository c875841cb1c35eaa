// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/disasm/x86_encoding.h"

#include "base/cursor.h"

enum {
	INSTRUCTION_MAX = 15
};

/*
 * What follows each opcode, 16 to a row:
 *
 *	.  nothing		m  ModRM		p  (the byte is a prefix)
 *	b  1 byte		B  ModRM and 1 byte	r  (the byte is a REX prefix)
 *	z  2 or 4 bytes		Z  ModRM and 2 or 4	t  ModRM, and for TEST an immediate
 *	w  2 bytes		e  3 bytes		d  4 bytes
 *	v  2, 4 or 8 bytes	a  an address		c  ModRM that always names registers
 *	W  ModRM and 2 bytes
 */
static const char one_byte_shapes[] = "mmmmbz..mmmmbz.."
				      "mmmmbz..mmmmbz.."
				      "mmmmbzp.mmmmbzp."
				      "mmmmbzp.mmmmbzp."
				      "rrrrrrrrrrrrrrrr"
				      "................"
				      "...mppppzZbB...."
				      "bbbbbbbbbbbbbbbb"
				      "BZ.Bmmmmmmmmmmmm"
				      "................"
				      "aaaa....bz......"
				      "bbbbbbbbvvvvvvvv"
				      "BBw...BZe.w..b.."
				      "mmmm....mmmmmmmm"
				      "bbbbbbbbdd.b...."
				      "p.pp..tt......mm";

static const char two_byte_shapes[] = "mmmm.........m.B"
				      "mmmmmmmmmmmmmmmm"
				      "cccc....mmmmmmmm"
				      "................"
				      "mmmmmmmmmmmmmmmm"
				      "mmmmmmmmmmmmmmmm"
				      "mmmmmmmmmmmmmmmm"
				      "BBBBmmm.mm..mmmm"
				      "dddddddddddddddd"
				      "mmmmmmmmmmmmmmmm"
				      "...mBmmm...mBmmm"
				      "mmmmmmmmmmBmmmmm"
				      "mmBmBBBm........"
				      "mmmmmmmmmmmmmmmm"
				      "mmmmmmmmmmmmmmmm"
				      "mmmmmmmmmmmmmmmm";

struct decoder {
	struct x86_encoding *encoding;
	struct cursor bytes;
	bool wide, narrow, short_address; /* REX.W, 66 and 67 */
};

/* Returns the first byte that is no prefix. */
static uint8_t read_prefixes(struct decoder *decoder)
{
	for (;;) {
		uint8_t byte = cursor_u8(&decoder->bytes);
		char shape = one_byte_shapes[byte];

		if (shape != 'p' && shape != 'r')
			return byte;
		decoder->wide = shape == 'r' && byte & 8;
		decoder->narrow |= byte == 0x66;
		decoder->short_address |= byte == 0x67;
		if (byte == 0xf2 || byte == 0xf3 || (byte == 0x66 && !decoder->encoding->prefix))
			decoder->encoding->prefix = byte;
	}
}

/* Reads the bytes that choose an opcode map. False if `first` is the opcode itself. */
static bool read_escape(struct decoder *decoder, uint8_t first)
{
	struct x86_encoding *encoding = decoder->encoding;
	struct cursor ahead = decoder->bytes;
	uint8_t next = cursor_u8(&ahead);

	if (first == 0x0f) {
		encoding->map = next == 0x38 ? 2 : next == 0x3a ? 3 : 1;
		cursor_take(&decoder->bytes, encoding->map > 1);
	} else if (first == 0xd5) {
		encoding->scheme = X86_REX2;
		encoding->map = next >> 7;
		decoder->wide = next & 8;
		cursor_take(&decoder->bytes, 1);
	} else if (first == 0xc5) {
		encoding->scheme = X86_VEX;
		encoding->map = 1;
		cursor_take(&decoder->bytes, 1);
	} else if (first == 0xc4 || (first == 0x8f && (next & 0x1f) >= 8)) {
		encoding->scheme = X86_VEX;
		encoding->map = next & 0x1f;
		cursor_take(&decoder->bytes, 2);
	} else if (first == 0x62) {
		encoding->scheme = X86_EVEX;
		encoding->map = next & 7;
		next = cursor_u8(&ahead);
		decoder->wide = next & 0x80;
		decoder->narrow = (next & 3) == 1;
		cursor_take(&decoder->bytes, 3);
	} else {
		return false;
	}
	return true;
}

/* In APX's map the one-byte opcodes keep their immediates, and the double shifts have moved. */
static char apx_shape(uint8_t opcode)
{
	char shape = one_byte_shapes[opcode];

	if (opcode == 0x24 || opcode == 0x2c)
		return 'B';
	return strchr("BZt", shape) ? shape : 'm';
}

static char shape_of(const struct x86_encoding *encoding)
{
	switch (encoding->map) {
	case 0:
		return one_byte_shapes[encoding->opcode];
	case 1:
		/* EVEX has instructions where the legacy map has gaps. */
		if (encoding->scheme == X86_EVEX && two_byte_shapes[encoding->opcode] != 'B')
			return 'm';
		/* AMD's extrq and insertq */
		if (encoding->opcode == 0x78 && encoding->prefix)
			return 'W';
		return two_byte_shapes[encoding->opcode];
	case 4:
		return apx_shape(encoding->opcode);
	case 3:
	case 8:
		return 'B';
	case 10:
		return 'Z';
	default:
		return 'm';
	}
}

static void read_memory_operand(struct x86_encoding *encoding, struct cursor *bytes)
{
	unsigned mode = encoding->modrm >> 6, base = encoding->modrm & 7;

	if (mode == 3)
		return;
	if (base == 4)
		base = cursor_u8(bytes) & 7;
	if (mode == 1)
		cursor_take(bytes, 1);
	else if (mode == 2 || base == 5)
		encoding->displacement = (int32_t)cursor_u32(bytes);
}

static size_t immediate_size(const struct decoder *decoder, char shape)
{
	const struct x86_encoding *encoding = decoder->encoding;
	size_t usual = decoder->narrow && !decoder->wide ? 2 : 4;

	switch (shape) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
	case 'W':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return usual;
	case 'v':
		return decoder->wide ? 8 : usual;
	case 'a':
		return decoder->short_address ? 4 : 8;
	case 't':
		return encoding->modrm & 0x30 ? 0 : encoding->opcode & 1 ? usual : 1;
	default:
		return 0;
	}
}

bool x86_encoding_read(struct x86_encoding *encoding, const uint8_t *bytes, size_t size)
{
	struct decoder decoder = { encoding,
				   .bytes = cursor_over(bytes, MIN(size, INSTRUCTION_MAX)) };

	*encoding = (struct x86_encoding){ 0 };
	encoding->opcode = read_prefixes(&decoder);
	if (read_escape(&decoder, encoding->opcode))
		encoding->opcode = cursor_u8(&decoder.bytes);

	char shape = shape_of(encoding);

	if (strchr("mBWZtc", shape)) {
		encoding->modrm = cursor_u8(&decoder.bytes);
		if (shape != 'c')
			read_memory_operand(encoding, &decoder.bytes);
	}

	size_t length = immediate_size(&decoder, shape);
	uint64_t immediate = cursor_uint(&decoder.bytes, length);

	encoding->immediate =
		length ? (int64_t)(immediate << (64 - 8 * length)) >> (64 - 8 * length) : 0;
	encoding->size = (uint8_t)(decoder.bytes.at - bytes);
	return !decoder.bytes.failed;
}
