/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies this process's memory into a record, without a fault whatever the address. */
#pragma once

#include "preload/ring.h"

/* Set the first two, and zero the rest. It is good for one record. */
struct copier {
	struct writer *writer;
	/* No other thread can unmap what is read, so each page is tested once and then just read.
	 */
	bool is_stable;
	uintptr_t readable[16];
};

/* Spares it the test of the page that holds this address. */
void copier_trust(struct copier *copier, uintptr_t address);
/* Adds the words at an address, up to the first that cannot be read. Returns how many. */
uint64_t copier_add(struct copier *copier, uintptr_t address, uint64_t words);
