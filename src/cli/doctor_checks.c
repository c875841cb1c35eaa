// SPDX-License-Identifier: GPL-2.0-or-later
/* The checks of `sampletop doctor`, and the two that do not involve the kernel. */
#include "cli/doctor_checks.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <langinfo.h>

#include "base/text.h"
#include "symbols/dwarf/debuginfo.h"
#include "ui/ui.h"

static void doctor_check_note_line(void *context, size_t index UNUSED,
				   const struct debuginfo_place *places, size_t count UNUSED)
{
	if (places->line)
		*(struct finding *)context = FINDING_OK("found line %u of %s in the C library",
							places->line, basename(places->file));
}

/* Leaves `finding` as it is, unless the address in this process has a line. */
static void doctor_check_find_line(const void *address, struct finding *finding)
{
	Dl_info file;

	if (!dladdr(address, &file))
		return;

	struct mapping mapping = { .start = (uintptr_t)file.dli_fbase,
				   .length = (const char *)address - (char *)file.dli_fbase + 1,
				   .path = file.dli_fname };
	struct symbols *symbols = symbols_create(&(struct symbols_options){ .arch = ARCH_HOST });
	struct space *space = space_create(symbols, getpid(), NULL);
	struct debuginfo *debuginfo = debuginfo_create();

	space_map(space, &mapping, getpid(), 0);

	struct frame frame = space_frame(space, (uintptr_t)address, 0);

	debuginfo_lookup(debuginfo, frame.module, &frame.offset, 1, doctor_check_note_line,
			 finding);
	debuginfo_destroy(debuginfo);
	space_destroy(space);
	symbols_destroy(symbols);
}

static struct finding doctor_check_debuginfo(void)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct finding finding = FINDING_LIMITED(diagnosis_make(
		"set DEBUGINFOD_URLS to your distribution's server, or on Debian and Ubuntu run: "
		"sudo apt-get install libc6-dbg",
		"the C library's debug file is not installed%s",
		servers && *servers ? ", and doctor does not try DEBUGINFOD_URLS" : ""));

	unsetenv("DEBUGINFOD_URLS"); /* a download would fill the user's cache */
	doctor_check_find_line((const void *)gnu_get_libc_version, &finding);
	return finding;
}

static struct finding doctor_check_terminal(void)
{
	struct error err;

	if (!ui_check_terminal(&err))
		return FINDING_LIMITED(diagnosis_from_error(&err));
	if (strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		return FINDING_LIMITED(
			diagnosis_make("run: export LC_ALL=C.UTF-8",
				       "the locale is not UTF-8, so bars are ASCII"));
	return FINDING_OK("TERM=%s can show the screen, in UTF-8", getenv("TERM"));
}

const struct doctor_check doctor_checks[] = {
	{ "sampling", probe_sampling, false, "Nothing can be profiled" },
	{ "kernel", probe_kernel_samples, true, "No kernel frames" },
	{ "system", probe_whole_system, true, "No -a, -C or --cgroup" },
	{ "symbols", probe_kernel_symbols, false, "No names for kernel frames" },
	{ "memory", probe_locked_memory, true, "Small ring buffers, which may overflow" },
	{ "pmu", probe_pmu, true, "Only time and software events" },
	{ "module", probe_module, false,
	  "Stacks over 64 KiB are truncated, and samples cost more" },
	{ "kvm", probe_kvm, true, "No view of VMs and their exits" },
	{ "xen", probe_xen, false, "No view of Xen domains" },
	{ "debuginfo", doctor_check_debuginfo, false,
	  "No lines or inlined calls in system libraries" },
	{ "terminal", doctor_check_terminal, false, "A limited screen, or none" },
	{ 0 },
};
