# SPDX-License-Identifier: GPL-2.0-or-later
"""Spends 50, 30 and 20% of its CPU time on three paths: known.py SECONDS.

With --judge, reads folded stacks of its run instead, and prints how many samples there are under
run_paths(): in all, on each path, with a stack that cannot be, and with frames that were not read.
"""
import random
import re
import sys
import time
import zlib

DEPTH = 40
DATA = bytes(range(256)) * 8


def add(x):
    return x + 1


def double(x):
    return x * 2


def odd_step(x):
    return add(x)


def even_step(x):
    return double(x)


def tiny_calls():
    for i in range(200):
        odd_step(i)
        even_step(i)


def bottom():
    total = 0
    for i in range(1000):
        total += i


def recurse(depth):
    return recurse(depth - 1) if depth else bottom()


def numbers():
    yield from range(200)


def callbacks():
    sorted(numbers(), key=lambda x: -x)


def compress():
    # With its usual tables zlib spends time in the kernel, which a plain user cannot sample.
    zlib.compressobj(wbits=9, memLevel=1).compress(DATA)


def half(until):
    while time.thread_time() < until:
        tiny_calls()


def third(until):
    while time.thread_time() < until:
        recurse(DEPTH)


def fifth(until):
    while time.thread_time() < until:
        callbacks()
        compress()


def keep_heap():
    """Stops malloc from trimming the heap after each compress(), which costs time in the kernel.

    Freeing a block that malloc had mapped by itself raises its threshold for trimming.
    """
    bytearray(8 << 20)


def run_paths(seconds):
    until = time.thread_time()
    end = until + seconds
    while until < end:
        turn = random.uniform(0.005, 0.015)
        for path, share in (half, 0.5), (third, 0.3), (fifth, 0.2):
            until += turn * share
            path(until)


CALLS = {
    "run_paths": {"half", "third", "fifth", "uniform"},
    "half": {"tiny_calls"},
    "tiny_calls": {"odd_step", "even_step"},
    "odd_step": {"add"},
    "even_step": {"double"},
    "third": {"recurse"},
    "recurse": {"recurse", "bottom"},
    "fifth": {"callbacks", "compress"},
    "callbacks": {"numbers", "<lambda>"},
}


def is_possible(names, native):
    return (
        all(callee in CALLS.get(caller, ()) for caller, callee in zip(names, names[1:]))
        and names.count("recurse") <= DEPTH + 1
        and ("bottom" not in names or names.count("recurse") == DEPTH + 1)
        and ("deflate" not in native or names[-1] == "compress")
    )


def judge(lines):
    counts = dict.fromkeys(["samples", "half", "third", "fifth", "impossible", "unread"], 0)
    for line in lines:
        stack, count = line.rsplit(" ", 1)
        frames = [frame for frame in stack.split(";") if re.search(r"_\[j]$|:\d+\)$", frame)]
        names = [frame.split("_[j]")[0].split(" ")[0].split(".")[-1] for frame in frames]
        names = names[names.index("run_paths"):] if "run_paths" in names else []
        unread = "not read" in stack
        if unread and names:
            names.pop()
        found = set(names[1:2]) | {"unread" if unread else ""}
        if names or unread:
            found.add("samples")
        if names and not is_possible(names, "" if unread else stack):
            found.add("impossible")
            print("impossible:", *names, file=sys.stderr)
        for key in found & counts.keys():
            counts[key] += int(count)
    print(*counts.values())


if sys.argv[1] == "--judge":
    judge(sys.stdin)
else:
    keep_heap()
    run_paths(float(sys.argv[1]))
