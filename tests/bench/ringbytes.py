# SPDX-License-Identifier: GPL-2.0-or-later
"""ringbytes.py ROUNDS: the guest's part of ringbytes.sh.

Prints a line a run: its name, ring bytes a sample, and the percentage of whole stacks.
"""

import pathlib
import signal
import subprocess
import sys
import time

SECONDS = 10
# A user who may profile anything, but lock no more memory than others.
CAPS = "+sys_admin,+sys_ptrace,+dac_override,+fowner"
SMALL_RINGS = ["setpriv", "--reuid=65534", f"--inh-caps={CAPS}", f"--ambient-caps={CAPS}"]
SMALL_RINGS += ["prlimit", "--memlock=65536"]
RUNS = {"kmod": ("kmod", []), "perf": ("perf", []), "small": ("perf", SMALL_RINGS)}
# A mapping's name and permissions, and where in it the kernel keeps the count of bytes written.
HEADS = {"kmod": ("[sampletop-ring]", "r--s", 0), "perf": ("[perf_event]", "rw-s", 1024)}


def ring_bytes(pid, backend):
    """For perf this takes in the mapping and task records too, of which there are next to none."""
    name, permissions, offset = HEADS[backend]
    total = 0
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in pathlib.Path(f"/proc/{pid}/maps").read_text().splitlines():
            if line.endswith(name) and line.split()[1] == permissions:
                memory.seek(int(line.split("-")[0], 16) + offset)
                total += int.from_bytes(memory.read(8), "little")
    return total


def measure(worker, backend, wrapper):
    command = ["sampletop", "record", "-q", "--backend", backend, "-F", "250", "-p", str(worker.pid)]
    waiter = ["--", "sh", "-c", "echo; cat"]
    with subprocess.Popen(
        wrapper + command + waiter, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as profiler:
        profiler.stdout.readline()
        worker.send_signal(signal.SIGCONT)
        time.sleep(SECONDS)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(0.2)
        total = ring_bytes(profiler.pid, backend)
    folded = subprocess.check_output(["sampletop", "report", "--format", "folded"], text=True)
    stacks = [(line, int(line.split()[-1])) for line in folded.splitlines()]
    samples = sum(count for _, count in stacks)
    whole = sum(count for line, count in stacks if ";Py_BytesMain;" in line)
    return total / samples, 100 * whole / samples


def main():
    work = [sys.executable, pathlib.Path(__file__).parent.parent / "workloads/interp.py", "-"]
    with subprocess.Popen(work, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        try:
            worker.stdin.write(b"\n" * 2000)
            worker.stdin.flush()
            worker.stdout.readline()
            worker.send_signal(signal.SIGSTOP)
            for _ in range(int(sys.argv[1])):
                for name, run in RUNS.items():
                    print(name, *measure(worker, *run), flush=True)
        finally:
            worker.kill()


main()
