/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The release of this program. */
#pragma once

extern const char sampletop_version[];
