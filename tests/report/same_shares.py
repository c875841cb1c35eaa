# SPDX-License-Identifier: GPL-2.0-or-later
"""same_shares.py SAMPLETOP FILE: checks every view and format against compose's steps on stdin."""

import collections
import csv
import io
import json
import re
import subprocess
import sys

from read_export import READERS


def report(*flags):
    return subprocess.check_output([sys.argv[1], "report", sys.argv[2], *flags])


def composed():
    period = 1000000
    for word, *rest in map(str.split, sys.stdin):
        if word == "period":
            period = int(rest[0])
        elif word.isdigit():
            yield rest[0].replace("+", "").split(";"), int(word) * period


def own_shares(pairs):
    """The percentage of each function's own weight."""
    weights = collections.Counter()
    for names, weight in pairs:
        weights[names[-1]] += weight
    return {name: 100 * weight / weights.total() for name, weight in weights.items()}


def check(what, got, tolerance):
    for name in WANTED.keys() | got.keys():
        assert abs(got.get(name, 0) - WANTED.get(name, 0)) <= tolerance, (what, name, got, WANTED)


def check_rows(what, rows, rounding):
    shares = collections.Counter()
    for name, percent in rows:
        shares[name] += float(percent)
    check(what, shares, rounding * len(rows))


WANTED = own_shares(composed())

for form, reader in READERS.items():
    check(form, own_shares(reader(report("--format", form))), 1e-9)

for view in "functions", "tree", "callers":
    flags = "--view", view, "--percent-limit", "0"
    share = "total_percent" if view == "callers" else "self_percent"
    tables = {
        "csv": list(csv.DictReader(io.StringIO(report(*flags, "--format", "csv").decode()))),
        "json": json.loads(report(*flags, "--format", "json"))["rows"],
    }
    for form, table in tables.items():
        kept = [row for row in table if view != "callers" or int(row["depth"]) == 0]
        check_rows((view, form), [(row["function"], row[share]) for row in kept], 0.0005)

text = re.findall(r"^ *<?([\d.]+)%.* app +(\w+)", report().decode(), re.M)
check("text", {name: float(percent) for percent, name in text}, 0.1)
