"""What `gpumake cc` adds to the command that it runs, which for GPU code is a cache hit."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from stopwatch import GPUMAKE, measure

FLAGS = ["-O2", "-Wall", "-fPIC", "-DNDEBUG", "-Iinclude", "-MD", "-c"]
CASES = [
    ("nvcc", "sm_90", "k.cu", "__global__ void k(int *p) { *p = 1; }"),
    ("hipcc", "gfx90a", "k.cu", "__global__ void k(int *p) { *p = 1; }"),
    ("nvcc", "sm_90", "host.c", "int f(void) { return 1; }"),
]


def row(folder: Path, arch: str, source: str) -> str:
    driver = [GPUMAKE, "cc", f"--offload-arch={arch}", *FLAGS, source]
    printed = subprocess.run([*driver, "-###"], cwd=folder, capture_output=True, text=True)
    direct = ([GPUMAKE] if source.endswith(".cu") else []) + shlex.split(printed.stderr)
    measure(driver, folder, 2)
    alone, driven = (measure(c, folder, 31).seconds * 1000 for c in (direct, driver))
    return f"| {source} for {arch} | {alone:.1f} ms | {driven:.1f} ms | {driven - alone:.1f} ms |"


def run() -> None:
    print("| Compile | Its command alone | Through cc | Added |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with mock.patch.dict(os.environ, GPUMAKE_CACHE_DIR=str(folder / "cache")):
            for compiler, arch, source, text in CASES:
                (folder / source).write_text(text)
                if shutil.which(compiler):
                    print(row(folder, arch, source))
            subprocess.run([GPUMAKE, "cache", "stop"], capture_output=True)


if __name__ == "__main__":
    run()
