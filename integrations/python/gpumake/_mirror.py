"""For AMD, a setuptools project's sources and headers, translated to HIP in the build folder."""

from __future__ import annotations

import glob
import os
from pathlib import Path

from setuptools.errors import CompileError

from gpumake._steps import run

_SUFFIXES = "c cc cpp cxx cu h hh hpp hxx cuh inl inc ipp tpp tcc"
_LEFT_OUT = (".*", "site-packages", "conda-meta", "./build")


class Mirror:
    def __init__(self, folder: Path, sources: list[str]) -> None:
        self.folder = folder
        self.sources = {Path(os.path.relpath(source)) for source in sources}
        self._remove_outdated()
        words = ["hipify", ".", f"--output={folder}", "--name-source", *self._choices()]
        run(words, CompileError, Path.cwd())

    def _remove_outdated(self) -> None:
        """A header that the project no longer has must not be found here."""
        for copy in [path for path in self.folder.rglob("*") if not path.is_dir()]:
            origin = copy.relative_to(self.folder)
            if origin.suffix == ".hip" and origin not in self.sources:
                origin = origin.with_suffix(".cu")
            if not origin.exists():
                copy.unlink()

    def _choices(self) -> list[str]:
        words = [f"--include=*.{suffix}" for suffix in _SUFFIXES.split()]
        words += [f"--exclude={pattern}" for pattern in _LEFT_OUT]
        # k.cu becomes k.hip, so where the project has both, only the one that it builds is taken.
        for source in sorted(path for path in self.sources if path.suffix == ".hip"):
            words.append(f"--include=./{glob.escape(str(source))}")
            if source.with_suffix(".cu") not in self.sources:
                words.append(f"--exclude=./{glob.escape(str(source.with_suffix('.cu')))}")
        return words

    def find(self, path: Path) -> Path:
        """The translation of a file or folder, or the path itself if it has none."""
        below = Path(os.path.relpath(path))
        copy = self.folder / (below.with_suffix(".hip") if below.suffix == ".cu" else below)
        return copy if ".." not in below.parts and copy.exists() else path
