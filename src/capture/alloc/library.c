// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the library that --alloc preloads, and tells it what it needs to know. */
#include "capture/alloc/library.h"

#include <inttypes.h>
#include <libgen.h>

#include "base/file.h"
#include "symbols/runtime/python/layout.h"

#define INSTALLED_FOLDER "../lib/sampletop"

/* Beside the program, as in the build folder, or where `make install` puts it. */
static char *library_find(struct error *err)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	if (!program) {
		error_errno(err, "cannot find " PRELOAD_LIBRARY ", as /proc/self/exe is not there");
		return NULL;
	}

	const char *folder = dirname(program);
	AUTO_FREE char *built = mem_printf("%s/" PRELOAD_LIBRARY, folder);
	AUTO_FREE char *installed = mem_printf("%s/" INSTALLED_FOLDER "/" PRELOAD_LIBRARY, folder);
	char *path = realpath(built, NULL) ?: realpath(installed, NULL);

	if (!path)
		error_set(err,
			  "--alloc needs " PRELOAD_LIBRARY ", which is neither in %s nor in "
			  "%s/" INSTALLED_FOLDER "; run make, or make install",
			  folder, folder);
	return path;
}

static void launch_prepend(struct launch *launch, const char *name, const char *item)
{
	const char *old = getenv(name);
	AUTO_FREE char *value = old && *old ? mem_printf("%s:%s", item, old) : mem_strdup(item);

	launch_set_variable(launch, name, value);
}

bool library_preload(struct launch *launch, int segment, uint64_t cookie, struct error *err)
{
	AUTO_FREE char *path = library_find(err);
	AUTO_FREE char *value = mem_printf("%d:%" PRIu64, segment, cookie);

	if (!path)
		return false;
	if (strpbrk(path, ":;"))
		return error_set(err,
				 "cannot preload %s: the dynamic loader splits paths at : and ;, "
				 "so move sampletop to another folder",
				 path);
	launch_set_variable(launch, PRELOAD_VARIABLE, value);
	/* LD_PRELOAD is also split at spaces, and the search path is not. */
	launch_prepend(launch, "LD_PRELOAD", strchr(path, ' ') ? PRELOAD_LIBRARY : path);
	if (strchr(path, ' '))
		launch_prepend(launch, "LD_LIBRARY_PATH", dirname(path));
	return true;
}

_Static_assert(PRELOAD_PY_PUBLISHED == PY_PUBLISHED, "offsets are passed on as they are");

void library_describe_python(struct preload_shared *shared)
{
#define FIELD(name) [PRELOAD_PY_##name] = PY_##name
	static const enum python_field fields[PRELOAD_PY_FIELDS] = {
		FIELD(THREAD_FRAME),   FIELD(CFRAME_FRAME),	 FIELD(CFRAME_PREVIOUS),
		FIELD(FRAME_PREVIOUS), FIELD(FRAME_CODE),	 FIELD(FRAME_INSTRUCTION),
		FIELD(FRAME_OWNER),    FIELD(CODE_NAME),	 FIELD(CODE_FILE),
		FIELD(CODE_LINES),     FIELD(CODE_BYTECODE),	 FIELD(OBJECT_TYPE),
		FIELD(OBJECT_SIZE),    FIELD(BYTES_DATA),	 FIELD(STRING_LENGTH),
		FIELD(STRING_STATE),   FIELD(STRING_ASCII_DATA), FIELD(STRING_WIDE_EXTRA),
	};

	for (const struct python_layout *layout = python_layouts;
	     layout->minor && layout->minor < PRELOAD_PYTHON_MINORS; layout++)
		for (size_t i = 0; i < PRELOAD_PY_FIELDS; i++)
			shared->python[layout->minor][i] = layout->at[fields[i]];
}
