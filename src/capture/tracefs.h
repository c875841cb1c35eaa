/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reaches tracefs as root, also where it is not mounted, as in most containers. */
#pragma once

/* A descriptor for a mount of it that is attached nowhere, and ends with that; or -1. */
int tracefs_mount(void);
