# SPDX-License-Identifier: GPL-2.0-or-later
"""read_export.py FORMAT: prints the export on standard input as folded stacks, without threads."""

import collections
import gzip
import io
import json
import sys
from xml.etree import ElementTree


def varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) & 128:
        value |= (byte & 127) << shift
        shift += 7
    return value | byte << shift


def varints(data):
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        yield varint(stream)


def message(data):
    """A protocol buffer, as a list of values for each field's number."""
    stream, fields = io.BytesIO(data), collections.defaultdict(list)
    while stream.tell() < len(data):
        tag, value = varint(stream), varint(stream)
        fields[tag >> 3].append(stream.read(value) if tag & 7 == 2 else value)
    return fields


def pprof(data):
    profile = message(gzip.decompress(data))
    names = {f[1][0]: profile[6][f[2][0]].decode() for f in map(message, profile[5])}
    lines = {place[1][0]: place[4] for place in map(message, profile[4])}
    for sample in map(message, profile[2]):
        leaf_first = [line for place in varints(sample[1][0]) for line in lines[place]]
        yield [names[message(line)[1][0]] for line in reversed(leaf_first)], sample[2][1]


def speedscope(data):
    whole = json.loads(data)
    for profile in whole["profiles"]:
        assert profile["endValue"] == sum(profile["weights"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            yield [whole["shared"]["frames"][frame]["name"] for frame in stack], weight


def firefox(data):
    whole = json.loads(data)
    shared = whole["shared"]
    for samples in (thread["samples"] for thread in whole["threads"]):
        assert samples["time"] == sorted(samples["time"])
        weights = samples["weight"] or [1] * samples["length"]
        for stack, weight in zip(samples["stack"], weights, strict=True):
            names = []
            while stack is not None:
                function = shared["frameTable"]["func"][shared["stackTable"]["frame"][stack]]
                names.insert(0, shared["stringArray"][shared["funcTable"]["name"][function]])
                stack = shared["stackTable"]["prefix"][stack]
            yield names, round(weight * 1e6) if samples["weightType"] == "tracing-ms" else weight


def svg(data):
    """Frames come in outline order. The top two rows are the whole and the thread."""
    path, rows = [], []
    for box in ElementTree.fromstring(data).iterfind(".//*[@data-w]"):
        tip, rect, _ = box
        y, width = int(rect.get("y")), int(box.get("data-w"))
        while rows and rows[-1] >= y:
            del path[-1], rows[-1]
        if len(path) > 2:
            yield path[2:], -width
        path.append(tip.text.split("\n")[0].rpartition(" (")[0])
        rows.append(y)
        if len(path) > 2:
            yield path[2:], width


def folded(data):
    for line in data.decode().splitlines():
        stack, _, count = line.rpartition(" ")
        yield [name.split("_[")[0] for name in stack.split(";")[1:]], int(count)


READERS = {"pprof": pprof, "speedscope": speedscope, "firefox": firefox, "svg": svg, "folded": folded}


def main():
    reader = READERS[sys.argv[1]]
    stacks = collections.Counter()
    for names, count in reader(sys.stdin.buffer.read()):
        stacks[";".join(names)] += count
    for stack, count in stacks.items():
        if count:
            print(stack, count)


if __name__ == "__main__":
    main()
