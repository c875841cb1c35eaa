// SPDX-License-Identifier: GPL-2.0-or-later
/* The version, in the one file that a new commit rebuilds. */
#include "base/version.h"

const char sampletop_version[] = VERSION;
