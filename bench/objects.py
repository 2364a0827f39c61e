"""Compares what gpumake wrote with what the plain compiler wrote."""

import fcntl
import functools
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# nvcc's temporary names hold its process id, and they end up in objects and messages.
TEMPORARY_NAME = re.compile(rb"tmpxft_[0-9a-f]{8}_[0-9a-f]{8}")
# A source with no external definition gets a module id that ends in a process id.
CHANCE_IN_MODULE_ID = re.compile(rb"_[0-9a-f]{8}_\d+_\w+?_[0-9a-f]{8}_(\d{9})")
FIXED_PID = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
pid_t getpid(void) {
    const char *name = program_invocation_short_name;
    if (!strcmp(name, "cudafe++") || !strcmp(name, "cicc"))
        return atoi(getenv("FRONT_END_PID"));
    return strcmp(name, "nvcc") ? syscall(SYS_getpid) : 0;
}
"""


def normal(data: bytes) -> bytes:
    return TEMPORARY_NAME.sub(b"tmpxft_00000000_00000000", data)


def same_bytes(a: Path, b: Path) -> bool:
    """Whether two files are equal, byte for byte, but for nvcc's temporary names."""
    return normal(a.read_bytes()) == normal(b.read_bytes())


@functools.cache
def fixed_pid_library() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", f"{folder.name}/pid.so"]
    subprocess.run(command, input=FIXED_PID, text=True, check=True)
    return folder


@contextmanager
def without_chance(ours: bytes = b"") -> Iterator[dict[str, str]]:
    """Variables under which plain nvcc has the process ids that gpumake used for an object.

    Its own id orders the strings of debug information, and goes into compressed device code.
    Only one such nvcc can run at a time.
    """
    chance = CHANCE_IN_MODULE_ID.search(ours)
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield {
            "LD_PRELOAD": f"{fixed_pid_library().name}/pid.so",
            "FRONT_END_PID": chance[1].decode() if chance else "1",
            "TMPDIR": "/tmp",
        }
