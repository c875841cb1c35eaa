// SPDX-License-Identifier: GPL-2.0-or-later
/* What libFuzzer calls and offers, and what the targets share. */
#pragma once

#include "base/macros.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Reads the bytes as the commands read a file, and makes one report, which their size picks. */
void fuzz_open_and_report(const uint8_t *data, size_t size, bool (*accept)(const char *message));
