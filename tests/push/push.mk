# SPDX-License-Identifier: GPL-2.0-or-later
# The program that pushes recordings whose contents are known.

test-programs: $(BUILD)/push/replay

$(BUILD)/push/replay: $(BUILD)/san/tests/push/replay.o $(SAN_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
