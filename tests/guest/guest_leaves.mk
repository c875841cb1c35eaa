# SPDX-License-Identifier: GPL-2.0-or-later

$(BUILD)/guest/guest_leaves: $(BUILD)/obj/tests/guest/guest_leaves.o \
		$(filter $(addprefix $(BUILD)/obj/src/,base/% profile/% recording/%),$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
