// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds a CPython's version, and the offsets for it. */
#include "symbols/runtime/python/layout.h"

#include <stdio.h>

/* The start of _Py_DebugOffsets, with which _PyRuntime begins from 3.13 on. */
struct debug_offsets {
	char cookie[8];
	uint64_t version, free_threaded;
	uint64_t rest[253];
};

bool python_is_in_file(const struct runtime_file *file)
{
	return (file->is_program || strstr(file->name, "python")) &&
	       runtime_file_export(file, "PyCode_Type");
}

/* As PY_VERSION_HEX, or 0. Py_Version is new in 3.11; the others are told by what they added. */
static uint32_t python_version(const struct runtime_file *file)
{
	uint64_t address = runtime_file_export(file, "Py_Version");
	uint32_t version = 0;

	if (address)
		return runtime_file_read(file, address, &version, sizeof(version)) ? version : 0;
	if (runtime_file_export(file, "PyIter_Send"))
		return 0x030a00f0;
	return runtime_file_export(file, "PyCMethod_New") ? 0x030900f0 : 0;
}

enum python_status python_read_published(struct python_binary *binary, struct memory *memory)
{
	struct debug_offsets offsets;
	const uint64_t *words = (const void *)&offsets;

	if (!memory_read(memory, binary->runtime, &offsets, sizeof(offsets)) ||
	    memcmp(offsets.cookie, "xdebugpy", sizeof(offsets.cookie)) != 0)
		return PYTHON_UNREADABLE;
	if (offsets.free_threaded) {
		snprintf(binary->version, sizeof(binary->version), "3.%u (free-threaded)",
			 binary->layout.minor);
		return PYTHON_UNKNOWN_VERSION;
	}
	for (uint32_t *at = binary->layout.at; at < binary->layout.at + PY_FIELDS; at++)
		if (*at & PY_PUBLISHED)
			*at = (uint32_t)words[(*at & ~PY_PUBLISHED) / 8];
	return PYTHON_FOUND;
}

enum python_status python_binary_read(struct python_binary *binary, const struct runtime_file *file,
				      uint64_t bias, struct memory *memory)
{
	uint64_t code_type = runtime_file_export(file, "PyCode_Type");

	if (!code_type)
		return PYTHON_ABSENT;

	uint64_t runtime = runtime_file_export(file, "_PyRuntime");
	uint32_t version = python_version(file);
	unsigned major = version >> 24, minor = version >> 16 & 0xff;
	/* Structures change until the first release candidate. */
	bool is_early = version && (version & 0xf0) < 0xc0;
	/* Py_TRACE_REFS made every object's header longer. */
	bool traces_references = minor < 13 && runtime_file_export(file, "_Py_ForgetReference");
	const struct python_layout *layout = python_layouts;

	*binary = (struct python_binary){ .runtime = runtime + bias,
					  .code_type = code_type + bias,
					  .version = "3.8 or older" };
	if (version)
		snprintf(binary->version, sizeof(binary->version), "%u.%u%s", major, minor,
			 is_early	     ? " (alpha or beta)"
			 : traces_references ? " (Py_TRACE_REFS)"
					     : "");
	while (layout->minor && layout->minor != minor)
		layout++;
	if (major != 3 || !layout->minor || !runtime || is_early || traces_references)
		return PYTHON_UNKNOWN_VERSION;
	binary->layout = *layout;
	return minor >= 13 ? python_read_published(binary, memory) : PYTHON_FOUND;
}
