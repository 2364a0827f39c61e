import json

import pytest
from trees import (
    CPU,
    MULTIARCH,
    SITE,
    TARGET,
    amd_gpus,
    below,
    cuda,
    defines,
    gcc,
    rocm,
)

NUMA = {f"usr/lib/{MULTIARCH}/libnuma.so.1": ""}


@pytest.mark.slow
@pytest.mark.parametrize(("platform", "compiler"), [("cuda", "nvcc"), ("hip", "hipcc")])
def test_a_real_install_builds_the_kernel(gpumake, program, platform, compiler):
    program(compiler)
    report = json.loads(gpumake("doctor", "--json", "--platform", platform).stdout)
    assert report["test_kernel"]["built"] is True
    assert [p for p in report["problems"] if p["severity"] == "error"] == []


def test_a_kernel_that_does_not_build(machine):
    broken = '#!/bin/sh\necho "note\nk.cu: error: no good" >&2\nexit 3\n'
    machine.install("usr/local/cuda", cuda("12.4") | {"bin/nvcc": broken})
    said = machine("doctor", status=1).stdout
    assert "error: the test kernel did not build: k.cu: error: no good" in said
    assert " cc --cuda-path " in said.split("fix:")[1]


def test_sound_trees_have_no_problems(machine):
    machine.install("usr/local/cuda", cuda("12.4"))
    machine.install("", below("opt/rocm-6.2.4", rocm("6.2.4", "6.2.41134")) | NUMA)
    assert machine.problems() == machine.problems("--platform", "hip") == {}
    assert "No problems found." in machine("doctor").stdout


def test_nothing_installed(machine):
    assert "pip install" in machine.problems()["no-toolchain"]
    machine.install("sys/bus/pci/devices/0", {"vendor": "0x1002\n", "class": "0x030000\n"})
    problems = machine.problems()
    assert "apt install hipcc" in problems["no-toolchain"] and "no driver" in problems["driver"]


def test_a_host_compiler_that_is_too_new(machine):
    machine.install("usr/local/cuda", cuda("12.1"))
    folder = machine.install("usr/bin", {"g++": gcc(13)})
    assert machine.problems()["host-compiler"].endswith("gcc up to 12 => sudo apt install g++-12")
    assert "apt install g++-12" in machine("cc", "-c", "k.cu", status=1).stderr
    machine.install("usr/bin", {f"g++-{major}": gcc(major) for major in (9, 11, 14)})
    problem = machine.problems()["host-compiler"]
    assert problem.startswith("warning") and f"export NVCC_CCBIN={folder}/g++-11" in problem
    assert f"-ccbin={folder}/g++-11" in machine("cc", "-c", "k.cu", "-###").stderr
    assert "unset CUDAHOSTCXX" in machine.problems(CUDAHOSTCXX="g++-14")["host-compiler"]


def test_a_variable_that_names_no_host_compiler(machine):
    machine.install("usr/local/cuda", cuda("12.4"))
    assert machine.problems(NVCC_CCBIN="g++-99")["host-compiler"].endswith("=> unset NVCC_CCBIN")


def test_the_toolkits_own_limit_counts(machine):
    header = {f"{TARGET}/include/crt/host_config.h": "#if __GNUC__ > 11\n"}
    machine.install("usr/local/cuda", cuda("12.4") | header)
    assert "g++-11" in machine.problems()["host-compiler"]
    machine.install("etc", {"redhat-release": ""})
    assert "dnf install gcc-toolset-11" in machine.problems()["host-compiler"]


@pytest.mark.parametrize(("supported", "severity"), [(11080, "error"), (12020, "warning")])
def test_an_old_driver(machine, supported, severity):
    machine.install("usr/local/cuda", cuda("12.4"))
    machine.driver(cuda=supported)
    problem = machine.problems()["driver-too-old"]
    assert problem.startswith(severity) and problem.endswith("nvidia-driver-550")


def test_the_kernel_modules_version_is_not_judged_on_a_jetson(machine):
    machine.install("usr/local/cuda", cuda("11.4"))
    machine.driver(init="100", cuda="0; return 1")
    machine.install("sys/module/nvidia", {"version": "35.3.1\n"})
    assert "35.3.1" in machine.problems()["driver-too-old"]
    machine.install("etc", {"nv_tegra_release": ""})
    assert "driver-too-old" not in machine.problems()


@pytest.mark.parametrize(
    ("version", "sm", "advice"),
    [("12.4", 120, "CUDA 12.8 or newer"), ("13.0", 70, "CUDA 12.9 or older")],
)
def test_a_card_that_the_toolkit_cannot_build_for(machine, version, sm, advice):
    machine.install("usr/local/cuda", cuda(version))
    machine.driver(sm=sm)
    problem = machine.problems()["unsupported-gpu"]
    assert advice in problem and f"cuda-toolkit-{advice[5:9].replace('.', '-')}" in problem
    assert advice in machine("cc", "--offload-arch=native", "-c", "k.cu", status=1).stderr


def test_stubs_on_the_library_path(machine):
    stubs = machine.install("usr/local/cuda", cuda("12.4")) / TARGET / "lib/stubs"
    problem = machine.problems(LD_LIBRARY_PATH=f"/a b:{stubs}/:/c")["stubs"]
    assert str(stubs) in problem and problem.endswith("export LD_LIBRARY_PATH='/a b:/c'")


def test_a_header_and_a_library_of_different_versions(machine):
    files = {"include/nccl.h": defines("NCCL", "2.20.5"), "lib/libnccl.so.2.18.1": ""}
    machine.install("usr/local/cuda", cuda("12.4") | below(TARGET, files))
    problem = machine.problems()["header-library-mismatch"]
    assert "2.20.5" in problem and "is version 2.18.1" in problem


def test_the_nvvm_wheel_is_newer_than_nvccs(machine):
    labels = {"nvidia_nvvm-13.2.51.dist-info/": "", "nvidia_cuda_nvcc-13.0.88.dist-info/": ""}
    machine.install(f"venv/{SITE}", below("nvidia/cu13", cuda("13.0", "include", "lib")) | labels)
    problem = machine.problems(VIRTUAL_ENV=machine.root / "venv")["wheel-mismatch"]
    assert "nvidia-nvvm 13.2.51" in problem and "nvidia-cuda-nvcc 13.0.88" in problem
    assert problem.endswith("pip install 'nvidia-nvvm==13.0.*'")


def test_versions_that_are_too_old(machine):
    machine.install("usr/local/cuda", cuda("10.1"))
    machine.install("opt/rocm", rocm("3.3.0", "3.3.20126"))
    assert "older than 10.2" in machine.problems()["too-old"]
    assert "older than 3.5" in machine.problems("--platform", "hip")["too-old"]


def test_variables_that_disagree(machine):
    one, two = (machine.install(name, cuda("12.4")) for name in ("one", "two"))
    assert f"--root {one}" in machine.problems(CUDA_HOME=one, CUDA_PATH=two)["variables"]
    assert machine.problems(CUDA_HOME="/no", CUDA_PATH=two)["variables"].endswith("unset CUDA_HOME")


def test_rocm_parts_from_different_releases(machine):
    old = machine.install("opt/rocm-5.7.1", rocm("5.7.1", "5.7.31921"))
    machine.install("opt/rocm-6.2.4", rocm("6.2.4", "6.2.41134"))
    problem = machine.problems(HIP_CLANG_PATH=old / "lib/llvm/bin")["mixed-releases"]
    assert "from ROCm 5.7.1" in problem and "from ROCm 6.2.4" in problem
    spack = machine.install("spack/hsa-rocr-dev-6.1.0-abc", {"lib/": ""})
    assert "from ROCm 6.1.0" in machine.problems(HSA_PATH=spack)["mixed-releases"]


def test_what_rocm_lacks(machine):
    files = rocm("6.2.4", "6.2.41134", device_libs="elsewhere")
    machine.install("opt/rocm", files | {"bin/hipcc": "#!/nowhere/perl -w\n"})
    gcc_folders = {f"lib/gcc/{CPU}-linux-gnu/{major}/crtbegin.o": "" for major in (9, 12, 13)}
    machine.install("usr", gcc_folders | {"include/c++/12/cmath": ""})
    problems = machine.problems()
    assert problems["no-bitcode"].endswith("install rocm-device-libs")
    assert problems["no-libnuma"].endswith("install libnuma-dev")
    assert problems["no-cxx-headers"].endswith("install libstdc++-13-dev")
    assert "/nowhere/perl" in problems["no-interpreter"]


def test_an_amd_card_that_is_too_new(machine):
    machine.install("", below("opt/rocm", rocm("5.4.0", "5.4.22801")) | amd_gpus(90402))
    assert "gfx942 needs a newer ROCm" in machine.problems()["unsupported-gpu"]
