# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs suites or a command in a guest, and checks that its kernel stayed healthy.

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
	[ "$1" != xen ] || want=' xen '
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

# suite_is_parallel GUEST CLOCK: whether one kernel may have CPUs that run side by side.
suite_is_parallel() { [[ $1 != arm64 && $1 != xen && ! $2 ]]; }

# suite_prepare GUEST SUITE...: builds the programs and modules that the suites name. With no suite,
# that includes sampletop.ko.
suite_prepare() {
	local suite name programs=${PROGRAMS:-} modules=${MODULES:-}
	mkdir -p "$BUILD/lab/$1/modules" "$TOP/build" "$(userland_build_dir "$1")"
	[ -z "${LAB_NO_BUILD:-}" ] || return 0
	userland_program_is_given "$1" || programs+=' sampletop'
	for suite in "${@:2}"; do
		programs+=" $(suite_header "$suite" programs | xargs)"
		modules+=" $(suite_header "$suite" modules | xargs)"
		! suite_is_parallel "$1" "$(suite_header "$suite" clock)" || modules+=' stale_int3'
	done
	[ $# != 1 ] || ! suite_is_parallel "$1" "${CLOCK:-}" || modules+=' stale_int3'
	(
		flock 9 # another lab may be building in this tree
		userland_make "$1" guest-programs PROGRAMS="$programs"
		if [ $# = 1 ] || grep -qw GUEST_MODULE "${@:2}"; then
			suite_build_module "$1" "$TOP/kmod"
		fi
		for name in $(xargs -n1 <<<"$modules" | sort -u); do
			suite_build_module "$1" "$TOP/tests/guest/$name"
		done
	) 9>"$(userland_build_dir "$1")/lab.lock" >&2
}

# suite_boot GUEST NAME COMMAND: prints COMMAND's output. Sets OUT to the folder of the logs, and
# GUEST_ERROR to what went wrong with the guest itself, if anything.
suite_boot() {
	local guest=$1 kernel program qemu='' xen='' patience=180 status=0
	# An idle guest on the instruction clock skips ahead to its next timer, so any number of its
	# seconds may pass while the host reads a file for it. Only $TIMEOUT can limit such a guest.
	[[ ! ${CLOCK:-} && $guest != arm64 ]] || patience=100000000
	program=$(userland_program "$guest")
	kernel=$(kernel_get "$guest")
	[ "$guest" = arm64 ] || qemu=$(machine_qemu_x86)
	[ "$guest" != xen ] || xen=$(xen_get)
	OUT=$BUILD/lab/$guest/$2
	exec 8>"$OUT.lock" # held until the next boot, while the logs are read
	flock 8
	rm -rf "$OUT"
	mkdir -p "$OUT"
	{
		printf 'export %s=%q\n' PATH "${program%/*}:/usr/sbin:/usr/bin" HOME /root \
			LANG C.UTF-8 DEBUGINFOD_URLS '' ONLY "${ONLY:-}" VERBOSE "${VERBOSE:-}" \
			SAMPLETOP "$program" GUEST "$guest" PATIENCE "$patience" \
			GUEST_KERNEL "$kernel" GUEST_QEMU "$qemu" MODPROBE_OPTIONS "-d $kernel" \
			GUEST_MODULES /modules GUEST_MODULE /modules/kmod/sampletop.ko GUEST_XEN "$xen"
		! suite_is_parallel "$guest" "${CLOCK:-}" || echo 'insmod /modules/stale_int3/stale_int3.ko || exit'
		printf 'cd %q\n%s\n' "$TOP" "$3"
	} >"$OUT/job"
	machine_boot "$guest" "$OUT" || status=$?
	GUEST_ERROR=
	if grep -Eqs "$SUITE_TROUBLE" "$OUT/console"; then
		GUEST_ERROR="the kernel complained"
	elif [ $status = 124 ]; then
		GUEST_ERROR="the guest was still running after $TIMEOUT s"
	elif [ ! -s "$OUT/status" ]; then
		GUEST_ERROR="the guest died"
	fi
}

# Prints the console from the first complaint on, or else its end.
suite_show_console() {
	echo "# $GUEST_ERROR; from $OUT/console:"
	{
		grep -Ea -m1 -B2 -A50 "$SUITE_TROUBLE" "$OUT/console" || tail -n 20 "$OUT/console"
		cat "$OUT/qemu"
	} 2>&1 | tr -d '\r' | sed 's/^/#   /'
}

# suite_machine GUEST FILE: the machine that it asks for, as CPUS|MEMORY|CLOCK|APPEND|MODULES.
suite_machine() {
	local cpus clock
	cpus=$(suite_header "$2" cpus)
	clock=$(suite_header "$2" clock)
	[[ ${clock:-instructions} == instructions ]] || die "$2: the only clock to ask for is 'instructions'"
	if [ "$1" = arm64 ]; then cpus=${cpus:-1} clock=instructions; fi
	echo "${cpus:-2}|$(suite_header "$2" memory)|$clock|$(suite_header "$2" append)|$(suite_header "$2" modules)"
}

# suite_run_together GUEST MACHINE FILE...: runs them in one boot, relays their results, and adds one
# for the guest's own health. Sets FAILED if any is bad.
# shellcheck disable=SC2034 # machine_boot and the caller read them
suite_run_together() {
	local guest=$1 file name='' seconds TIMEOUT=0 CPUS MEMORY CLOCK APPEND relay began=$SECONDS
	IFS='|' read -r CPUS MEMORY CLOCK APPEND _ <<<"$2"
	shift 2
	for file; do
		name+=${name:++}$(basename "$file" .sh)
		seconds=$(suite_header "$file" timeout)
		TIMEOUT=$((TIMEOUT + ${seconds:-300} * ${LAB_PATIENCE:-1}))
	done
	exec 3> >(sed -uE "s/^(not )?ok /&$guest: /")
	relay=$!
	suite_boot "$guest" "$name" "exec bash $(printf '%q ' "$LAB/run-suites" "$@")" >&3
	exec 3>&-
	wait $relay
	echo "# $guest: $name took $((SECONDS - began)) s"

	if [ -n "$GUEST_ERROR" ]; then
		echo "not ok $guest: $name: $GUEST_ERROR"
		suite_show_console
		FAILED=1
	else
		echo "ok $guest: $name: the guest stayed healthy"
		[ "$(<"$OUT/status")" = 0 ] || FAILED=1
	fi
}

# suite_run_all GUEST FILE...: boots once for each kind of machine that they ask for.
suite_run_all() {
	local guest=$1 file machine machines=() files
	local -A first=() last=()
	for file in "${@:2}"; do
		machine=$(suite_machine "$guest" "$file")
		[[ ${first[$machine]:-}${last[$machine]:-} ]] || machines+=("$machine")
		if [ "$(suite_header "$file" order)" = last ]; then
			last[$machine]+=$file$'\n'
		else
			first[$machine]+=$file$'\n'
		fi
	done
	for machine in "${machines[@]}"; do
		mapfile -t files < <(printf %s "${first[$machine]:-}" "${last[$machine]:-}")
		suite_run_together "$guest" "$machine" "${files[@]}"
	done
}
