// SPDX-License-Identifier: GPL-2.0-or-later
/* The back end that samples through /dev/sampletop. source.h declares how it is opened. */
#pragma once

#include "capture/target/target.h"

/* Whether the module is loaded, lets this user in and can follow the resolved target. */
bool kmod_is_usable(const struct target *target);
