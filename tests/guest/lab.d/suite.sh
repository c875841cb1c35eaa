# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs a suite or a command in a fresh guest, and judges how the guest fared.

SUITE_TROUBLE='BUG[: ]|WARNING: |Oops|Kernel panic|detected (expedited )?stall|soft lockup|'
SUITE_TROUBLE+='blocked for more than|UBSAN: |general protection fault|INFO: trying to register'

# suite_header FILE KEY: the value of its "# KEY: value" line.
suite_header() {
	sed -n "s/^# $2: *//p" "$1"
}

# suite_list GUEST: the suites that run there.
suite_list() {
	local suite want=" ($1|all|x86-64) "
	[ "$1" != arm64 ] || want=' (arm64|all) '
	for suite in "$TOP"/tests/guest/suites/*.sh; do
		[[ ! " $(suite_header "$suite" guests) " =~ $want ]] || echo "$suite"
	done
}

# suite_build_module GUEST FOLDER: from a copy, because Kbuild writes beside the sources.
suite_build_module() {
	local dir=$BUILD/lab/$1/modules/${2##*/}
	[ -f "$2/Kbuild" ] || die "there is no module in $2"
	mkdir -p "$dir"
	cp -pru "$2/." "$dir"
	kernel_build_module "$1" "$dir"
}

# suite_prepare GUEST SUITE...: builds the module, and the programs and modules that the suites name.
suite_prepare() {
	local suite name programs=${PROGRAMS:-} modules=${MODULES:-}
	mkdir -p "$BUILD/lab/$1/modules" "$TOP/build" "$(userland_build_dir "$1")"
	[ -z "${LAB_NO_BUILD:-}" ] || return 0
	userland_program_is_given "$1" || programs+=' sampletop'
	for suite in "${@:2}"; do
		programs+=" $(suite_header "$suite" programs | xargs)"
		modules+=" $(suite_header "$suite" modules | xargs)"
	done
	(
		flock 9 # another lab may be building in this tree
		userland_make "$1" guest-programs PROGRAMS="$programs"
		suite_build_module "$1" "$TOP/kmod"
		for name in $(xargs -n1 <<<"$modules" | sort -u); do
			suite_build_module "$1" "$TOP/tests/guest/$name"
		done
	) 9>"$BUILD/lab/$1/lock" >&2
}

# suite_boot GUEST NAME COMMAND: prints COMMAND's output. Sets OUT to the folder of the logs, and
# FATE to what went wrong with the guest itself, if anything.
suite_boot() {
	local guest=$1 kernel program qemu='' status=0
	program=$(userland_program "$guest")
	kernel=$(kernel_get "$guest")
	[ "$guest" = arm64 ] || qemu=$(machine_qemu_x86)
	OUT=$BUILD/lab/$guest/$2
	exec 8>"$OUT.lock" # held until the next boot, while the logs are read
	flock 8
	rm -rf "$OUT"
	mkdir -p "$OUT"
	{
		printf 'export %s=%q\n' PATH "${program%/*}:/usr/sbin:/usr/bin" HOME /root \
			LANG C.UTF-8 DEBUGINFOD_URLS '' ONLY "${ONLY:-}" VERBOSE "${VERBOSE:-}" \
			SAMPLETOP "$program" GUEST "$guest" PATIENCE 180 \
			GUEST_KERNEL "$kernel" GUEST_QEMU "$qemu" MODPROBE_OPTIONS "-d $kernel" \
			GUEST_MODULES /modules GUEST_MODULE /modules/kmod/sampletop.ko
		printf 'cd %q\n%s\n' "$TOP" "$3"
	} >"$OUT/job"
	machine_boot "$guest" "$OUT" || status=$?
	FATE=
	if grep -Eqs "$SUITE_TROUBLE" "$OUT/console"; then
		FATE="the kernel complained"
	elif [ $status = 124 ]; then
		FATE="the guest was still running after $TIMEOUT s"
	elif [ ! -s "$OUT/status" ]; then
		FATE="the guest died"
	fi
}

# Prints the console from the first complaint on, or else its end.
suite_show_console() {
	echo "# $FATE; from $OUT/console:"
	{
		grep -Ea -m1 -B2 -A50 "$SUITE_TROUBLE" "$OUT/console" || tail -n 20 "$OUT/console"
		cat "$OUT/qemu"
	} 2>&1 | tr -d '\r' | sed 's/^/#   /'
}

# suite_run GUEST FILE: relays the suite's results, and adds one for the guest's own health.
# Sets FAILED if any is bad.
# shellcheck disable=SC2034 # machine_boot and the caller read them
suite_run() {
	local guest=$1 file=$2 name TIMEOUT CPUS MEMORY CLOCK APPEND relay began=$SECONDS
	name=$(basename "$file" .sh)
	TIMEOUT=$(suite_header "$file" timeout)
	TIMEOUT=$((${TIMEOUT:-300} * ${LAB_PATIENCE:-1}))
	CPUS=$(suite_header "$file" cpus)
	MEMORY=$(suite_header "$file" memory)
	CLOCK=$(suite_header "$file" clock)
	APPEND=$(suite_header "$file" append)
	exec 3> >(sed -uE "s/^(not )?ok /&$guest: /")
	relay=$!
	suite_boot "$guest" "$name" "bash $(printf %q "$file")" >&3
	exec 3>&-
	wait $relay
	echo "# $guest: $name took $((SECONDS - began)) s"

	if [ -n "$FATE" ]; then
		echo "not ok $guest: $name: $FATE"
		suite_show_console
	elif grep -q '^not ok ' "$OUT/output"; then
		echo "ok $guest: $name: the guest stayed healthy"
	elif [ "$(<"$OUT/status")" != 0 ]; then
		echo "not ok $guest: $name: the suite ended with status $(<"$OUT/status")"
	elif [ -z "${ONLY:-}" ] && ! grep -q '^ok ' "$OUT/output"; then
		echo "not ok $guest: $name: the suite ran no test"
	else
		echo "ok $guest: $name: the guest stayed healthy"
		return
	fi
	FAILED=1
}
