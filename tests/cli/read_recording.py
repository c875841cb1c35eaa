# SPDX-License-Identifier: GPL-2.0-or-later
"""A second reader of whole recordings, which follows sampletop(5) and takes its tables from there.

read_recording.py FILE          the first event, as folded stacks
read_recording.py --bytes FILE   every payload, decompressed
read_recording.py --weights FILE the thread and the weight of each sample
"""

import collections
import ctypes
import io
import pathlib
import re
import struct
import subprocess
import sys

MANUAL = pathlib.Path(__file__).parent / "../../man/sampletop.5"
XXH32 = ctypes.CDLL("libxxhash.so.0").XXH32
XXH32.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint32]
XXH32.restype = ctypes.c_uint32
Table = collections.namedtuple("Table", "name mode reserved fields")


def read_tables(manual):
    pattern = r"^\.SS (\d+) (\w+)\n(\w+); reserved (\d+);(.*?)(?=^\.S[SH])"
    return {
        int(number): Table(name, mode, int(reserved), re.findall(r'^\.BR (\w+) " \(u', body, re.M))
        for number, name, mode, reserved, body in re.findall(pattern, manual, re.M | re.S)
    }


def checksum(data):
    return XXH32(data, len(data), 0)


def varint(stream):
    value = shift = 0
    while True:
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value


def signed(stream):
    number = varint(stream)
    return number >> 1 ^ -(number & 1)


def column(stream, first, count):
    if stream.tell() == len(stream.getbuffer()):
        return [0] * count  # an earlier version lacks the last columns
    coding = varint(stream)
    if coding == 0:
        return [varint(stream)] * count
    if coding == 5:
        return list(stream.read(count))
    values, value, delta = [], 0, 0
    for index in range(first, first + count):
        if coding == 1:
            value = varint(stream)
        elif coding == 4:
            value = index - signed(stream)
        else:
            delta = signed(stream) + {2: 0, 3: delta}[coding]
            value += delta
        values.append(value % 2**64)
    return values


def blocks(data):
    assert data[:10] == b"SAMPLTOP\1\0" and data[12:16] == struct.pack("<I", checksum(data[:12]))
    at = 16
    while at < len(data):
        marker, kind, position, segment, size, inner, outer = struct.unpack_from("<4sIQ4I", data, at)
        payload = data[at + 32 : at + 32 + size]
        assert (marker, position) == (b"\xf5STB", at)
        assert (inner, outer) == (checksum(payload), checksum(data[at : at + 28]))
        if kind in (1, 2):
            payload = subprocess.check_output(["zstd", "-dq"], input=payload)
        yield at, kind, segment, payload
        at += 32 + size


def add_chunk(tables, segment, payload):
    stream = io.BytesIO(payload)
    assert varint(stream) <= varint(stream)
    while stream.tell() < len(payload):
        table, first, count = tables[varint(stream)], varint(stream), varint(stream)
        size = varint(stream)
        columns = io.BytesIO(stream.read(size))
        rows = segment[table.name]
        for i, values in enumerate(zip(*[column(columns, first, count) for _ in table.fields])):
            index = {"Numbered": first + i, "Keyed": values[0], "Log": len(rows)}[table.mode]
            assert index >= table.reserved
            rows[index] = dict(zip(table.fields, values))
        assert columns.tell() == size, f"the manual lacks a field of {table.name}"


def text(segment, index):
    found = bytearray()
    while index and segment["text"][index]["byte"]:
        found.append(segment["text"][index]["byte"])
        index += 1
    return found.decode()


def fold(segment, sample):
    names, stack = [], sample["stack"]
    while stack >= 32:
        frame = segment["frame"][segment["stack"][stack]["frame"]]
        kind = {2: "_[k]", 4: "_[j]"}.get(segment["module"][frame["module"]]["kind"], "")
        at = frame["location"]
        while at:
            location = segment["location"][at]
            at = location["caller"]
            name = text(segment, segment["function"][location["function"]]["name"])
            names.append(name + ("_[i]" if at else kind))
        stack = segment["stack"][stack]["parent"]
    if stack not in (1, 2, 3):
        names.append("[truncated]")
    return ";".join([text(segment, segment["thread"][sample["thread"]]["name"])] + names[::-1])


def main():
    tables = read_tables(MANUAL.read_text(encoding="utf-8"))
    found = list(blocks(pathlib.Path(sys.argv[-1]).read_bytes()))
    if sys.argv[1] == "--bytes":
        sys.stdout.buffer.writelines(payload for *_, payload in found)
        return
    segments = collections.defaultdict(lambda: collections.defaultdict(dict))
    for _, kind, number, payload in found:
        if kind == 1:
            add_chunk(tables, segments[number], payload)

    (index_at, _, _, index), (_, last_kind, _, end) = found[-2:]
    assert (last_kind, end) == (3, struct.pack("<Q", index_at))
    index = io.BytesIO(index)
    entries = [[varint(index) for _ in range(6)] for _ in range(varint(index))]
    assert {e[0]: e[3] for e in entries} == {n: len(s["sample"]) for n, s in segments.items()}

    if sys.argv[1] == "--weights":
        for segment in segments.values():
            for sample in segment["sample"].values():
                print(text(segment, segment["thread"][sample["thread"]]["name"]), sample["weight"])
        return
    stacks = collections.Counter(
        fold(segment, sample)
        for segment in segments.values()
        for sample in segment["sample"].values()
        if sample["event"] == 0
    )
    for stack, count in stacks.items():
        print(stack, count)


if __name__ == "__main__":
    main()
