// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/disasm/capstone_handle.h"

#include <pthread.h>

/* capstone 4 sorts a table that all handles share, without a lock, at its first x86 instruction. */
static void decode_first_instruction(void)
{
	cs_insn *decoded = NULL;
	csh handle;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle))
		return;

	size_t count = cs_disasm(handle, (const uint8_t *)"\x90", 1, 0, 1, &decoded);

	cs_free(decoded, count);
	cs_close(&handle);
}

bool capstone_handle_open(enum arch arch, csh *handle)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (arch == ARCH_ARM64)
		return !cs_open(CS_ARCH_ARM64, CS_MODE_ARM, handle);
	pthread_once(&once, decode_first_instruction);
	return arch == ARCH_X86_64 && !cs_open(CS_ARCH_X86, CS_MODE_64, handle);
}
