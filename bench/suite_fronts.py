"""Each build system with plain nvcc and with gpumake, and what the front itself costs.

Arguments, such as `SCons`, choose the fronts.
"""

import importlib.util
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from stopwatch import GPUMAKE

KERNEL = """\
#include <vector>
__global__ void k{0}(float *x, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = __expf(x[i]) * {1}.5f;
}}
void run{0}(std::vector<float *> &all) {{ for (float *x : all) k{0}<<<8, 128>>>(x, 1024); }}
"""
NVCC = "gpumake nvcc -arch=sm_90 -Xcompiler -fPIC -c"
LINK = "g++ -shared *.o -L$CUDART -lcudart_static -o libk.so"
FILES = {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.19)
project(k CUDA)
file(GLOB sources *.cu)
add_library(k SHARED ${sources})
""",
    "Makefile": f"""\
libk.so: $(patsubst %.cu,%.o,$(wildcard *.cu)); {LINK.replace("$", "$$")}
%.o: %.cu; {NVCC} $<
""",
    "SConstruct": """\
import gpumake
env = Environment(tools=["default", "gpumake"], toolpath=[gpumake.SCONS_TOOLPATH])
env.SharedLibrary("k", Glob("*.cu"), GPU_ARCHS=["sm_90"])
""",
    "by_hand.scons": f"""\
import os
env = Environment(ENV=os.environ, STATIC_AND_SHARED_OBJECTS_ARE_THE_SAME=1)
command = "{NVCC} $SOURCE -o $TARGET"
objects = [env.Command(f"{{s}}.o", s, command, source_scanner=CScanner) for s in Glob("*.cu")]
env.SharedLibrary("hand", objects, LIBS="cudart_static", LIBPATH=os.environ["CUDART"])
""",
    "setup.py": """\
import glob, setuptools
from gpumake.setuptools import GPUExtension, build_ext
extension = GPUExtension("k", glob.glob("*.cu"), archs="sm_90")
setuptools.setup(name="k", packages=[], ext_modules=[extension], cmdclass={"build_ext": build_ext})
""",
    "torch_setup.py": """\
import glob, setuptools
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
extension = CUDAExtension("k", glob.glob("*.cu"), extra_compile_args={"nvcc": ["-arch=sm_90"]})
commands = {"build_ext": BuildExtension}
setuptools.setup(name="k", packages=[], ext_modules=[extension], cmdclass=commands)
""",
    "by_hand.py": f"""\
import setuptools, setuptools.command.build_ext, subprocess
class by_hand(setuptools.command.build_ext.build_ext):
    def build_extensions(self):
        compile = "ls *.cu | xargs -n1 -P$(nproc) {NVCC} -O3"
        subprocess.run(compile + " && {LINK}", shell=True, check=True)
extension = setuptools.Extension("k", [])
setuptools.setup(name="k", packages=[], ext_modules=[extension], cmdclass={{"build_ext": by_hand}})
""",
}


@dataclass
class Front:
    build: str
    clean: str
    configure: str = "true"
    # The same tool calling the launcher with no front between them. Other fronts are only that.
    by_hand: str = ""


FRONTS = {
    "CMake": Front(
        "ninja -C build",
        "ninja -C build clean",
        "CUDAARCHS=90 cmake -Bbuild -GNinja -DCMAKE_CUDA_COMPILER_LAUNCHER=gpumake",
    ),
    "Meson": Front(
        "ninja -C build",
        "ninja -C build clean",
        "meson setup --native-file gpumake --buildtype plain -Dcuda_args=-arch=sm_90 build",
    ),
    "Make": Front("make -j$(nproc)", "rm -f *.o *.so"),
    "SCons": Front(
        "scons -j$(nproc)", "rm -f *.o *.os *.so", by_hand="scons -j$(nproc) -f by_hand.scons"
    ),
    "setuptools": Front(
        "python setup.py build_ext", "rm -rf build *.o", by_hand="python by_hand.py build_ext"
    ),
}
if importlib.util.find_spec("torch"):
    FRONTS["PyTorch"] = Front("python torch_setup.py build_ext -f", "rm -rf build")


def seconds(folder: Path, command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def median(folder: Path, command: str, runs: int, before: Callable[[], object]) -> float:
    return statistics.median((before(), seconds(folder, command))[1] for _ in range(runs))


def row(name: str, count: int, folder: Path) -> str:
    front, factors = FRONTS[name], itertools.count(2)
    names = [f"k{i}.cu" for i in range(count)]
    files = {"meson.build": f"project('k', 'cuda')\nshared_library('k', {names})\n", **FILES}
    files.update({source: KERNEL.format(i, 1) for i, source in enumerate(names)})
    for path, text in files.items():
        (folder / path).write_text(text)
    seconds(folder, front.configure)

    def clean() -> None:
        seconds(folder, front.clean)

    def empty() -> None:
        seconds(folder, f"{front.clean}; gpumake cache clear; rm -rf $GPUMAKE_CACHE_DIR")

    def edit() -> None:
        (folder / "k0.cu").write_text(KERNEL.format(0, next(factors)))

    runs = 3 if count == 1 else 1
    plain = median(folder, f"GPUMAKE_DISABLE=1 {front.build}", runs, clean)
    cold = median(folder, front.build, runs, empty)
    edited = median(folder, front.build, 5, edit)
    cached = median(folder, front.build, 9, clean)
    added = "none"
    if front.by_hand:
        extra = statistics.median(
            median(folder, front.build, 1, clean) - median(folder, front.by_hand, 1, clean)
            for _ in range(11)
        )
        added = f"{extra * 1000:.0f} ms, {extra / cold:.1%}"
    times = " | ".join(f"{value:.2f} s" for value in (plain, cold, edited, cached))
    return f"| {name} | {count} | {times} | {added} |"


def run() -> None:
    print("| Front | Files | Plain nvcc | Empty cache | One kernel edited | All cached | Added |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "prefix")
        seconds(Path(GPUMAKE).parent, f"cmake --install . --prefix {prefix}")
        flags = subprocess.check_output([GPUMAKE, "find", "cudart", "--libs"], text=True)
        settings = {
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PYTHONPATH": f"{prefix}/lib/python3/dist-packages:{os.getenv('PYTHONPATH', prefix)}",
            "PYTORCH_NVCC": "gpumake nvcc",
            "XDG_DATA_HOME": f"{prefix}/share",
            "GPUMAKE_CACHE_DIR": f"{scratch}/cache",
            "CUDART": flags.split()[0].removeprefix("-L"),
        }
        chosen = [name for name in FRONTS if name in sys.argv] or FRONTS
        with mock.patch.dict(os.environ, settings):
            for name, count in itertools.product(chosen, (1, 40)):
                folder = Path(tempfile.mkdtemp(dir=scratch))
                try:
                    print(row(name, count, folder), flush=True)
                finally:
                    seconds(folder, "gpumake cache stop")
                    shutil.rmtree(folder)


if __name__ == "__main__":
    run()
