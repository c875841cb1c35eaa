# SPDX-License-Identifier: GPL-2.0-or-later
"""cache.py REQUESTS: serves requests, and keeps each answer in a cache that is never emptied."""
import sys

CACHE = {}


def render(number):
    scratch = bytearray(20000)
    return len(scratch) + number


def remember(key):
    CACHE[key] = bytearray(4000)


def serve(number):
    remember(render(number))


for request in range(int(sys.argv[1])):
    serve(request)
