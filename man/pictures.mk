# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: pictures

pictures: all $(BUILD)/workloads/demo ## redraw the README's pictures from real runs (or ONLY=regex)
	@BUILD=$(BUILD) man/pictures
