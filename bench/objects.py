"""Compares what gpumake wrote with what the plain compiler wrote."""

import re
from pathlib import Path

# nvcc's temporary names hold its process id, and they end up in objects and messages.
TEMPORARY_NAME = re.compile(rb"tmpxft_[0-9a-f]{8}_[0-9a-f]{8}")
# A source with no external definition gets a module id that ends in a process id.
CHANCE_MODULE_ID = re.compile(rb"_[0-9a-f]{8}_\d+_\w+?_[0-9a-f]{8}_\d+(?![0-9a-f])")


def normal(data: bytes) -> bytes:
    return TEMPORARY_NAME.sub(b"tmpxft_00000000_00000000", data)


def same_bytes(a: Path, b: Path) -> bool:
    """Whether two files are equal, byte for byte, but for nvcc's temporary names."""
    return normal(a.read_bytes()) == normal(b.read_bytes())


def is_repeatable(path: Path) -> bool:
    """False for an object that plain nvcc itself makes differently on each run."""
    return not CHANCE_MODULE_ID.search(path.read_bytes())
