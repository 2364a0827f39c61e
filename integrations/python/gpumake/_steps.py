"""The commands of a setuptools build, and whether they need to run."""

from __future__ import annotations

import functools
import importlib.util
import logging
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from gpumake._program import program


def run(words: list[str], failure: type[Exception], what: object) -> None:
    """Messages are printed whole, since several commands run at once."""
    logging.info("%s", shlex.join(["gpumake", *words]))
    result = subprocess.run([program(), *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    sys.stderr.write(result.stdout.decode(errors="replace"))
    if result.returncode:
        raise failure(f"{what}: gpumake {words[0]} failed with status {result.returncode}")


def _prerequisites(depfile: Path) -> list[str]:
    rule = os.fsdecode(depfile.read_bytes()).replace("\\\n", " ").split(": ", 1)[-1]
    words = re.findall(r"(?:\\.|\S)+", rule)
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


@functools.cache
def _tools() -> list[str]:
    cython = importlib.util.find_spec("Cython")
    return [program(), *([cython.origin] if cython and cython.origin else [])]


class Stamp:
    """The record of how an output was made. Its date is when that command started."""

    def __init__(self, output: Path, recipe: object) -> None:
        self.output = output
        self.depfile = Path(f"{output}.dep")
        self.path = Path(f"{output}.stamp")
        self.pending = Path(f"{output}.pending")
        self.text = ascii(recipe)

    def is_current(self) -> bool:
        try:
            started = self.path.stat().st_mtime_ns
            inputs = [*_tools(), *_prerequisites(self.depfile)]
            # Unlike the time of modification, this one moves when an older file is put back.
            changed = max(os.stat(path).st_ctime_ns for path in inputs)
            return changed < started and self.path.read_text() == self.text and self.output.exists()
        except OSError:
            return False

    def begin(self) -> None:
        self.path.unlink(missing_ok=True)
        self.pending.write_text(self.text)

    def finish(self) -> None:
        self.pending.replace(self.path)
