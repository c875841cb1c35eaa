# SPDX-License-Identifier: GPL-2.0-or-later

bench-programs: $(BUILD)/bench/readings

$(BUILD)/bench/readings: $(BUILD)/obj/tests/bench/readings.o $(filter-out %/cli/main.o,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
