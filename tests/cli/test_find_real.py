"""`find` against compiled probes, on the installs that this machine has.

GPUMAKE_TEST_ROOTS may list more of them, separated by colons.
"""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

# The header that users include, the version that it gives, and a function in the library.
PROBES = {
    "cuda": ("cuda.h", "CUDA_VERSION", None),
    "cudart": ("cuda_runtime_api.h", "CUDART_VERSION", "cudaMalloc"),
    "nvrtc": ("nvrtc.h", "(nvrtcVersion(&a, &b), a * 1000 + b * 10)", "nvrtcVersion"),
    "cublas": ("cublas_v2.h", "CUBLAS_VERSION", "cublasCreate_v2"),
    "cufft": ("cufft.h", "CUFFT_VERSION", "cufftCreate"),
    "cufftw": ("cufftw.h", "CUFFT_VERSION", "fftw_cleanup"),
    "curand": ("curand.h", "CURAND_VERSION", "curandGetVersion"),
    "cusolver": ("cusolverDn.h", "CUSOLVER_VERSION", "cusolverDnCreate"),
    "cusparse": ("cusparse.h", "CUSPARSE_VERSION", "cusparseCreate"),
    "cudnn": ("cudnn.h", "CUDNN_VERSION", "cudnnGetVersion"),
    "nccl": ("nccl.h", "NCCL_VERSION_CODE", "ncclGetVersion"),
    "cutensor": ("cutensor.h", "CUTENSOR_VERSION", "cutensorGetVersion"),
    "cusparselt": ("cusparseLt.h", "CUSPARSELT_VERSION", "cusparseLtInit"),
    "nvtx": ("nvtx3/nvToolsExt.h", "NVTX_VERSION", "nvtxMarkA"),
    "thrust": ("thrust/version.h", "THRUST_VERSION", None),
    "cub": ("cub/version.cuh", "CUB_VERSION", None),
    "cccl": ("cuda/std/version", "CCCL_VERSION", None),
    "hip": ("hip/hip_runtime_api.h", "HIP_VERSION", "hipInit"),
    "rocprim": ("rocprim/rocprim_version.hpp", "ROCPRIM_VERSION", None),
    "hiprand": ("hiprand/hiprand_version.h", "HIPRAND_VERSION", None),
    "hipsparse": (
        "hipsparse/hipsparse.h",
        "hipsparseVersionMajor * 10000 + hipsparseVersionMinor * 100 + hipsparseVersionPatch",
        "hipsparseCreate",
    ),
}


def run_probe(gpumake, name, choice):
    header, version, function = PROBES[name]
    source = gpumake.folder / f"{name}.cpp"
    source.write_text(
        f"#include <{header}>\n#include <stdio.h>\n"
        f"void *volatile used = (void *){function or 0};\n"
        f'int main() {{ int a, b; printf("%ld", (long)({version})); }}\n'
    )
    flags = shlex.split(gpumake("find", name, *choice, "--cflags", "--libs").stdout)
    program = gpumake.folder / name
    plain = {"PATH": os.environ["PATH"]}
    subprocess.run(["g++", "-std=c++17", source, *flags, "-o", program], check=True, env=plain)
    return int(subprocess.check_output([program], env={}))


def check_install(gpumake, *choice):
    report = json.loads(gpumake("find", "--json", *choice).stdout)
    found = {name: c for name, c in report["components"].items() if c["found"] and name in PROBES}
    assert {"cudart", "hip"} & set(found)
    assert {n: c["code"] for n, c in found.items()} == {
        name: run_probe(gpumake, name, choice) for name in found
    }
    if report["compiler"]:
        printed = subprocess.check_output([report["compiler"]["path"], "--version"], text=True)
        assert report["compiler"]["version"] in printed
    return report


def test_the_toolkit_on_path(gpumake, program):
    program("nvcc")
    check_install(gpumake, "--platform", "cuda")


def test_conda_has_headers_only_under_targets(gpumake, prefix):
    report = check_install(gpumake, "--root", prefix("cuda12"))
    assert report["layout"] == "conda"
    assert report["components"]["cuda"]["code"] == 12090


def test_debians_hip(gpumake, program):
    program("hipcc")
    check_install(gpumake, "--platform", "hip")


@pytest.mark.parametrize("root", os.environ.get("GPUMAKE_TEST_ROOTS", "").split(":"))
def test_further_installs(gpumake, root):
    if not root:
        pytest.skip("GPUMAKE_TEST_ROOTS names no further installs")
    check_install(gpumake, "--root", root)


@pytest.mark.parametrize("script", ['exec "{}/bin/nvcc" "$@"', 'top="{}"\n"$top/bin/nvcc" "$@"'])
def test_a_real_wrapper_script_is_seen_through(machine, prefix, script):
    real = prefix("cuda12").resolve()
    folder = machine.install("wrappers", {"nvcc": f"#!/bin/sh\n{script.format(real)}\n"})
    report = machine.find(PATH=f"{folder}:/usr/bin")
    assert Path(report["compiler"]["path"]) == real / "bin/nvcc"
    assert Path(report["root"]) == real


def test_the_real_stub_driver_is_named(machine, prefix):
    stub = next(prefix("cuda12").glob("targets/*/lib/stubs/libcuda.so"))
    stubs = machine.install("stubs", {"libcuda.so.1": f"-> {stub}"})
    machine.install("dev", {"nvidiactl": ""})
    report = machine.find(LD_LIBRARY_PATH=stubs)
    assert report["gpus"] == []
    assert f"{stubs}/libcuda.so.1 is a stub" in report["driver"]["problem"]
