// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <xxhash.h>

#include "base/file.h"
#include "symbols/elf/rebuild.h"
#include "symbols/files/preopen.h"
#include "symbols/kernel/kernel.h"
#include "symbols/module_file.h"
#include "symbols/runtime/runtime.h"

#define STAMP_BYTES (64 * KIB)

enum {
	/* Beyond the budget, for files that have samples or no name left to be opened by. */
	RESERVE_DESCRIPTORS = 128
};

bool binary_is_intact(const struct binary *binary, int fd)
{
	struct stat now;

	if (fstat(fd, &now) || now.st_size != binary->status.st_size)
		return false;
	if (now.st_mtim.tv_sec == binary->status.st_mtim.tv_sec &&
	    now.st_mtim.tv_nsec == binary->status.st_mtim.tv_nsec)
		return true;
	/* It may merely have been touched. */
	return binary->mapping.build_id_size &&
	       locate_matches(fd, &(struct mapped_file){ .mapping = &binary->mapping });
}

/* Keeps a copy of the descriptor if the budget allows, with `reserve` more. */
static void binary_keep(struct binary *binary, int fd, long reserve)
{
	atomic_long *spare = &binary->module.symbols->spare_descriptors;

	if (*spare + reserve <= 0)
		return;
	binary->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	*spare -= binary->fd >= 0;
}

static int binary_find_again(struct binary *binary)
{
	struct mapped_file mapped = { &binary->mapping, binary->module.path, binary->root,
				      binary->tid, 0 };

	return locate_file(&mapped);
}

int binary_descriptor(struct binary *binary, bool keep)
{
	int fd;

	if (!binary || !binary->is_readable)
		return -1;
	pthread_mutex_lock(&binary->file_lock);
	fd = binary->fd >= 0 ? fcntl(binary->fd, F_DUPFD_CLOEXEC, 0) : binary_find_again(binary);
	if (fd >= 0 && !binary_is_intact(binary, fd))
		file_close_at(&fd);
	if (keep && fd >= 0 && binary->fd < 0)
		binary_keep(binary, fd, RESERVE_DESCRIPTORS);
	pthread_mutex_unlock(&binary->file_lock);
	return fd;
}

int module_file_open(struct module *module)
{
	return binary_descriptor(binary_of(module), true);
}

int module_file_root(struct module *module)
{
	if (runtime_of(module))
		return root_fd(runtime_of(module)->root);
	return binary_of(module) ? root_fd(binary_of(module)->root) : -1;
}

size_t binary_read(struct binary *binary, uint64_t address, void *bytes, size_t size)
{
	const struct layout_segment *segment = layout_find(&binary->layout, address);

	if (!segment)
		return 0;
	/* A descriptor that is kept stays open as long as the binary lasts. */
	pthread_mutex_lock(&binary->file_lock);

	int fd = binary->fd;

	pthread_mutex_unlock(&binary->file_lock);

	AUTO_CLOSE int opened = fd < 0 ? module_file_open(&binary->module) : -1;
	uint64_t inside = address - segment->address;

	fd = MAX(fd, opened);

	ssize_t got = pread(fd, bytes, MIN(size, segment->size - inside),
			    (off_t)(segment->offset + inside));

	return got > 0 && binary_is_intact(binary, fd) ? (size_t)got : 0;
}

static void binary_deinit(struct module *module)
{
	struct binary *binary = binary_of(module);

	binary_drop_tables(binary);
	module->symbols->spare_descriptors += binary->fd >= 0;
	file_close_at(&binary->fd);
	root_release(binary->root);
	vec_free(&binary->layout.segments);
	pthread_mutex_destroy(&binary->file_lock);
	pthread_mutex_destroy(&binary->lock);
}

/* The names do not change once they have been read, which finding the symbol has done. */
static void binary_identify(struct module *module, struct symbol *symbol,
			    struct declaration *declaration)
{
	symtab_identify(&binary_of(module)->names, symbol->start, &symbol->name, declaration);
}

struct binary_name binary_name_at(struct binary *binary, uint64_t offset)
{
	struct symbol symbol = binary_symbol(&binary->module, offset);
	const struct symtab_entry *entry = symbol.name ? symtab_find(&binary->names, offset) : NULL;

	if (!entry)
		return (struct binary_name){ 0 };
	return (struct binary_name){ symbol.name, entry->has_aliases, entry->rank >= RANK_LOCAL };
}

bool binary_has_symbol(struct binary *binary, const char *name)
{
	binary_symbol(&binary->module, binary->layout.entry); /* reads the names */
	return symtab_address_of(&binary->names, name);
}

/* The headers are at a file's start, and the symbols and section table at its end. */
static uint64_t stamp_file(int fd, off_t size)
{
	AUTO_FREE char *bytes = mem_alloc(2, STAMP_BYTES);

	if (pread(fd, bytes, STAMP_BYTES, 0) < 0 ||
	    pread(fd, bytes + STAMP_BYTES, STAMP_BYTES,
		  (off_t)sub_or_zero((uint64_t)size, STAMP_BYTES)) < 0)
		return 0;
	return XXH3_64bits_withSeed(bytes, 2 * STAMP_BYTES, (uint64_t)size);
}

static bool has_any_section(Elf *elf, const char *a, const char *b, const char *c)
{
	GElf_Shdr header;

	return image_section(elf, a, &header) || image_section(elf, b, &header) ||
	       image_section(elf, c, &header);
}

static void binary_describe(struct binary *binary, Elf *elf)
{
	struct module *module = &binary->module;
	const struct layout *layout = &binary->layout;

	binary->is_readable = true;
	module->info.arch = layout->arch;
	memcpy(binary->mapping.build_id, layout->build_id, BUILD_ID_MAX);
	binary->mapping.build_id_size = layout->build_id_size;
	if (module->info.kind == MODULE_VDSO)
		return;
	if (!has_any_section(elf, ".symtab", ".gnu_debugdata", ".gopclntab"))
		module->info.flags |= MODULE_NO_SYMBOLS;
	if (!architecture_of(layout->arch))
		module_advise(module, MODULE_NO_UNWIND_INFO,
			      "only 64-bit code is unwound, so its functions have no callers");
	else if (!has_any_section(elf, ".eh_frame", ".debug_frame", ".gopclntab"))
		module->info.flags |= MODULE_NO_UNWIND_INFO;
}

static void binary_read_headers(struct binary *binary, int fd)
{
	AUTO_IMAGE Elf *elf = image_open(fd);
	char magic[SELFMAG];

	image_read_layout(elf, &binary->layout);
	if (binary->layout.segments.count) {
		binary_describe(binary, elf);
		if (!binary->layout.build_id_size)
			binary->module.info.stamp = stamp_file(fd, binary->status.st_size);
		/* The vDSO and rebuilt files are copies that cannot be opened again. */
		binary_keep(binary, fd,
			    binary->module.info.kind == MODULE_VDSO || binary->is_rebuilt
				    ? INT32_MAX
			    : binary->status.st_nlink ? 0
						      : RESERVE_DESCRIPTORS);
		return;
	}
	binary->is_foreign =
		pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0;
	module_advise(&binary->module, MODULE_UNREADABLE, "it is damaged, or no ELF file");
}

static bool is_vdso(const struct mapped_file *mapped)
{
	return !strcmp(mapped->path, "[vdso]");
}

/* A 32-bit process has another vDSO than ours, and so has another kernel. */
static int open_vdso(struct symbols *symbols, const struct mapped_file *mapped)
{
	bool is_ours = mapped->mapping->start > UINT32_MAX &&
		       (mapped->mapping->build_id_size || kernel_is_running(symbols->kernel));
	int fd = is_ours ? locate_vdso() : -1;

	if (fd >= 0 && mapped->mapping->build_id_size && !locate_matches(fd, mapped))
		file_close_at(&fd);
	if (fd < 0 && mapped->mapping->build_id_size)
		fd = locate_file(mapped);
	errno = ESTALE;
	return fd;
}

static struct binary *binary_create(struct symbols *symbols, const struct mapped_file *mapped)
{
	static const struct module_ops ops = { binary_symbol, binary_deinit, binary_identify };
	struct binary *binary =
		module_create(symbols, sizeof(*binary), &ops,
			      is_vdso(mapped) ? MODULE_VDSO : MODULE_FILE, mapped->path);

	pthread_mutex_init(&binary->file_lock, NULL);
	pthread_mutex_init(&binary->lock, NULL);
	binary->fd = -1;
	binary->root = root_hold(mapped->root);
	binary->tid = mapped->tid;
	binary->mapping = *mapped->mapping;
	binary->mapping.path = binary->module.path;
	return binary;
}

/* `early` is a descriptor that was opened when the file was mapped, or -1. */
static int open_mapped(struct symbols *symbols, const struct mapped_file *mapped, int early)
{
	if (is_vdso(mapped))
		return open_vdso(symbols, mapped);
	return early >= 0 && locate_matches(early, mapped) ? fcntl(early, F_DUPFD_CLOEXEC, 0)
							   : locate_file(mapped);
}

static bool has_code_section(int fd)
{
	AUTO_IMAGE Elf *elf = image_open_whole(fd);
	GElf_Shdr header;

	image_for_each_section(section, &header, elf)
		if (header.sh_flags & SHF_EXECINSTR)
			return true;
	return false;
}

/* Replaces `*fd` by a rebuilt copy, if the file is gone or has no usable sections. */
static void binary_rebuild(struct binary *binary, const struct mapped_file *mapped, int *fd)
{
	if (mapped->path[0] != '/' || (*fd >= 0 && has_code_section(*fd)))
		return;

	int copy = *fd >= 0 ? rebuild_from_file(*fd) : rebuild_from_process(mapped);

	if (copy < 0)
		return;
	binary->is_rebuilt = true;
	binary->is_from_memory = *fd < 0;
	file_close_at(fd);
	*fd = copy;
	fstat(copy, &binary->status);
}

/* `old` is what this identity stood for until now, if anything. */
static struct binary *binary_open(struct symbols *symbols, const struct mapped_file *mapped,
				  struct binary *old, int early)
{
	AUTO_CLOSE int fd = open_mapped(symbols, mapped, early);
	int why = errno;

	if (old && (fd < 0 ? !old->is_readable : binary_is_intact(old, fd)))
		return old;

	struct binary *binary = binary_create(symbols, mapped);

	/* It may have been overwritten since it was found. From here on, its date shows that. */
	if (fd >= 0 && !fstat(fd, &binary->status) && !is_vdso(mapped) &&
	    !locate_matches(fd, mapped)) {
		file_close_at(&fd);
		why = ESTALE;
	}
	binary_rebuild(binary, mapped, &fd);
	if (fd >= 0)
		binary_read_headers(binary, fd);
	else if (why == ESTALE)
		module_advise(&binary->module, MODULE_UNREADABLE,
			      "the file that is there now is not the one that ran");
	else
		module_advise(&binary->module, MODULE_UNREADABLE, "it cannot be opened: %s",
			      strerror(why));
	module_set_build_id(&binary->module, binary->mapping.build_id,
			    binary->mapping.build_id_size);
	return binary;
}

/* The path counts too: a stripped copy has the same build id, and a hard link another name. */
static uint64_t binary_key(const struct mapped_file *mapped)
{
	const struct mapping *mapping = mapped->mapping;
	uint64_t identity =
		mapping->build_id_size
			? XXH3_64bits(mapping->build_id, MIN(mapping->build_id_size, BUILD_ID_MAX))
			: map_mix((uint64_t)mapping->major << 32 | mapping->minor, mapping->inode);

	if (is_vdso(mapped))
		identity += mapping->start > UINT32_MAX;
	return XXH3_64bits_withSeed(mapped->path, strlen(mapped->path), identity) | 1;
}

/* While we hold a file open, no other can get its inode. A copy does not hold it. */
static bool binary_is_current(struct binary *binary)
{
	if (binary->is_rebuilt && !binary->mapping.build_id_size)
		return false;
	pthread_mutex_lock(&binary->file_lock);

	bool current = binary->fd >= 0 && binary_is_intact(binary, binary->fd);

	pthread_mutex_unlock(&binary->file_lock);
	return current;
}

void binary_preopen(struct symbols *symbols, const struct mapped_file *mapped)
{
	preopen_request(symbols->preopen, binary_key(mapped), mapped->mapping, mapped->path,
			mapped->tid);
}

struct binary *binary_get(struct symbols *symbols, const struct mapped_file *mapped)
{
	uint64_t key = binary_key(mapped);
	struct binary *old = map_get_pointer(&symbols->binaries, key), *binary = old;
	AUTO_CLOSE int early = preopen_take(symbols->preopen, key);

	if (!old || (!symbols->options.offline && !binary_is_current(old)))
		binary = binary_open(symbols, mapped, old, early);
	if (old)
		old->module.key = 0;
	binary->module.key = key;
	binary->module.last_used = ++symbols->clock;
	map_put_pointer(&symbols->binaries, key, binary);
	return binary;
}
