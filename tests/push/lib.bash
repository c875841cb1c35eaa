# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For suites that push to the stand-in server. They source this after tests/lib.sh.

export no_proxy='*'

# start_server [WORD...]: server.py lists the words. Sets URL.
start_server() {
	spawn python3 -B "$ROOT/tests/push/server.py" "$@"
	wait_for test -e url
	URL=$(<url)
}

has_requests() { [ "$(wc -l <requests)" -ge "$1" ]; }

# push_recording FILE REQUESTS [LABEL...]: the run ends once the server has had that many. A
# recording should end in 15 s without samples, so that all its windows are sent before then.
push_recording() {
	wait_for has_requests "$2" | "$BUILD/push/replay" "$1" "$URL" "${MEMORY:-268435456}" "${@:3}"
}

# taken FILTER: jq's result for each profile that the server took
taken() { jq -r "select(.status == 200) | $1" requests; }
