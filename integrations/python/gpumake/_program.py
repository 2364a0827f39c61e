"""Finding the gpumake program, and asking it questions."""

from __future__ import annotations

import functools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple


class Error(Exception):
    """The program refused, and this is its message."""


@functools.cache
def program() -> str:
    """The path of the program that was installed with this package, or else of the one on PATH."""
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    # The first is for pip's --target, and the second for any prefix.
    beside = [f"{site}/bin", os.path.normpath(f"{site}/../../../bin")]
    path = shutil.which("gpumake", path=os.pathsep.join([*beside, *os.get_exec_path()]))
    if not path:
        raise Error(f"the gpumake program is neither in {beside[1]} nor on PATH")
    return os.path.abspath(path)


def ask(command: str, operands: Iterable[str], *flags: str, **options: object) -> tuple[Any, str]:
    """A command's JSON and its warnings. An option that is None or empty is left out."""
    named = [f"--{name}={value}" for name, value in options.items() if value]
    words = [program(), command, *flags, *named, "--", *operands]
    result = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode:
        raise Error(result.stderr.strip() or f"gpumake ended with status {result.returncode}")
    return json.loads(result.stdout), result.stderr


class Flags(NamedTuple):
    """The answer of `gpumake flags`."""

    platform: str
    root: str
    version: str | None
    cc: list[str]
    cflags: list[str]
    libs: list[str]


@functools.cache
def flags(archs: tuple[str, ...], components: tuple[str, ...], root: str | None) -> Flags:
    answer, warnings = ask("flags", components, arch=",".join(archs), root=root)
    sys.stderr.write(warnings)
    return Flags(*(answer[name] for name in Flags._fields))


def as_words(value: str | Iterable[object] | None) -> tuple[str, ...]:
    """A list, or one text with spaces between its items."""
    return tuple(value.split() if isinstance(value, str) else map(str, value or ()))
