"""Projects with kernels and Cython modules, built for both vendors. No GPU is needed."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from project_folder import ProjectFolder

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
pytestmark = pytest.mark.slow


@pytest.fixture(params=["sm_90", "gfx90a"])
def arch(request, program):
    program("nvcc" if request.param == "sm_90" else "hipcc")
    return request.param


def example(gpumake, name):
    ignore = shutil.ignore_patterns("build*")
    shutil.copytree(EXAMPLES / name, gpumake.folder, ignore=ignore, dirs_exist_ok=True)


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def installed(gpumake, tmp_path_factory, *options):
    """Installs, removes the build, and moves the prefix."""
    place = tmp_path_factory.mktemp("place")
    gpumake("install", "--prefix", place / "first", *options)
    gpumake("clean", *options)
    for path in (place / "first").rglob("*"):
        if path.is_file():
            assert gpumake.folder.name.encode() not in path.read_bytes(), path
            assert str(place).encode() not in path.read_bytes(), path
    return (place / "first").rename(place / "moved")


def test_saxpy_example(gpumake, arch):
    example(gpumake, "saxpy")
    gpumake("build", "--arch", arch)
    assert arch.encode() in (gpumake.folder / "build/bin/saxpy").read_bytes()


def test_wave_example(gpumake, arch, tmp_path_factory):
    example(gpumake, "wave")
    assert re.search("^PASS  version", gpumake("test", "--arch", arch).stdout)
    prefix = installed(gpumake, tmp_path_factory)
    has_fft = "#define WAVE_HAVE_CUFFT" in (prefix / "include/wave/config.h").read_text()
    library = "cufft" if arch == "sm_90" else "hipfft"
    assert has_fft == (gpumake("find", library, status=None).returncode == 0)
    symbols = set(output("nm", "-Dj", "--defined-only", prefix / "lib/libwave.so.1").split())
    assert symbols - {"wave_peak"} == {"wave_version", "wave_gpu_count", "wave_sine"}
    assert ("wave_peak" in symbols) == has_fft
    source = (gpumake.folder / "consumer/main.c").read_text()
    for answer in ProjectFolder(gpumake).consume(
        prefix, "wave::wave", "wave", source, version="1.1"
    ):
        assert answer.startswith("wave 1.2.0\n")


def test_norms_example(gpumake, arch, tmp_path_factory):
    example(gpumake, "norms")
    gpumake("build", "--arch", arch, "--python", sys.executable)
    (site,) = installed(gpumake, tmp_path_factory).glob("lib/python*/site-packages")
    name = "cuda" if arch == "sm_90" else "hip"
    code = json.loads(gpumake("find", name, "--json").stdout)["components"][name]["code"]
    script = "import norms as n; print(n.cuda_version, n.hip_version, n.norm.__doc__[:5])"
    versions = f"{code} 0" if name == "cuda" else f"0 {code}"
    assert output(sys.executable, "-c", script, cwd=site) == versions + " norm(\n"


def test_stub_needs_no_toolkit(gpumake):
    example(gpumake, "norms")
    gpumake.env["GPUMAKE_SYSTEM_ROOT"] = str(gpumake.folder)
    tools = gpumake.cache.parent / "tools"
    tools.mkdir()
    for name in ("g++", "as", "ld", "ninja"):
        (tools / name).symlink_to(shutil.which(name))
    gpumake.env = {k: v for k, v in gpumake.env.items() if not re.search("CUDA|ROCM|HIP", k)}
    gpumake.env["PATH"] = str(tools)
    gpumake("build", "--python", sys.executable, status=1)
    gpumake("build", "--python", sys.executable, "--stub")
    script = "import norms; print(norms.cuda_version, norms.hip_version)"
    assert output(sys.executable, "-c", script, cwd=gpumake.folder / "build/python") == "0 0\n"


def test_cython_module_in_a_package(gpumake, arch):
    project = ProjectFolder(gpumake)
    manifest = """\
project: p
targets:
  seven: {type: shared, sources: [seven.c]}
  pkg.fast:
    type: python
    sources: [pkg/fast.pyx]
    include: [pxd]
    link: [seven]
    cython: {directives: {linetrace: true, profile: true}, annotate: true}
"""
    source = """\
# distutils: language = c++
include "more.pxi"
cdef extern from "cuda_runtime_api.h":
    int cudaErrorInvalidValue
cdef extern from *:
    '''extern "C" int seven();'''
    int seven()
    int CYTHON_TRACE
facts = MORE, seven(), cudaErrorInvalidValue, CYTHON_TRACE, CUDART_VERSION == CUDA_VERSION
"""
    seven = "#include <p/export.h>\nP_API int seven(void) { return 7; }"
    project.write({"gpumake.yaml": manifest, "pkg/fast.pyx": source, "seven.c": seven})
    project.write({"pkg/__init__.py": "", "pxd/more.pxi": "MORE = 1"})
    project.build("--arch", arch, "--python", sys.executable)
    script = "import pkg.fast; print(pkg.fast.facts)"
    site = gpumake.folder / "build/python"
    assert output(sys.executable, "-c", script, cwd=site) == "(1, 7, 1, 1, True)\n"
    assert list(gpumake.folder.glob("build/**/*.html")) and project.build() == set()
    project.write({"pxd/more.pxi": "MORE = 2"})
    assert project.build() == {"pkg/fast.pyx"}


def test_a_module_has_its_targets_name(gpumake):
    manifest = "project: p\ntargets: {pkg._core: {type: python, sources: [src/bindings.pyx]}}"
    ProjectFolder(gpumake).write({"gpumake.yaml": manifest, "src/bindings.pyx": "def f(): pass"})
    gpumake("build", "--stub", "--python", sys.executable)
    script = "import pkg._core; print(pkg._core.f.__module__)"
    assert (
        output(sys.executable, "-c", script, cwd=gpumake.folder / "build/python") == "pkg._core\n"
    )


SEPARATE = {
    "app/gpumake.yaml": """\
project: twice
targets:
  twice:
    type: static
    rdc: true
    link: [cudart]
    sources: ["src/*.cu"]
    include: [../common]
    headers: ["../common/*.h"]
    cuda: {defines: [VENDOR=1]}
    hip: {defines: [VENDOR=2], sources: [amd.hip]}
  app: {type: executable, rdc: true, sources: [main.c, more.cu], link: [twice]}
""",
    "common/twice.h": "#include <cuda_runtime_api.h>\nint launch(cudaStream_t);\n",
    "app/src/factor.def": "2",
    "app/src/a.cu": '__device__ int twice(int x) { return x *\n#include "factor.def"\n; }\n',
    "app/src/b.cu": """\
extern "C" {
#include "../../common/twice.h"
}
__device__ int twice(int);
__global__ void kernel(int *p) { *p = twice(*p); }
const char *place = __FILE__;
int launch(cudaStream_t s) { if (s) kernel<<<1, 1, 0, s>>>(0); return VENDOR; }
""",
    "app/amd.hip": "#include <hip/hip_runtime.h>\n__global__ void only_amd() {}\n",
    "app/more.cu": "__device__ int twice(int);\n__global__ void more(int *p) { *p = twice(1); }\n",
    "app/main.c": "#include <stdio.h>\n#include <twice.h>\n"
    'int main(void) { printf("%d", launch(0)); }\n',
}


def test_separate_device_code_in_a_static_library(gpumake, arch, tmp_path_factory):
    project = ProjectFolder(gpumake)
    project.write(SEPARATE)
    sources = project.files()
    options = ["-C", "app", "-B", tmp_path_factory.mktemp("elsewhere")]
    gpumake("build", *options, "--arch", arch)
    assert project.build(*options) == set()
    project.write({"common/twice.h": SEPARATE["common/twice.h"] + "// more\n"})
    assert project.build(*options) == {"src/b.cu", "main.c"}
    prefix = installed(gpumake, tmp_path_factory, *options)
    answer = "1" if arch == "sm_90" else "2"
    assert output(prefix / "bin/app") == answer and project.files() == sources
    assert project.consume(prefix, "twice::twice", "twice", SEPARATE["app/main.c"]) == [answer] * 2


def test_amd_messages_name_the_originals(gpumake, program):
    program("hipcc")
    manifest = "project: p\ntargets: {k: {type: static, sources: [src/k.cu]}}"
    files = {"src/k.cu": '#include "k.cuh"\n__global__ void k() { __brkpt(); }', "src/k.cuh": "\n?"}
    ProjectFolder(gpumake).write({"gpumake.yaml": manifest, **files})
    assert "--arch gfx90a" in gpumake("build", "--platform", "hip", status=1).stderr
    messages = gpumake("build", "--arch", "gfx90a", status=1).stderr
    assert "\n../src/k.cu:2: warning: '__brkpt'" in messages
    assert "\n../src/k.cuh:2:1: error" in messages
    (gpumake.folder / "src/k.cuh").unlink()
    assert "'k.cuh' file not found" in gpumake("build", status=1).stderr


def test_amd_builds_follow_data_files_and_older_sources(gpumake, program):
    program("hipcc")
    project = ProjectFolder(gpumake)
    manifest = "project: p\ntargets: {app: {type: executable, sources: [src/k.cu]}}"
    source = 'int main() { return cudaSuccess +\n#include "../data/n.txt"\n; }'
    project.write({"gpumake.yaml": manifest, "src/k.cu": source})
    changes = [("data/n.txt", "3", 3), ("data/n.txt", "4", 4), ("src/k.cu", "int main() {}", 0)]
    for name, text, value in changes:
        project.put_back(name, text)
        assert project.build("--arch", "gfx90a") == {"src/k.cu"}
        assert subprocess.call(gpumake.folder / "build/bin/app") == value
        assert project.build() == set()


def test_new_project_follows_the_vendor_and_the_toolkit(gpumake, program, prefix):
    program("nvcc")
    program("hipcc")
    project = ProjectFolder(gpumake)
    gpumake("init")
    assert "0 failed" in gpumake("test", "--arch", "sm_90").stdout
    assert project.build() == set()
    assert project.build(env={"NVCC_APPEND_FLAGS": "-DX"}) == {"src/main.cu"}
    assert "cuda 12" in gpumake("build", env={"CUDA_HOME": str(prefix("cuda12"))}).stderr
    assert project.build("--root", prefix("cuda12")) == set()
    assert project.build("--arch", "gfx90a") == {"src/main.cu"}
    assert "0 failed" in gpumake("test").stdout
