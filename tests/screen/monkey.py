# SPDX-License-Identifier: GPL-2.0-or-later
"""Gives a program on a terminal seeded random keys and sizes, and fails unless it then quits well.

usage: monkey.py SEED PRESSES COMMAND...
"""
import fcntl
import os
import random
import select
import signal
import struct
import subprocess
import sys
import termios

PATIENCE = 120
CLEAR = b"\033[H\033[2J"
MOVES = ["\033O" + key for key in "AABBBBCCDDHF"] + ["\033[5~", "\033[6~", "\033[Z", "\t"]
KEYS = list("12345678111223\r\r\r\x7f\x7f\033/NfdDesSmmuir*[[[]]+-tnpb aao?hjklgG\x0c\x15\x17é文") + MOVES
# One piece each, so that no random letter can become part of a file's name.
BURSTS = ["/a\r", "/(\r", "/^.*e\r", "x\r\033", "x\t\t\r\033", "x\t\t\t\t\t\t\r\033", "w"]
SIZES = [(80, 24), (80, 24), (250, 70), (120, 40), (1, 1), (2, 50), (300, 2)]


def mouse(chance, size):
    button = chance.choice([0, 0, 0, 64, 65])
    x, y = chance.randint(1, size[0]), chance.randint(1, min(size[1], chance.choice([4, 99])))
    release = f"\033[<0;{chance.choice([x, chance.randint(1, size[0])])};{y}m"
    return f"\033[<{button};{x};{y}M" + release * (button == 0)


def read_until(terminal, wanted):
    """False if the program has gone."""
    seen = b""
    while wanted is None or wanted not in seen:
        if not select.select([terminal], [], [], PATIENCE)[0]:
            sys.exit("the program does not answer")
        try:
            seen = seen[-16:] + os.read(terminal, 1 << 16)
        except OSError:
            return False
    return True


def play(chance, terminal, program, presses):
    size = SIZES[0]
    for _ in range(presses):
        kind = chance.random()
        if kind < 0.06:
            size = chance.choice(SIZES + [(chance.randint(1, 130), chance.randint(1, 30))] * 5)
        elif kind < 0.2:
            os.write(terminal, mouse(chance, size).encode())
        else:
            os.write(terminal, chance.choice(BURSTS if kind < 0.23 else KEYS).encode())
        # A resize always redraws, which shows that the program has kept up.
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        program.send_signal(signal.SIGWINCH)
        if not read_until(terminal, CLEAR):
            sys.exit(f"the program ended early, with status {program.wait()}")


def main():
    terminal, inside = os.openpty()
    program = subprocess.Popen(sys.argv[3:], stdin=inside, stdout=inside, start_new_session=True,
                               env=dict(os.environ, ESCDELAY="1"))
    os.close(inside)
    try:
        read_until(terminal, CLEAR)
        play(random.Random(int(sys.argv[1])), terminal, program, int(sys.argv[2]))
        program.terminate()
        read_until(terminal, None)
        sys.exit(program.wait())
    finally:
        program.kill()


main()
