// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks return addresses against the machine code: whether a call precedes one, and to where. */
#pragma once

#include "symbols/space.h"

enum call_kind {
	CALL_NONE, /* it is no return address */
	CALL_DIRECT,
	CALL_INDIRECT,
	CALL_UNKNOWN, /* generated code, or a file that cannot be read */
};

struct call_site {
	enum call_kind kind;
	struct frame target; /* of a direct call */
};

/* Recent answers, for one thread. Starts as `{ 0 }`. */
struct calls {
	struct {
		uint64_t key, target;
		enum call_kind kind;
	} sites[2048];
	struct {
		uint64_t key;
		bool leads;
	} links[512];
};

/* The instruction before an address of the process. */
struct call_site calls_find(struct calls *calls, const struct space *space, uint64_t address);
/* Whether a direct call enters the function of `callee`: at once, by a PLT stub or by one jump. */
bool calls_lead_to(struct calls *calls, struct call_site site, struct frame callee);
/* False where their function's extent is not known. */
bool frames_share_function(struct frame a, struct frame b);
