"""`gpumake find` beside CMake's FindCUDAToolkit, each with nothing cached."""

import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from stopwatch import GPUMAKE, measure

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(probe {language})
find_package(CUDAToolkit REQUIRED)
"""


def run() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def forget() -> None:
            shutil.rmtree(folder / "state", ignore_errors=True)

        find = [GPUMAKE, "find", "--json"]
        # What the driver says of the GPUs is kept under XDG_RUNTIME_DIR.
        with mock.patch.dict(os.environ, XDG_RUNTIME_DIR=str(folder / "state")):
            own = measure(find, folder, 101, forget)
        costs = {"gpumake find --json": own}
        if shutil.which("hipcc"):
            costs["the same, for HIP"] = measure([*find, "--platform=hip"], folder, 101, forget)
        for language in "C", "CXX", "CXX CUDA":
            (folder / "CMakeLists.txt").write_text(PROJECT.format(language=language))
            configure = ["cmake", "-S", ".", "-B", "state", "-G", "Ninja"]
            name = f"CMake, project({language}) with find_package(CUDAToolkit)"
            costs[name] = measure(configure, folder, 5, forget)
    print("| Finding the toolkit | Time | Against gpumake | Memory |\n|---|--:|--:|--:|")
    for name, cost in costs.items():
        ratio = cost.seconds / own.seconds
        print(f"| {name} | {cost.seconds * 1000:.1f} ms | {ratio:.1f}x | {cost.megabytes:.1f} MB |")


if __name__ == "__main__":
    run()
