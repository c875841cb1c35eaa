#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""objdump.py INSTRUCTIONS ARCH FILE: compares the instructions of every function with objdump's.

Functions are the ranges of the unwind table. Prints a count for each kind of difference, and fails
if a boundary, a branch target or an x86-64 vector register differs.
"""
import bisect
import collections
import re
import subprocess
import sys

program, arch, path = sys.argv[1:]
tools = "aarch64-linux-gnu-" if arch == "arm64" else "x86_64-linux-gnu-"
BRANCH = re.compile(r"(?:bnd |addr32 |data16 |rex\.W )*(?:j\w+|call|loop\w*|bl?|b\.\w+|[ct]bn?z)\s"
                    r"(?:[^#]*\s|.*#\d+, )?([0-9a-f]+) <")
VECTOR = re.compile(r"\b[xyz]mm\d+")


def run(*command, stdin=None):
    return subprocess.run(command, input=stdin, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


frames = run(tools + "readelf", "--debug-dump=frames,no-follow-links", path)
signal_frames = re.findall(r'^(\w+) .* CIE\n.*\n.*"zRS"', frames, re.M)
# A signal frame's range starts a byte early, inside the padding before its code.
ranges = sorted((int(low, 16) + (cie in signal_frames and arch != "arm64"), int(high, 16))
                for cie, low, high in re.findall(r"FDE cie=(\w+) pc=(\w+)\.\.(\w+)", frames))
starts = [low for low, _ in ranges]

theirs = {}
syntax = [] if arch == "arm64" else ["-Mintel"]
for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", run(
        tools + "objdump", "-dz", "--no-show-raw-insn", *syntax, path), re.M):
    address = int(address, 16)
    low, high = ranges[bisect.bisect_right(starts, address) - 1]
    if low <= address < high:
        theirs[address] = text

ours = {}
question = "".join(f"{low:x} {high - low:x}\n" for low, high in ranges)
for line in run(program, arch, path, stdin=question).splitlines():
    address, target, text = line.split("\t")
    ours[int(address, 16)] = int(target, 16), text

counts = collections.Counter(functions=len(ranges), instructions=len(theirs))
wrong = []
for address in sorted(theirs.keys() | ours.keys()):
    if address not in theirs and ours.get(address - 1, (0, ""))[1] == "wait":
        counts["x87 instructions that objdump joins to the wait before them"] += 1
    elif address not in theirs or address not in ours:
        wrong.append(address)
    else:
        target, text = ours[address]
        branch = BRANCH.match(theirs[address])
        counts["direct branches"] += bool(branch)
        counts["shown as bytes"] += text.startswith(".")
        if target != (int(branch[1], 16) if branch else 0) or (
                text[0] != "." and VECTOR.findall(text) != VECTOR.findall(theirs[address])):
            wrong.append(address)

counts["wrong"] = len(wrong)
for kind, count in counts.items():
    print(f"{kind}: {count}")
for address in wrong[:10]:
    print(f"at {address:x} objdump has {theirs.get(address)!r}, and we have {ours.get(address)!r}")
sys.exit(bool(wrong))
