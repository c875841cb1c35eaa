// SPDX-License-Identifier: GPL-2.0-or-later
/* Names a guest's addresses: from the user's file first, and else from the guest's memory. */
#include "symbols/guest/span.h"

#include "symbols/guest/guest.h"

struct guest_file_use *guest_file_use_create(const struct guest_names *names)
{
	struct guest_file_use *file = mem_new(struct guest_file_use);

	file->holders = 1;
	file->names = names;
	return file;
}

void guest_file_use_release(struct guest_file_use *file)
{
	if (!file || --file->holders)
		return;
	guest_slide_deinit(&file->slide);
	free(file);
}

static struct symbol span_symbol_in_file(struct guest_file_use *file, uint64_t address,
					 enum slide_state *state)
{
	struct symbol symbol = { .start = address };
	uint64_t slide;

	*state = guest_slide_get(&file->slide, file->names, address, &slide);

	const struct symtab_entry *entry =
		*state == SLIDE_UNKNOWN ? NULL : symtab_find(&file->names->table, address - slide);

	if (entry)
		symbol = (struct symbol){ symtab_name(&file->names->table, entry),
					  entry->start + slide, entry->size, false };
	symbol.provisional = *state != SLIDE_KNOWN;
	return symbol;
}

static void span_name_from_kernel(struct guest_span *span, uint64_t address, struct symbol *symbol)
{
	struct guest_kernel *kernel = span->kernel;

	if (!guest_is_kernel_address(address)) {
		*symbol = (struct symbol){ .name = GUEST_USER_FUNCTION };
		return;
	}

	bool is_current = span->unloads == kernel->unloads;

	if (is_current)
		guest_modules_update(kernel, address, span->start);

	const struct guest_code *code = guest_kernel_find_code(kernel, address);
	const struct symtab_entry *entry = code && (is_current || code == &kernel->image)
						   ? symtab_find(&code->names, address)
						   : NULL;

	if (entry)
		*symbol = (struct symbol){ symtab_name(&code->names, entry), entry->start,
					   entry->size, symbol->provisional };
}

static struct symbol span_symbol(struct module *module, uint64_t offset)
{
	struct guest_span *span = CONTAINER_OF(module, struct guest_span, module);
	struct symbol symbol = { .start = offset };
	enum slide_state state = SLIDE_KNOWN;

	if (span->file)
		symbol = span_symbol_in_file(span->file, offset, &state);
	if (symbol.name) {
		module_clear_advice(module);
		return symbol;
	}
	if (span->kernel)
		span_name_from_kernel(span, offset, &symbol);
	else if (state == SLIDE_UNKNOWN)
		module_advise(module, MODULE_NO_SYMBOLS,
			      "the guest's kernel has moved (KASLR) and the samples do not show "
			      "where to: give a copy of its /proc/kallsyms");
	symbol.provisional |= !span->is_settled;
	return symbol;
}

static void span_deinit(struct module *module)
{
	struct guest_span *span = CONTAINER_OF(module, struct guest_span, module);

	guest_file_use_release(span->file);
	guest_kernel_release(span->kernel);
}

struct guest_span *guest_span_create(struct symbols *symbols, struct guest_file_use *file,
				     uint64_t start)
{
	static const struct module_ops ops = { .symbol = span_symbol, .deinit = span_deinit };
	struct guest_span *span =
		module_create(symbols, sizeof(*span), &ops, MODULE_GUEST, "[guest]");

	span->start = start;
	span->file = file;
	if (file)
		file->holders++;
	module_hold(&span->module);
	return span;
}

void guest_span_explain(struct guest_span *span, const char *vm, const char *why)
{
	if (!span->file)
		module_advise(&span->module, MODULE_NO_SYMBOLS, "VM %s: %s", vm, why);
}

void guest_span_settle(struct guest_span *span, struct guest_kernel *kernel)
{
	span->is_settled = true;
	if (!kernel)
		return;
	span->kernel = kernel;
	span->unloads = kernel->unloads;
	kernel->holders++;
	module_clear_advice(&span->module);
}
