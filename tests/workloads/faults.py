"""faults.py LIBRARY: once the file `go` exists, calls drive, descend and fault_library.c."""
import ctypes
import os
import sys
import time

library = ctypes.CDLL(sys.argv[1])


def descend():
    library.take_faults()


def drive():
    descend()


print("ready", flush=True)
while not os.path.exists("go"):
    time.sleep(0.02)
drive()
open("done", "w").close()
time.sleep(600)
