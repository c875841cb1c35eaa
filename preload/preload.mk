# SPDX-License-Identifier: GPL-2.0-or-later
# The library that --alloc preloads. Each build of the program has a copy beside it.

PRELOAD := libsampletop-alloc.so
# It runs inside other programs, glibc's or musl's: so it has no sanitizer, calls little of the C
# library, and binds at once, since lazy binding takes kilobytes of a stack that may be small.
PRELOAD_FLAGS = -std=gnu17 -D_GNU_SOURCE -I. $(WARNINGS) $(CPPFLAGS) \
	$(filter-out -fsanitize% -static%,$(CFLAGS) $(LDFLAGS)) -O2 -shared -fPIC -ffreestanding \
	-fno-strict-aliasing -fno-plt -fvisibility=hidden -ftls-model=initial-exec \
	-fasynchronous-unwind-tables -Wl,-z,now,-z,defs

$(BUILD)/$(PRELOAD): $(wildcard preload/*)
	@mkdir -p $(@D)
	$(CC) $(PRELOAD_FLAGS) -o $@ $(filter %.c,$^)

$(BUILD)/san/$(PRELOAD): $(BUILD)/$(PRELOAD)
	@mkdir -p $(@D)
	cp --remove-destination $< $@

$(BUILD)/sampletop: | $(BUILD)/$(PRELOAD)
$(BUILD)/san/sampletop: | $(BUILD)/san/$(PRELOAD)
