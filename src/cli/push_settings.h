/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The credentials of --push, from the environment and from a file. */
#pragma once

#include "pipeline/push_client.h"

/*
 * Takes the variables out of the environment, so that no launched command gets them. The file,
 * which may be NULL, wins over them. The caller frees the settings, whatever the result.
 */
bool push_settings_read(char *settings[PUSH_SETTINGS], const char *path, struct error *err);
