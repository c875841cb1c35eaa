// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/debuginfo.h"

#include <fnmatch.h>
#include <stdarg.h>

#include "base/file.h"
#include "symbols/elf/binary.h"
#include "symbols/files/download.h"
#include "symbols/dwarf/reader.h"
#include "symbols/jit/jit.h"
#include "symbols/module_file.h"
#include "symbols/files/path.h"
#include "symbols/runtime/go/lines.h"

enum {
	ENTRIES_MAX = 96,	   /* each may hold three descriptors */
	IDLE_BYTES_MAX = 256 * MIB /* in all but the one in use */
};

/* The search for a module's DWARF goes through these in order, and waits at a download. */
enum stage {
	STAGE_FILE,
	STAGE_DOWNLOAD,
	STAGE_SUPPLEMENT,
	STAGE_SUPPLEMENT_DOWNLOAD,
	STAGE_READY
};

struct entry {
	uint64_t serial;
	enum stage stage;
	struct dw_reader *reader; /* or NULL */
	char *path;		  /* of a separate debug file, or NULL */
	size_t size;		  /* of the reader, when it was last used */
	struct debuginfo_status status;
};

struct debuginfo {
	VEC(struct entry) entries; /* the last used is last */
	struct downloader *downloader;

	bool kcore_tried;
	int kcore;
	struct layout kcore_layout;
};

static void advise(struct entry *entry, unsigned flags, const char *format, ...) PRINTF(3, 4);

static void advise(struct entry *entry, unsigned flags, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(entry->status.advice, sizeof(entry->status.advice), format, arguments);
	va_end(arguments);
	entry->status.flags = flags;
}

static struct debugfile_origin origin_of(struct module *module)
{
	return (struct debugfile_origin){ module_file_root(module), module_info(module)->path };
}

static enum stage find_file(struct entry *entry, struct module *module)
{
	const struct debugfile_origin origin = origin_of(module);
	AUTO_CLOSE int fd = module_file_open(module);

	entry->status.flags = MODULE_NO_DEBUG_INFO;
	if (fd < 0)
		return STAGE_READY;
	entry->reader = dw_reader_open(module_file_open(module));
	/* The reader notices changes only from its opening on. */
	if (!binary_is_intact(binary_of(module), fd)) {
		dw_reader_destroy(entry->reader);
		entry->reader = NULL;
		return STAGE_READY;
	}
	if (!entry->reader) {
		AUTO_IMAGE Elf *elf = image_open(fd);

		entry->reader = dw_reader_open(debugfile_find(elf, &origin, &entry->path));
	}
	return entry->reader ? STAGE_SUPPLEMENT : STAGE_DOWNLOAD;
}

static bool has_text(Elf *elf, const char *section, const char *text)
{
	GElf_Shdr header;
	Elf_Scn *found = image_section(elf, section, &header);
	const Elf_Data *data = found && header.sh_size < MIB ? image_data(found) : NULL;

	return data && memmem(data->d_buf, data->d_size, text, strlen(text));
}

/* A distribution or a runtime's maker built it, so the user cannot change its flags. */
static bool is_prebuilt(const char *path)
{
	static const char *const patterns[] = { "/usr/lib*",	 "/usr/bin/*",	  "/usr/sbin/*",
						"/lib*/*",	 "/bin/*",	  "/sbin/*",
						"*/*jdk*/lib/*", "*/*jre*/lib/*", "*/bin/java" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], path, 0))
			return true;
	return jit_advice_for(path);
}

/* How to get debug information, in the terms of whatever made the module. */
static const char *how_to_get_debug_info(struct module *module)
{
	struct binary *binary = binary_of(module);
	AUTO_CLOSE int fd = module_file_open(module);
	AUTO_IMAGE Elf *elf = image_open(fd);
	GElf_Shdr header;

	if (binary->is_from_memory)
		return "its file was deleted, so run with sudo";
	if (binary->is_rebuilt)
		return "use a copy that has its section headers";
	if (is_prebuilt(module_info(module)->path))
		return "install its debug package";
	if (image_section(elf, ".go.buildinfo", &header) ||
	    image_section(elf, ".gopclntab", &header))
		return "build it without -ldflags=-s or -w";
	if (has_text(elf, ".comment", "rustc") || binary_has_symbol(binary, "rust_eh_personality"))
		return "build it with debug = true in its Cargo profile";
	return "build it with -g, or install its debug package";
}

static enum stage find_download(struct entry *entry, struct module *module,
				struct downloader *downloader)
{
	const struct module_info *info = module_info(module);
	struct download_status download = download_poll(downloader, info->build_id);

	if (download.state == DOWNLOAD_RUNNING) {
		advise(entry, MODULE_DOWNLOADING, "%s", download.text);
		return STAGE_DOWNLOAD;
	}
	entry->reader = dw_reader_open(download.fd);
	if (entry->reader)
		return STAGE_SUPPLEMENT;
	if (info->kind == MODULE_FILE)
		advise(entry, MODULE_NO_DEBUG_INFO, "no debug information: %s%s%s",
		       how_to_get_debug_info(module),
		       download.state == DOWNLOAD_OFF ? ", or set DEBUGINFOD_URLS"
		       : *download.text		      ? "; "
						      : "",
		       download.text);
	else
		advise(entry, MODULE_NO_DEBUG_INFO, "%s", "");
	return STAGE_READY;
}

static enum stage find_supplement(struct entry *entry, struct module *module)
{
	const struct dw_link *link = dw_reader_link(entry->reader);
	struct debugfile_origin origin = origin_of(module);

	entry->status = (struct debuginfo_status){ 0 };
	if (!link->name)
		return STAGE_READY;
	origin.path = entry->path ?: origin.path;

	int fd = *link->build_id ? debugfile_find_by_id(link->build_id, link->name, &origin, NULL)
				 : debugfile_open(link->name, &origin);

	return dw_reader_supplement(entry->reader, fd) ? STAGE_READY : STAGE_SUPPLEMENT_DOWNLOAD;
}

static enum stage find_supplement_download(struct entry *entry, struct downloader *downloader)
{
	const struct dw_link *link = dw_reader_link(entry->reader);
	struct download_status download = download_poll(downloader, link->build_id);

	if (download.state == DOWNLOAD_RUNNING) {
		advise(entry, MODULE_DOWNLOADING, "%s", download.text);
		return STAGE_SUPPLEMENT_DOWNLOAD;
	}
	entry->status = (struct debuginfo_status){ 0 };
	if (!dw_reader_supplement(entry->reader, download.fd))
		advise(entry, MODULE_NO_DEBUG_INFO,
		       "some inlined calls are not shown: its dwz file %s is missing", link->name);
	return STAGE_READY;
}

static void find_debug_files(struct entry *entry, struct module *module,
			     struct downloader *downloader)
{
	if (entry->stage == STAGE_FILE)
		entry->stage = find_file(entry, module);
	if (entry->stage == STAGE_DOWNLOAD)
		entry->stage = find_download(entry, module, downloader);
	if (entry->stage == STAGE_SUPPLEMENT)
		entry->stage = find_supplement(entry, module);
	if (entry->stage == STAGE_SUPPLEMENT_DOWNLOAD)
		entry->stage = find_supplement_download(entry, downloader);
}

static void entry_deinit(struct entry *entry)
{
	dw_reader_destroy(entry->reader);
	free(entry->path);
}

/* Drops those used longest ago. They are read again if they are needed. */
static void make_room(struct debuginfo *debuginfo)
{
	size_t size = 0, dropped = 0;

	vec_for_each(entry, &debuginfo->entries)
		size += entry->size;
	vec_for_each(entry, &debuginfo->entries) {
		if (debuginfo->entries.count - dropped < ENTRIES_MAX && size <= IDLE_BYTES_MAX)
			break;
		size -= entry->size;
		entry_deinit(entry);
		dropped++;
	}
	vec_remove(&debuginfo->entries, 0, dropped);
}

static struct entry *use_entry(struct debuginfo *debuginfo, uint64_t serial)
{
	struct entry entry = { .serial = serial };

	for (size_t i = 0; i < debuginfo->entries.count; i++) {
		if (debuginfo->entries.at[i].serial == serial) {
			entry = debuginfo->entries.at[i];
			vec_remove(&debuginfo->entries, i, 1);
			break;
		}
	}
	make_room(debuginfo);
	vec_push(&debuginfo->entries, entry);
	return &debuginfo->entries.at[debuginfo->entries.count - 1];
}

/* Gives up on a file that has changed or is damaged. */
static bool check_reader(struct entry *entry)
{
	struct error err;

	if (entry->reader && !dw_reader_usable(entry->reader, &err)) {
		advise(entry, MODULE_NO_DEBUG_INFO, "%s", err.message);
		dw_reader_destroy(entry->reader);
		entry->reader = NULL;
	}
	return entry->reader;
}

struct debuginfo_status debuginfo_lookup(struct debuginfo *debuginfo, struct module *module,
					 const uint64_t *offsets, size_t count,
					 debuginfo_found *found, void *context)
{
	struct entry *entry = use_entry(debuginfo, module_info(module)->serial);
	const struct debugfile_origin origin = origin_of(module);

	find_debug_files(entry, module, debuginfo->downloader);
	if (entry->stage != STAGE_READY)
		return entry->status;
	if (!check_reader(entry))
		return go_lines_lookup(binary_of(module), offsets, count, found, context)
			       ? (struct debuginfo_status){ 0 }
			       : entry->status;
	for (size_t i = 0; i < count; i++) {
		const struct debuginfo_place *places;
		struct binary_name name = binary_name_at(binary_of(module), offsets[i]);
		struct dw_symbol symbol = { name.name, name.has_aliases, name.is_local };
		size_t depth = dw_reader_find(entry->reader, offsets[i], &symbol, &origin, &places);

		if (depth)
			found(context, i, places, depth);
	}
	if (!check_reader(entry)) {
		entry->status.withdrawn = true;
		return entry->status;
	}
	dw_reader_trim(entry->reader);
	entry->size = dw_reader_size(entry->reader);
	if (dw_reader_missing(entry->reader))
		advise(entry, MODULE_NO_DEBUG_INFO,
		       "inlined calls are not shown: %s is missing, or from another build",
		       dw_reader_missing(entry->reader));
	return entry->status;
}

/* The code as it runs, with the kernel's own patches. Only root may read it. */
static size_t read_kernel_code(struct debuginfo *debuginfo, uint64_t address, void *bytes,
			       size_t size)
{
	if (!debuginfo->kcore_tried) {
		debuginfo->kcore = path_open("/proc/kcore");

		AUTO_IMAGE Elf *elf = image_open(debuginfo->kcore);

		if (elf)
			image_read_layout(elf, &debuginfo->kcore_layout);
		debuginfo->kcore_tried = true;
	}

	const struct layout_segment *segment = layout_find(&debuginfo->kcore_layout, address);
	ssize_t got = segment ? pread(debuginfo->kcore, bytes, size,
				      (off_t)(segment->offset + address - segment->address))
			      : 0;

	return MAX(got, 0);
}

size_t debuginfo_read_code(struct debuginfo *debuginfo, struct module *module, uint64_t offset,
			   void *bytes, size_t size)
{
	if (module_info(module)->kind == MODULE_KERNEL && !module->symbols->options.offline)
		return read_kernel_code(debuginfo, offset, bytes, size);
	return binary_of(module) ? binary_read(binary_of(module), offset, bytes, size) : 0;
}

struct debuginfo *debuginfo_create(void)
{
	struct debuginfo *debuginfo = mem_new(struct debuginfo);

	debuginfo->downloader = download_create();
	debuginfo->kcore = -1;
	return debuginfo;
}

void debuginfo_destroy(struct debuginfo *debuginfo)
{
	vec_for_each(entry, &debuginfo->entries)
		entry_deinit(entry);
	vec_free(&debuginfo->entries);
	download_destroy(debuginfo->downloader);
	file_close_at(&debuginfo->kcore);
	vec_free(&debuginfo->kcore_layout.segments);
	free(debuginfo);
}
