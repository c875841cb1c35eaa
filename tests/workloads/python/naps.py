# SPDX-License-Identifier: GPL-2.0-or-later
"""Waits until a file exists, naps briefly under two callers, and then stays on: naps.py FILE."""
import os
import sys
import time


def nap():
    time.sleep(0.002)


def first():
    nap()


def second():
    nap()


def measured():
    for _ in range(10):
        first()
        second()


def warm_up():
    while not os.path.exists(sys.argv[1]):
        time.sleep(0.3)


warm_up()
measured()
time.sleep(3)  # the names are read from the living process
