# SPDX-License-Identifier: GPL-2.0-or-later
# One line of the benches' table, with tabs between its cells. `ours` and `theirs` are sorted values.

function figure(value, size) {
	size = value < 0 ? -value : value
	return sprintf(size >= 100 || value == int(value) ? "%.0f" : "%.3g", value)
}

function median(values, at, n) {
	n = split(values, at, " ")
	return (at[int((n + 1) / 2)] + at[int(n / 2) + 1]) / 2
}

# The range of a few values; of many, the 95% confidence interval of their median.
function cell(values, at, n, low) {
	n = split(values, at, " ")
	low = n < 20 ? 1 : int(n / 2 - 0.98 * sqrt(n))
	return figure(median(values)) (unit == "" || unit == "%" ? "" : " ") unit \
		(n > 1 ? " (" figure(at[low]) " to " figure(at[n + 1 - low]) ")" : "")
}

BEGIN {
	OFS = "\t"
	mine = median(ours)
	other = median(theirs)
	kind = substr(goal, 1, 1)
	bound = substr(goal, kind == "<" || kind == ">" ? 3 : 2) + 0
	if (theirs != "" && kind == "+")
		ratio = sprintf("%+.2f", mine - other)
	else if (theirs != "" && mine > 0 && kind != ">")
		ratio = sprintf("%.1fx", other / mine)

	if (kind == "<")
		met = mine <= bound
	else if (kind == ">")
		met = mine >= bound
	else
		met = kind == "x" ? other >= mine * bound : mine <= other + bound
	verdict = met ? "met" : "SHORT"
	if (kind == "-")
		verdict = goal = ""
	else if (theirs == "" && (kind == "x" || kind == "+"))
		verdict = "skipped"
	if (kind == "x")
		goal = bound "x"
	if (peer != "")
		peer = peer ": " (theirs == "" ? "not installed" : cell(theirs))
	print measure, cell(ours), peer, ratio, goal, verdict
}
