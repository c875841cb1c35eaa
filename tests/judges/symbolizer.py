#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""symbolizer.py PLACES COUNT FILE...: compares COUNT seeded addresses of each with llvm-symbolizer.

Prints a count for each kind of difference, and fails if one is of no known kind.
"""
import collections
import json
import os
import random
import re
import subprocess
import sys

program, count, paths = sys.argv[1], int(sys.argv[2]), sys.argv[3:]


def run(*command, stdin=None):
    return subprocess.run(command, input=stdin, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def read_symbols(path):
    """The functions of the file, or of its debug file, as (start, size, raw name)."""
    build_id = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", path))
    apart = build_id and "/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id.groups())
    table = run("nm", "-S", apart if apart and os.path.exists(apart) else path)
    return [(int(start, 16), int(size, 16), name.split("@")[0]) for start, size, name in
            re.findall(r"^(\w+) (\w+) [tTwWi] (\S+)", table, re.M)]


def demangle(names):
    """One demangler for both sides, so that its manner of writing is not what is compared."""
    names = sorted(names)
    plain = run("c++filt", "--no-verbose", "--no-recurse-limit", stdin="\n".join(names) + "\n")
    return dict(zip(names, plain.splitlines()))


def ask_llvm(path, question):
    answer = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "--obj=" + path,
                 stdin=question)
    return {int(row["Address"], 16): [(place["FunctionName"], place["FileName"], place["Line"])
                                      for place in row["Symbol"]]
            for row in map(json.loads, answer.splitlines())}


def ask_us(path, question):
    chains = collections.defaultdict(list)
    for line in run(program, path, stdin=question).splitlines():
        address, function, file, number = line.split("\t")
        chains[int(address, 16)].append((function, file, int(number)))
    return chains


def name_difference(ours, theirs, aliases):
    """`aliases` are all the symbols at the address for the outermost place, and otherwise None."""
    if ours == theirs:
        return None
    if aliases and ours in aliases:
        return "another symbol of the same code"
    if aliases is None and theirs.startswith("__GI_"):
        return "an inlined C function under its name in the source, not its link name"
    if aliases is None and ours.endswith("::" + theirs):
        return "an inlined C++ function without a link name, with its namespace added"
    return "unexplained"


def differences(ours, theirs, aliases):
    if not ours:
        return {"unexplained" if theirs[0][2] else "no debug information for either"}
    if len(ours) != len(theirs):
        return {"unexplained"}
    kinds = set()
    for depth, (mine, other) in enumerate(zip(ours, theirs), 1):
        kinds.add(name_difference(mine[0], other[0], aliases if depth == len(ours) else None))
        if mine[2] != other[2]:
            kinds.add("unexplained")
        elif os.path.normpath(mine[1]) != os.path.normpath(other[1]):
            kinds.add("a relative build folder that llvm-symbolizer repeats" if os.path.normpath(
                other[1]).endswith("/" + os.path.normpath(mine[1])) else "unexplained")
    return kinds - {None}


def compare(path, counts):
    symbols = read_symbols(path)
    ranges = sorted({(start, size) for start, size, _ in symbols})
    generator = random.Random(5)
    addresses = set()
    while len(addresses) < count:
        for start, size in generator.choices(ranges, [size for _, size in ranges],
                                             k=count - len(addresses)):
            addresses.add(start + generator.randrange(size))
    question = "".join(f"{address:#x}\n" for address in sorted(addresses))
    ours, theirs = ask_us(os.path.abspath(path), question), ask_llvm(path, question)
    plain = demangle({name for _, _, name in symbols} |
                     {place[0] for chain in theirs.values() for place in chain})
    for address in sorted(addresses):
        chain = [(plain[name], file, line) for name, file, line in theirs[address]]
        aliases = {plain[name] for start, size, name in symbols if start <= address < start + size}
        kinds = differences(ours[address], chain, aliases)
        counts.update(kinds or ["the same"])
        counts["addresses"] += 1
        counts["in inlined code"] += len(chain) > 1
        if "unexplained" in kinds and counts["unexplained"] <= 5:
            print(f"{path} {address:#x}\n  ours   {ours[address]}\n  theirs {chain}")


totals = collections.Counter(unexplained=0)
for file in paths:
    compare(file, totals)
for kind, number in totals.most_common():
    print(f"{kind}: {number}")
sys.exit(bool(totals["unexplained"]))
