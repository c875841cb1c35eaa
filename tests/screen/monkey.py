# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints a script for driver.c: seeded random keys, clicks, sizes and waits.

usage: monkey.py SEED STEPS
"""
import random
import sys

MOVES = ["\033O" + key for key in "AABBBBCCDDHF"] + ["\033[5~", "\033[6~", "\033[Z", "\t"]
KEYS = list("1234567890111223999000vzWWTcCMP,.\r\r\r\x7f\x7f\033/NfdDesSmmuir*[[[]]+-tnpb aao?hjklgG\x0c\x15\x17é文") + MOVES
# One piece each, so that no random letter can become part of a file's name.
BURSTS = ["/a\r", "/(\r", "/^.*e\r", "x\r\033", "x\t\t\r\033", "x\t\t\t\t\t\t\r\033", "w"]
SIZES = [(80, 24), (80, 24), (250, 70), (120, 40), (1, 1), (2, 50), (300, 2)]


def mouse(chance, size):
    button = chance.choice([0, 0, 0, 64, 65])
    x, y = chance.randint(1, size[0]), chance.randint(1, min(size[1], chance.choice([4, 99])))
    release = f"\033[<0;{chance.choice([x, chance.randint(1, size[0])])};{y}m"
    return f"\033[<{button};{x};{y}M" + release * (button == 0)


def main():
    chance, size = random.Random(int(sys.argv[1])), SIZES[0]
    for _ in range(int(sys.argv[2])):
        kind = chance.random()
        if kind < 0.06:
            size = chance.choice(SIZES + [(chance.randint(1, 130), chance.randint(1, 30))] * 5)
            print("size", *size)
        elif kind < 0.1:
            print("pass", chance.randint(1, 1000))
        elif kind < 0.24:
            print("type", mouse(chance, size))
        else:
            print("type", chance.choice(BURSTS if kind < 0.27 else KEYS))
    print("look")


main()
