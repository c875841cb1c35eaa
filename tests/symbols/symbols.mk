# SPDX-License-Identifier: GPL-2.0-or-later

test-programs: $(BUILD)/symbols/inspect

$(BUILD)/symbols/inspect: $(BUILD)/san/tests/symbols/inspect.o $(SAN_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
