// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernels of virtual machines, named from the files that the user gave. */
#pragma once

struct guests;

struct guests *guests_create(void);
void guests_destroy(struct guests *guests);
