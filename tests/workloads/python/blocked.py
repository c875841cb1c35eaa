# SPDX-License-Identifier: GPL-2.0-or-later
"""Blocks each of its threads for good under known frames. Then one holds the GIL, and one wants it.

It writes the file `ready` just before that.
"""
import asyncio
import ctypes
import os
import sys
import threading
import time

libc = ctypes.CDLL(None)
arrived = threading.Semaphore(0)


def block():
    arrived.release()
    time.sleep(1000)  # line:block


def generator():
    yield block()  # line:generator


def in_generator():
    for _ in generator():  # line:in_generator
        pass


async def inner():
    block()


async def outer():
    await inner()


def in_coroutine():
    asyncio.run(outer())


def compare(a, b):
    block()


def in_callback():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, callback)


def deep(depth):
    return deep(depth - 1) if depth else block()


def in_recursion():
    deep(299)


class Größe:
    def __init__(self):
        self.測る()

    def 測る(self):
        block()


def in_method():
    Größe()


def wants_gil(pipe):
    arrived.release()
    os.read(pipe, 1)  # line:wants_gil


def holds_gil(pipe):
    held = ctypes.PyDLL(None)  # its calls keep the GIL
    sys.setswitchinterval(1000)
    held.write(pipe, b"x", 1)
    held.creat(b"ready", 0o644)
    held.sleep(1000)


def start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
    arrived.acquire()


def all_others_sleep():
    others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    for tid in others:
        with open(f"/proc/self/task/{tid}/stat") as stat:
            if stat.read().rsplit(") ")[-1][0] != "S":
                return False
        with open(f"/proc/self/task/{tid}/wchan") as wchan:
            if "futex" in wchan.read():
                return False
    return True


libc.prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER_ANY, for Yama
for shape in in_generator, in_coroutine, in_callback, in_recursion, in_method:
    start(shape)
read_end, write_end = os.pipe()
start(wants_gil, read_end)
while not all_others_sleep():
    time.sleep(0.01)
holds_gil(write_end)
