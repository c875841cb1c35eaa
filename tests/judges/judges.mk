# SPDX-License-Identifier: GPL-2.0-or-later
# Small programs over symbols/, whose answers the tests compare with objdump's and llvm-symbolizer's.

JUDGED := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/judges/*.c))

full-test-programs: $(JUDGED)

$(BUILD)/judges/%: $(BUILD)/san/tests/judges/%.o $(SAN_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
