// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/lines.h"

#include <dwarf.h>
#include <limits.h>

enum {
	FILES_MAX = 1 << 16
};

/* The header of a table, and the registers of the machine that runs its program. */
enum {
	FOLDED_MAX = 256 /* functions at one address that are compared */
};

struct machine {
	struct dw_lines *lines;
	const struct dw_unit *unit;
	struct dw_format format;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;
	const char *comp_dir;
	VEC(uint32_t) folders; /* offsets into lines->text */

	uint64_t address;
	uint32_t file, line;
	struct dw_sequence sequence;
};

static uint32_t add_text(struct dw_lines *lines, const char *folder, const char *name)
{
	uint32_t offset = lines->text.count;

	if (*folder && *name != '/') {
		buffer_add(&lines->text, folder, strnlen(folder, PATH_MAX));
		buffer_add(&lines->text, "/", 1);
	}
	buffer_add(&lines->text, name, strnlen(name, PATH_MAX));
	buffer_add(&lines->text, "", 1);
	return offset;
}

static bool has_room(const struct machine *machine, size_t count, const char *name)
{
	return count < FILES_MAX && dw_object_spend(machine->unit->linked, strnlen(name, PATH_MAX));
}

/* The first folder is the compiler's working one, and the others may be relative to it. */
static void add_folder(struct machine *machine, const char *name)
{
	const char *base = machine->folders.count ? machine->comp_dir : "";

	if (has_room(machine, machine->folders.count, name))
		vec_push(&machine->folders,
			 add_text(machine->lines, base, *name ? name : machine->comp_dir));
}

static void add_file(struct machine *machine, const char *name, uint64_t folder)
{
	struct dw_file file = { .folder = folder < machine->folders.count
						  ? machine->folders.at[folder]
						  : 0 };

	if (!has_room(machine, machine->lines->files.count, name))
		return;
	file.name = add_text(machine->lines, "", name);
	vec_push(&machine->lines->files, file);
}

static void read_files_v4(struct machine *machine, struct cursor *bytes)
{
	const char *name;

	add_folder(machine, "");
	while (*(name = cursor_string(bytes)))
		add_folder(machine, name);
	add_file(machine, "", 0); /* files count from 1 */
	while (*(name = cursor_string(bytes))) {
		add_file(machine, name, cursor_varint(bytes));
		cursor_varint(bytes); /* its time */
		cursor_varint(bytes); /* its size */
	}
}

static void read_list_v5(struct machine *machine, struct cursor *bytes, bool of_files)
{
	uint8_t fields = cursor_u8(bytes);
	const struct cursor layout = *bytes;

	for (unsigned i = 0; i < 2 * fields; i++)
		cursor_varint(bytes);

	uint64_t count = cursor_varint(bytes);

	for (uint64_t i = 0; i < MIN(count, FILES_MAX) && !bytes->failed; i++) {
		struct cursor field = layout;
		const char *name = "";
		uint64_t folder = 0;

		for (unsigned j = 0; j < fields; j++) {
			uint64_t content = cursor_varint(&field);
			struct dw_value value =
				dw_form_read(cursor_varint(&field), &machine->format, bytes);

			if (content == DW_LNCT_path)
				name = dw_unit_string(machine->unit, value) ?: "";
			else if (content == DW_LNCT_directory_index)
				folder = value.number;
		}
		if (of_files)
			add_file(machine, name, folder);
		else
			add_folder(machine, name);
	}
}

/* Leaves the cursor at the program. */
static bool read_header(struct machine *machine, struct cursor *bytes)
{
	struct dw_format *format = &machine->format;

	format->version = cursor_u16(bytes);
	if (format->version >= 5)
		cursor_take(bytes, 2); /* the sizes of addresses and segment selectors */

	struct cursor header = cursor_split(bytes, cursor_uint(bytes, format->offset_size));

	machine->instruction_size = cursor_u8(&header);
	cursor_take(&header, format->version >= 4 ? 2 : 1); /* VLIW operations, default is_stmt */
	machine->line_base = (int8_t)cursor_u8(&header);
	machine->line_range = cursor_u8(&header);
	machine->opcode_base = cursor_u8(&header);
	machine->operand_counts = cursor_take(&header, (uint64_t)machine->opcode_base - 1);
	if (format->version >= 5) {
		read_list_v5(machine, &header, false);
		read_list_v5(machine, &header, true);
	} else {
		read_files_v4(machine, &header);
	}
	return !header.failed && machine->line_range && format->version >= 2 &&
	       format->version <= 5;
}

/* Of several rows at one address the last holds, and a row that repeats a line adds nothing. */
static void add_row(struct machine *machine)
{
	struct dw_lines *lines = machine->lines;
	struct dw_sequence *sequence = &machine->sequence;

	if (!sequence->count)
		sequence->start = machine->address;
	lines->rows.count = sequence->first + sequence->count;
	vec_reserve(&lines->rows, lines->rows.count + 1);

	struct dw_line row = { machine->address - sequence->start, machine->file, machine->line };
	struct dw_line *end = lines->rows.at + lines->rows.count;

	sequence->opening_line = sequence->opening_line ?: row.line;
	if (sequence->count && end[-1].offset == row.offset)
		end--, sequence->count--;
	if (!sequence->count || end[-1].line != row.line || end[-1].file != row.file)
		*end = row, sequence->count++;
}

static void start_sequence(struct machine *machine, uint32_t first_row)
{
	machine->sequence = (struct dw_sequence){ .first = first_row };
	machine->address = 0;
	machine->file = machine->line = 1;
}

static void end_sequence(struct machine *machine)
{
	struct dw_lines *lines = machine->lines;
	struct dw_sequence sequence = machine->sequence;

	if (sequence.count) {
		vec_push(&lines->sequences, sequence);
		dw_ranges_add(&lines->ranges, machine->unit, sequence.start, machine->address,
			      lines->sequences.count);
	}
	start_sequence(machine, sequence.first + sequence.count);
}

static void run_extended(struct machine *machine, struct cursor *program)
{
	struct cursor bytes = cursor_split(program, cursor_varint(program));
	uint8_t opcode = cursor_u8(&bytes);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		machine->address = cursor_uint(&bytes, bytes.left);
}

static void run_standard(struct machine *machine, uint8_t opcode, struct cursor *program)
{
	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		machine->address += cursor_varint(program) * machine->instruction_size;
		break;
	case DW_LNS_advance_line:
		machine->line += (uint32_t)dw_signed(program);
		break;
	case DW_LNS_set_file:
		machine->file = cursor_varint(program);
		break;
	case DW_LNS_const_add_pc:
		machine->address += (255 - machine->opcode_base) / machine->line_range *
				    machine->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		machine->address += cursor_u16(program);
		break;
	default:
		for (unsigned i = machine->operand_counts[opcode - 1]; i; i--)
			cursor_varint(program);
	}
}

static void run(struct machine *machine, struct cursor program)
{
	start_sequence(machine, 0);
	while (program.left) {
		uint8_t opcode = cursor_u8(&program);

		if (opcode >= machine->opcode_base) {
			uint8_t step = opcode - machine->opcode_base;

			machine->address += step / machine->line_range * machine->instruction_size;
			machine->line += machine->line_base + step % machine->line_range;
			add_row(machine);
		} else if (opcode) {
			run_standard(machine, opcode, &program);
		} else {
			run_extended(machine, &program);
		}
	}
}

static void load(struct dw_lines *lines, const struct dw_unit *unit, const struct dw_die *root,
		 bool with_rows)
{
	if (!root->at[DW_SLOT_STMT_LIST].form)
		return;

	struct dw_section *section = &unit->object->sections[DW_LINE];
	uint64_t offset = root->at[DW_SLOT_STMT_LIST].number;
	struct cursor bytes = dw_section_read(section, offset, 12);
	struct machine machine = {
		.lines = lines,
		.unit = unit,
		.format = unit->format,
		.comp_dir = dw_unit_string(unit, root->at[DW_SLOT_COMP_DIR]) ?: "",
	};
	uint64_t length = dw_length(&bytes, &machine.format.offset_size);

	bytes = dw_section_read(section, offset + (machine.format.offset_size == 8 ? 12 : 4),
				length);
	add_text(lines, "", "");
	if (dw_object_spend(unit->linked, bytes.left) && read_header(&machine, &bytes) && with_rows)
		run(&machine, bytes);
	dw_ranges_finish(&lines->ranges);
	vec_free(&machine.folders);
}

void dw_lines_load(struct dw_lines *lines, const struct dw_unit *unit, const struct dw_die *root)
{
	load(lines, unit, root, true);
}

void dw_lines_load_files(struct dw_lines *lines, const struct dw_unit *unit,
			 const struct dw_die *root)
{
	load(lines, unit, root, false);
}

void dw_lines_deinit(struct dw_lines *lines)
{
	vec_for_each(file, &lines->files)
		free(file->path);
	vec_free(&lines->files);
	vec_free(&lines->rows);
	vec_free(&lines->sequences);
	vec_free(&lines->ranges);
	vec_free(&lines->text);
}

bool dw_lines_are_folded(const struct dw_lines *lines, uint64_t address)
{
	uint32_t last = dw_ranges_find(&lines->ranges, address, UINT32_MAX);

	return last && dw_ranges_find(&lines->ranges, address, last);
}

/* How far after a line the sequence starts. One that starts before it is furthest. */
static uint32_t distance_from(const struct dw_lines *lines, uint32_t sequence, uint32_t line)
{
	return lines->sequences.at[sequence - 1].opening_line - line;
}

const struct dw_line *dw_lines_find(const struct dw_lines *lines, uint64_t address,
				    uint32_t first_line)
{
	uint32_t number = dw_ranges_find(&lines->ranges, address, UINT32_MAX);

	if (!number)
		return NULL;
	for (uint32_t other = number, tried = 0;
	     first_line && tried < FOLDED_MAX &&
	     (other = dw_ranges_find(&lines->ranges, address, other));
	     tried++)
		if (distance_from(lines, other, first_line) <
		    distance_from(lines, number, first_line))
			number = other;

	const struct dw_sequence *sequence = &lines->sequences.at[number - 1];
	const struct dw_line *row = lines->rows.at + sequence->first;

	for (size_t count = sequence->count; count > 1; count -= count / 2)
		if (row[count / 2].offset <= address - sequence->start)
			row += count / 2;
	return row;
}

/* Drops "./" steps. It keeps "../", whose meaning depends on symbolic links. */
static void drop_dots(char *path)
{
	char *to = path;

	for (const char *from = path; *from;) {
		bool at_step = to == path || to[-1] == '/';

		if (at_step && from[0] == '.' && from[1] == '/')
			from += 1 + strspn(from + 1, "/");
		else
			*to++ = *from++;
	}
	*to = '\0';
}

const char *dw_lines_path(struct dw_lines *lines, uint32_t number)
{
	if (number >= lines->files.count)
		return "";

	struct dw_file *file = &lines->files.at[number];

	if (!file->path) {
		const char *folder = lines->text.at + file->folder;
		const char *name = lines->text.at + file->name;

		file->path = *folder && *name && *name != '/' ? mem_printf("%s/%s", folder, name)
							      : mem_strdup(name);
		drop_dots(file->path);
	}
	return file->path;
}
