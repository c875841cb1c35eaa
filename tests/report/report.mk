# SPDX-License-Identifier: GPL-2.0-or-later
# The program that writes the recordings which the tests of reports read.

test-programs bench-programs: $(BUILD)/report/compose

$(BUILD)/report/compose: $(BUILD)/san/tests/report/compose.o $(SAN_LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
