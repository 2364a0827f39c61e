"""`gpumake build` beside the same project in CMake with ninja."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from stopwatch import GPUMAKE, Cost, measure

KERNELS = 10
MANIFEST = """\
project: many
targets:
  many:
    type: shared
    sources: ["src/**/*.cu"{more}]
    include: [include]
"""
# The sources are listed, since a glob that notices new files would slow CMake's ninja run down.
CMAKE = """\
cmake_minimum_required(VERSION 3.18)
project(many C CUDA)
add_library(many SHARED {sources})
target_include_directories(many PUBLIC include)
"""
CONFIGURE = "cmake -B cmake -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CUDA_ARCHITECTURES=90"


def write_project(folder: Path, count: int) -> None:
    """Ten CUDA sources. The rest are C, or the first build would take an hour."""
    sources = {f"src/0/{i}.cu": f"__global__ void kernel{i}() {{}}" for i in range(KERNELS)}
    sources |= {f"src/{i // 100}/{i}.c": f"int value{i};" for i in range(KERNELS, count)}
    files = {name: f'#include "many.h"\n{text}\n' for name, text in sources.items()}
    files["include/many.h"] = "#include <stdio.h>\n"
    files["gpumake.yaml"] = MANIFEST.format(more=', "src/**/*.c"' if count > KERNELS else "")
    files["CMakeLists.txt"] = CMAKE.format(sources=" ".join(sources))
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def first_compile(folder: Path, generate: str, build: str, target: str) -> Cost:
    """From no build folder until ninja has decided on a first compile."""
    command = ["sh", "-c", f'{generate} && ninja -n -C {build} "$1"', GPUMAKE, target]
    return measure(command, folder, 5, lambda: shutil.rmtree(folder / build, ignore_errors=True))


def row(count: int, what: str, ours: Cost, peer_name: str, peer: Cost) -> None:
    print(
        f"| {count} | {what} | {ours.seconds * 1000:.1f} | {ours.megabytes:.0f} | {peer_name} "
        f"| {peer.seconds * 1000:.1f} | {peer.seconds / ours.seconds:.2f} |"
    )


def compare(folder: Path, count: int) -> None:
    write_project(folder, count)
    generate = '"$0" build --arch sm_90 --generate'
    ours = first_compile(folder, generate, "build", "gpumake-files/objects/many/src/0/0.cu.o")
    peer = first_compile(folder, CONFIGURE, "cmake", "CMakeFiles/many.dir/src/0/0.cu.o")
    row(count, "manifest to first compile", ours, "CMake and ninja", peer)
    for command in ([GPUMAKE, "build"], ["ninja", "-C", "cmake"]):
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
    ours = measure([GPUMAKE, "build"], folder, 21)
    for name, build in (("ninja on CMake's file", "cmake"), ("ninja on gpumake's file", "build")):
        row(count, "nothing to do", ours, name, measure(["ninja", "-C", build], folder, 21))


def run() -> None:
    print("| Sources | Case | gpumake, ms | Peak MB | Peer | Peer, ms | Peer over gpumake |")
    print("|--:|---|--:|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        before = dict(os.environ)
        os.environ["GPUMAKE_CACHE_DIR"] = f"{scratch}/cache"
        try:
            for count in (10, 5000):
                compare(Path(scratch, str(count)), count)
        finally:
            subprocess.run([GPUMAKE, "cache", "stop"], capture_output=True)
            os.environ.clear()
            os.environ.update(before)


if __name__ == "__main__":
    run()
