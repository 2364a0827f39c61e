"""The lines of docs/integrations.md that put the launcher into other tools' builds."""

import importlib.util
import os
import sys

import pytest
from installed import PROJECT, dynamic_tags

pytestmark = pytest.mark.slow

CMAKE = """\
cmake_minimum_required(VERSION 3.19)
set(CMAKE_CUDA_ARCHITECTURES 90)
project(app C CUDA)
{}
add_executable(app main.c kernel.cu)
"""
MAKEFILE = """\
NVCC = nvcc
app: main.o kernel.o; $(CXX) $^ $(shell gpumake find cudart --libs) -o $@
kernel.o: kernel.cu factor.cuh; $(NVCC) -arch=sm_90 -c $<
"""


def check_rebuilds(user, app, *build, **env):
    """A header's edit is seen, and its undoing is served from the cache."""
    user(*build, **env)
    assert user(app) == "14"
    user("gpumake", "cache", "zero")
    for factor, counts in ((3, (1, 0)), (2, (1, 1))):
        user.write({"factor.cuh": f"#define FACTOR {factor}\n"})
        user(*build, **env)
        assert (user(app), user.counts()) == (str(7 * factor), counts)


@pytest.mark.parametrize(
    "line, options",
    [
        ("", ["-GNinja", "-DCMAKE_CUDA_COMPILER_LAUNCHER=gpumake"]),
        ("find_package(gpumake)", ["-GUnix Makefiles"]),
    ],
)
def test_cmake(user, line, options):
    user.write({**PROJECT, "CMakeLists.txt": CMAKE.format(line)})
    user("sh", "-c", "gpumake env --format cmake >toolkit.cmake")
    user("cmake", "-S.", "-Bbuild", "-Ctoolkit.cmake", *options)
    check_rebuilds(user, "build/app", "cmake", "--build", "build")


def test_meson(user, program):
    text = "project('app', 'c', 'cuda')\nexecutable('app', 'main.c', 'kernel.cu')\n"
    user.write({**PROJECT, "meson.build": text})
    # With no CC, Meson would put any sccache on PATH before it, and that leaves a server running.
    env = {"XDG_DATA_HOME": str(user.prefix / "share"), "CC": "cc", "CXX": "c++"}
    user(program("meson"), "setup", "--native-file", "gpumake", "build", **env)
    check_rebuilds(user, "build/app", "ninja", "-C", "build")


def test_make(user):
    user.write({**PROJECT, "Makefile": MAKEFILE})
    check_rebuilds(user, "./app", "make", "-j2", "NVCC=gpumake nvcc")


def versions_project(user, line, name, header, call):
    text = f"""\
cmake_minimum_required(VERSION 3.19)
project(app CXX)
{line}
message("version=${{gpumake_{name}_VERSION}}; jitify=${{gpumake_jitify_FOUND}}")
add_executable(app main.cpp)
target_link_libraries(app gpumake::{name})
"""
    main = f'#include <cstdio>\n#include <{header}>\nint main() {{ printf("%d", (int){call}); }}\n'
    user.write({"CMakeLists.txt": text, "main.cpp": main})


@pytest.mark.parametrize(
    "name, header, call",
    [
        ("cudart", "cuda_runtime.h", "[] { int v; cudaRuntimeGetVersion(&v); return 1; }()"),
        ("cudnn", "cudnn.h", "cudnnGetVersion()"),
        ("nccl", "nccl.h", "[] { int v; ncclGetVersion(&v); return v; }()"),
        ("cutensor", "cutensor.h", "cutensorGetVersion()"),
        ("cusparselt", "cusparseLt.h", "(cusparseLtGetErrorName(cusparseStatus_t()) != nullptr)"),
    ],
)
def test_cmake_targets_link_and_start(user, name, header, call):
    found = user.needs(name)
    line = f'find_package(gpumake REQUIRED COMPONENTS "{name}>=0.1" OPTIONAL_COMPONENTS jitify>=99)'
    versions_project(user, line, name, header, call)
    assert f"version={found['version']}; jitify=FALSE" in user("cmake", "-S.", "-Bbuild", "-GNinja")
    user("ninja", "-C", "build")
    assert int(user("build/app")) == (1 if name in ("cudart", "cusparselt") else found["code"])


def test_cmake_targets_go_through_a_device_link(user):
    line = """\
find_package(gpumake REQUIRED COMPONENTS cuda "cudart>=10,<99")
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
link_libraries(gpumake::cuda gpumake::cudart)"""
    user.write({**PROJECT, "CMakeLists.txt": CMAKE.format(line)})
    user("sh", "-c", "gpumake env --format cmake >toolkit.cmake")
    user("cmake", "-S.", "-Bbuild", "-Ctoolkit.cmake", "-GNinja")
    assert "cmake_device_link.o" in user("ninja", "-C", "build")
    assert user("build/app") == "14"
    assert "stubs" not in str(dynamic_tags(user.folder / "build/app", "runpath"))


def test_cmake_takes_a_root_with_spaces(user):
    root = user.folder / "my (own) cutensor"
    header = "#define CUTENSOR_MAJOR 2\n#define CUTENSOR_MINOR 1\n#define CUTENSOR_PATCH 0\n"
    user.write(
        {root / "include/cutensor.h": f"{header}int mine();", "a.cc": "int mine(){return 5;}"}
    )
    (root / "lib").mkdir()
    user("g++", "-shared", "-fPIC", "a.cc", "-o", root / "lib/libcutensor.so")
    line = "find_package(gpumake REQUIRED COMPONENTS cutensor)"
    versions_project(user, line, "cutensor", "cutensor.h", "mine()")
    assert "version=2.1.0" in user("cmake", "-S.", "-Bbuild", f"-DCUTENSOR_ROOT={root}")
    user("cmake", "--build", "build")
    assert user("build/app") == "5"
    assert str(root / "lib") in dynamic_tags(user.folder / "build/app", "runpath")[0]


@pytest.mark.parametrize("name, message", [("cudart>=99", "found 1"), ("cufoo", "unknown comp")])
def test_cmake_says_what_is_missing(user, name, message):
    text = f"project(app NONE)\nfind_package(gpumake REQUIRED COMPONENTS {name})"
    user.write({"CMakeLists.txt": text})
    assert message in " ".join(user("cmake", "-S.", "-Bbuild", status=1).split())


def test_cmake_warns_of_a_root_that_is_ignored(user):
    user.needs("cudnn")
    text = "project(app NONE)\nfind_package(gpumake REQUIRED COMPONENTS cudnn)"
    user.write({"CMakeLists.txt": text})
    assert "CUDNN_ROOT is ignored" in user("cmake", "-S.", "-Bbuild", "-DCUDNN_ROOT=/nonexistent")


def test_pytorch(user):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    load = """\
import ctypes
from torch.utils.cpp_extension import load
path = load("op", ["kernel.cu"], is_python_module=False)
open("answer", "w").write(str(ctypes.CDLL(path).scaled(7)))
"""
    user.write({**PROJECT, "build.py": load, "app": "#!/bin/sh\ncat answer\n"})
    (user.folder / "app").chmod(0o755)
    env = {"TORCH_CUDA_ARCH_LIST": "9.0", "TORCH_EXTENSIONS_DIR": str(user.folder / "build")}
    check_rebuilds(user, "./app", sys.executable, "build.py", PYTORCH_NVCC="gpumake nvcc", **env)


def test_cupy(user):
    source = os.environ.get("GPUMAKE_TEST_CUPY")
    if not source:
        pytest.skip("GPUMAKE_TEST_CUPY does not name a folder of CuPy's source")
    build = f"""\
import setuptools, subprocess, sys
sys.path.insert(0, {source!r} + "/install")
import cupy_builder
from cupy_builder._compiler import DeviceCompilerUnix
context = cupy_builder.Context({source!r})
cupy_builder.initialize(context)
cupy_builder.install_build._compiler_base_options = []  # else a probe is compiled too
context.features["cuda"]._version = {user.needs("cuda")["code"]}
DeviceCompilerUnix(context).compile("kernel.o", "kernel.cu", setuptools.Extension("op", []))
subprocess.run(["gpumake", "cc", "main.c", "kernel.o", "-o", "app"], check=True)
"""
    user.write({**PROJECT, "build.py": build})
    env = {"NVCC": "gpumake nvcc", "CUPY_NVCC_GENERATE_CODE": "arch=compute_90,code=sm_90"}
    check_rebuilds(user, "./app", sys.executable, "build.py", **env)
