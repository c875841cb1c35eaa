#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""damage.py FILE COUNT: writes FILE.0, FILE.1, ... with seeded damage to the debug sections."""
import pathlib
import random
import re
import subprocess
import sys

path, count = sys.argv[1], int(sys.argv[2])
original = pathlib.Path(path).read_bytes()
sections = [(int(offset, 16), int(size, 16)) for offset, size in re.findall(
    r"\.debug_(?!loc)\w+ +\w+ +\w+ (\w+) (\w+)",
    subprocess.check_output(["readelf", "-SW", path], text=True))]
assert sections

for seed in range(count):
    generator = random.Random(seed)
    content = bytearray(original)
    for _ in range(generator.choice([1, 3, 20])):
        offset, size = generator.choice(sections)
        # Headers are at the start, and decide the most.
        at = offset + generator.randrange(min(size, generator.choice([48, size])))
        patch = generator.choice([generator.randbytes(1), b"\0", b"\xff" * 4, b"\xff" * 12])
        content[at:at + len(patch)] = patch
    pathlib.Path(f"{path}.{seed}").write_bytes(content)
