# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: bench-programs

bench-programs: all $(BUILD)/bench/meter

$(BUILD)/bench/meter: $(BUILD)/obj/tests/bench/meter.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^
