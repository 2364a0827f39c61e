"""The search, the layouts and the components, on small trees."""

import shlex
import subprocess

import pytest
from trees import (
    MULTIARCH,
    SITE,
    TARGET,
    amd_gpus,
    below,
    bitcode,
    cuda,
    defines,
    hip,
    nvcc,
    printing,
    rocm,
)

CUBLAS = {"include/cublas_api.h": defines("CUBLAS_VER", "12.4.5"), "lib/libcublas.so.12": ""}
HPC = "opt/nvidia/hpc_sdk/Linux_x86_64/24.5"


def cudnn(version, header="cudnn_version.h", include="include", lib="lib"):
    unit = 10000 if version.startswith("9") else 1000
    code = f"#define CUDNN_VERSION (CUDNN_MAJOR * {unit} + CUDNN_MINOR * 100 + CUDNN_PATCHLEVEL)\n"
    return {
        f"{include}/cudnn.h": "",
        f"{include}/{header}": defines("CUDNN", version, "PATCHLEVEL") + code,
        f"{lib}/libcudnn.so.{version[0]}": "",
    }


CUDA_LAYOUTS = {
    "installer with no cuda link": (
        below("usr/local/cuda-12.4", cuda("12.4")) | below("usr/local/cuda-9.2", cuda("9.2")),
        "usr/local/cuda-12.4",
        "bin/nvcc",
    ),
    "old installer": (
        below("usr/local/cuda", cuda("12.4", "include", "lib64")),
        "usr/local/cuda",
        "bin/nvcc",
    ),
    "Arch": (below("opt/cuda", cuda("12.4")), "opt/cuda", "bin/nvcc"),
    "Jetson": (
        below(
            "usr/local/cuda",
            cuda("12.4", "targets/aarch64-linux/include", "targets/aarch64-linux/lib"),
        ),
        "usr/local/cuda",
        "bin/nvcc",
    ),
    "Ubuntu": (
        below(
            "usr", cuda("12.4", "include", f"lib/{MULTIARCH}", "lib/nvidia-cuda-toolkit/bin/nvcc")
        )
        | {"usr/bin/nvcc": nvcc("12.4"), "usr/lib/cuda/include/": ""},
        "usr",
        "lib/nvidia-cuda-toolkit/bin/nvcc",
    ),
    "Fedora": (below("usr", cuda("12.4", "include/cuda", "lib64")), "usr", "bin/nvcc"),
    "HPC SDK": (
        below(f"{HPC}/cuda/12.4", cuda("12.4"))
        | below(f"{HPC}/cuda/11.8", cuda("11.8"))
        | {f"{HPC}/math_libs/": ""},
        f"{HPC}/cuda/12.4",
        "bin/nvcc",
    ),
}

ROCM_LAYOUTS = {
    "before 3.9": (
        below(
            "opt/rocm-3.7.0",
            rocm("3.7.0", "3.7.20315", "llvm", "lib", include="hip/include", lib="hip/lib"),
        ),
        "opt/rocm-3.7.0",
        "llvm",
        "lib",
    ),
    "6": (
        below("opt/rocm-6.2.4", rocm("6.2.4", "6.2.41134")) | {"opt/rocm": "-> rocm-6.2.4"},
        "opt/rocm-6.2.4",
        "lib/llvm",
        "amdgcn/bitcode",
    ),
    "bitcode in clang's resources": (
        below(
            "opt/rocm",
            rocm("6.4.1", "6.4.43483", device_libs="lib/llvm/lib/clang/19/lib/amdgcn/bitcode"),
        ),
        "opt/rocm",
        "lib/llvm",
        "lib/llvm/lib/clang/19/lib/amdgcn/bitcode",
    ),
    "TheRock packages": (
        below(
            "opt/rocm/core-7.9", rocm("7.9.0", "7.1.25404", device_libs="lib/llvm/amdgcn/bitcode")
        ),
        "opt/rocm/core-7.9",
        "lib/llvm",
        "lib/llvm/amdgcn/bitcode",
    ),
    "wheels": (
        below(
            f"home/.local/{SITE}/_rocm_sdk_devel",
            rocm("7.9.0", "7.1.25404", device_libs="lib/llvm/amdgcn/bitcode"),
        )
        | {f"home/.local/{SITE}/_rocm_sdk_core/lib/libamdhip64.so.7": ""},
        f"home/.local/{SITE}/_rocm_sdk_devel",
        "lib/llvm",
        "lib/llvm/amdgcn/bitcode",
    ),
    "later Debian": (
        below(
            "usr",
            hip("5.7.31921", lib=f"lib/{MULTIARCH}")
            | bitcode("lib/llvm-17/lib/clang/17/amdgcn/bitcode")
            | {
                "bin/hipcc": "#!/bin/sh\nexec clang++-17\n",
                "bin/clang++": printing("clang version 18"),
                "bin/clang++-17": "-> ../lib/llvm-17/bin/clang++",
                "lib/llvm-17/bin/clang++": printing(""),
            },
        ),
        "usr",
        "lib/llvm-17",
        "lib/llvm-17/lib/clang/17/amdgcn/bitcode",
    ),
}

ROCM_HEADERS = {
    "rccl": (
        "rccl/rccl.h",
        defines("NCCL", "2.20.5") + "#define NCCL_VERSION_CODE 22005",
        "rccl",
        "2.20.5",
        22005,
    ),
    "hipcub": (
        "hipcub/hipcub_version.hpp",
        "#define HIPCUB_VERSION \\\r\n 3 * 100000 + 2 * 100 + 1",
        None,
        "3.2.1",
        300201,
    ),
    "rocthrust": (
        "thrust/rocthrust_version.hpp",
        "#  define ROCTHRUST_VERSION 300101 // x",
        None,
        "3.1.1",
        300101,
    ),
    "hipblas": (
        "hipblas/hipblas-version.h",
        "#define hipblasVersionMajor 2\n#define hipblaseVersionMinor 1\n"
        "#define hipblasVersionPatch 0",
        "hipblas",
        "2.1.0",
        20100,
    ),
    "rocblas": (
        "rocblas/internal/rocblas-version.h",
        defines("ROCBLAS_VERSION", "4.2.4"),
        "rocblas",
        "4.2.4",
        40204,
    ),
    "hipfft": (
        "hipfft/hipfft-version.h",
        "#define hipfftVersionMajor 1\n#define hipfftVersionMinor 0\n#define hipfftVersionPatch 16",
        "hipfft",
        "1.0.16",
        10016,
    ),
    "miopen": ("miopen/version.h", defines("MIOPEN_VERSION", "3.2.0"), "MIOpen", "3.2.0", 30200),
    "roctx": (
        "roctracer/roctx.h",
        "#define ROCTX_VERSION_MAJOR 4\n#define ROCTX_VERSION_MINOR 1",
        "roctx64",
        "4.1",
        40100,
    ),
}


@pytest.mark.parametrize("layout", CUDA_LAYOUTS)
def test_cuda_layouts(machine, layout):
    files, root, compiler = CUDA_LAYOUTS[layout]
    root = machine.install("", files) / root
    report = machine.find()
    assert (report["platform"], report["root"]) == ("cuda", str(root))
    assert report["compiler"] == {"path": str(root / compiler), "version": "12.4.52"}
    assert report["components"]["cudart"]["code"] == report["components"]["cuda"]["code"] == 12040
    assert report["components"]["cudart"]["libraries"][0].endswith("/libcudart.so")


@pytest.mark.parametrize("layout", ROCM_LAYOUTS)
def test_rocm_layouts(machine, layout):
    files, root, llvm, device_libs = ROCM_LAYOUTS[layout]
    root = machine.install("", files) / root
    report = machine.find()
    assert (report["platform"], report["root"]) == ("hip", str(root))
    assert report["compiler"]["path"] == str(root / llvm / "bin/clang++")
    assert report["bitcode"] == str(root / device_libs)
    assert report["components"]["hip"]["found"]


@pytest.mark.parametrize("name", ROCM_HEADERS)
def test_rocm_components(machine, name):
    header, text, library, version, code = ROCM_HEADERS[name]
    files = {f"include/{header}": text, f"lib/lib{library}.so": ""}
    machine.install("opt/rocm", rocm("6.2.4", "6.2.41134") | files)
    component = machine.find(name)["components"][name]
    assert (component["version"], component["code"]) == (version, code)


def test_hip_and_rocm_have_their_own_versions(machine):
    old = {"hipfft/include/hipfft-version.h": "", "hipfft/lib/libhipfft.so": ""}
    files = rocm("4.5.2", "4.4.21432", "llvm", include="hip/include", lib="hip/lib")
    root = machine.install("rocm", files | old)
    report = machine.find(HIP_PATH=root / "hip", ROCM_PATH=root)
    assert (report["root"], report["warnings"]) == (str(root), [])
    assert report["components"]["hip"]["version"] == "4.4.21432"
    assert report["components"]["rocm"]["version"] == "4.5.2"
    assert report["components"]["hipfft"]["include_dirs"] == [str(root / "hipfft/include")]


def test_spacks_rocm_is_joined_from_its_prefixes(machine):
    root = machine.install("spack/hip-6.1.2-abc", hip("6.1.40093") | {".spack/": ""})
    llvm = machine.install("spack/llvm-amdgpu-6.1.2-def", {"bin/clang++": printing("")})
    libs = machine.install("spack/rocm-device-libs-6.1.2-ghi", bitcode("amdgcn/bitcode"))
    blas = {"include/hipblas/hipblas-version.h": "", "lib/libhipblas.so": ""}
    blas = machine.install("spack/hipblas-6.1.2-jkl", blas)
    report = machine.find(CMAKE_PREFIX_PATH=f"{blas}:{libs}:{llvm}:{root}")
    assert (report["root"], report["layout"]) == (str(root), "Spack")
    assert report["compiler"]["path"] == str(llvm / "bin/clang++")
    assert report["bitcode"] == str(libs / "amdgcn/bitcode")
    assert report["components"]["hipblas"]["libraries"] == [str(blas / "lib/libhipblas.so")]


def test_condas_rocm(machine):
    files = hip("6.3.42134") | bitcode("lib/amdgcn/bitcode") | {"bin/clang++": printing("")}
    root = machine.install("env", files | {"conda-meta/": ""})
    report = machine.find(CONDA_PREFIX=root)
    assert (report["layout"], report["bitcode"]) == ("conda", str(root / "lib/amdgcn/bitcode"))


def test_hpc_sdk_has_its_libraries_beside_the_toolkit(machine):
    nccl = {"include/nccl.h": defines("NCCL", "2.8.4"), "lib/libnccl.so": ""}
    base = machine.install(
        HPC, below("cuda/12.4", cuda("12.4")) | {"compilers/bin/nvcc": printing("")}
    )
    machine.install(f"{HPC}/math_libs/12.4/{TARGET}", CUBLAS)
    machine.install(f"{HPC}/comm_libs/12.4/nccl", nccl)
    for choice in [], ["--root", base]:
        report = machine.find("cublas>=12.4", "nccl", *choice, PATH=base / "compilers/bin")
        assert "math_libs" in report["components"]["cublas"]["libraries"][0]
        assert report["components"]["nccl"]["code"] == 2804


def test_ubuntus_empty_root_leads_to_usr(machine):
    machine.install("", CUDA_LAYOUTS["Ubuntu"][0])
    assert machine.find(CUDA_HOME=machine.root / "usr/lib/cuda")["root"] == str(
        machine.root / "usr"
    )


def test_cuda_13_wheels_give_flags_that_link(machine):
    files = cuda("13.0", "include", "unused") | {"lib/libcudart.so.13": ""}
    files["include/cccl/thrust/version.h"] = "#define THRUST_VERSION 300001"
    root = machine.install(f"my env,1/{SITE}/nvidia/cu13", files)
    flags = machine("find", "thrust", "--cflags", "--libs", VIRTUAL_ENV=machine.root / "my env,1")
    assert shlex.split(flags.stdout) == [
        *[f"-I{root}/include/cccl", f"-I{root}/include", f"-L{root}/lib"],
        *["-Xlinker", "-rpath", "-Xlinker", f"{root}/lib", "-l:libcudart.so.13"],
    ]


def test_cuda_12_wheels_have_no_compiler(machine):
    files = below("cuda_runtime", cuda("12.4", "include", "lib", None)) | below("cublas", CUBLAS)
    root = machine.install(f"venv/{SITE}/nvidia", files | {"cuda_nvcc/bin/ptxas": ""})
    venv = machine.root / "venv"
    report = machine.find(VIRTUAL_ENV=venv)
    assert (report["root"], report["compiler"]) == (str(root), None)
    assert report["components"]["cublas"]["version"] == "12.4.5"
    said = machine("find", VIRTUAL_ENV=venv).stderr
    assert "no compiler" in said and "cuda-nvcc cuda-version=12.4" in said
    machine.install("usr/local/cuda", cuda("12.6"))
    assert f"{root} comes first but has no compiler" in machine.find(VIRTUAL_ENV=venv)["reason"]


def test_the_order_of_the_search(machine):
    steps = ["GPUMAKE_ROOT", "CUDACXX", "CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH", "PATH"]
    steps.append("CONDA_PREFIX")
    roots = {name: machine.install(name, cuda("12.4")) for name in steps}
    standard = machine.install("usr/local/cuda", cuda("12.4"))
    env = roots | {"CUDACXX": roots["CUDACXX"] / "bin/nvcc", "PATH": roots["PATH"] / "bin"}
    assert machine.find("--root", standard, **env)["root"] == str(standard)
    listed = [entry["root"] for entry in machine.find("--all", **env)]
    assert listed == [*map(str, list(roots.values())[1:]), str(standard)]
    for name in steps:
        assert machine.find(**env)["root"] == str(roots[name])
        del env[name]
    assert machine.find()["root"] == str(standard)


@pytest.mark.parametrize("first", ["link", "ccache"])
def test_path_and_cuda_home_give_one_toolkit(machine, first):
    old, new = (machine.install(f"cuda-{v}", cuda(v)) for v in ("11.8", "12.4"))
    target = old / "bin/nvcc" if first == "link" else "ccache"
    front = machine.install("front/bin", {"ccache": nvcc("1.0"), "nvcc": f"-> {target}"})
    path = f"{front}:{old}/bin"
    assert machine.find(PATH=path)["compiler"]["path"] == str(old / "bin/nvcc")
    report = machine.find(PATH=path, CUDA_HOME=new)
    assert (report["root"], report["reason"]) == (str(new), "named by CUDA_HOME")
    assert report["compiler"]["version"] == "12.4.52"
    assert str(old) in machine("find", PATH=path, CUDA_HOME=new).stderr
    assert machine("find", PATH=path, CUDA_HOME=old).stderr == ""


def test_wrong_roots(machine):
    machine.install("usr/local/cuda", cuda("12.4"))
    assert "/nowhere does not exist" in machine("find", "--root", "/nowhere", status=1).stderr
    assert "is not a" in machine("find", status=1, GPUMAKE_ROOT=machine.root).stderr
    assert "CUDA_HOME is ignored" in machine("find", CUDA_HOME="/nowhere").stderr


def test_with_nothing_installed(machine):
    report = machine.find()
    assert (report["root"], report["components"], report["gpus"]) == (None, {}, [])
    assert "no CUDA install" in machine("find", "cuda", status=1).stderr


def test_with_both_installed_the_gpu_decides(machine):
    machine.install("usr/local/cuda", cuda("12.4"))
    root = machine.install("opt/rocm", rocm("6.2.4", "6.2.41134"))
    assert machine.find()["platform"] == "cuda"
    assert machine.find(ROCM_PATH=root)["platform"] == machine.find("hip")["platform"] == "hip"
    machine.install("", amd_gpus(90010))
    assert "an AMD GPU is present" in machine.find()["reason"]
    assert machine.find(GPUMAKE_PLATFORM="cuda")["platform"] == "cuda"


@pytest.mark.parametrize(
    ("version", "header", "code"),
    [
        ("7.6.5", "cudnn.h", 7605),
        ("8.9.7", "cudnn_version.h", 8907),
        ("9.1.0", "cudnn_version_v9.h", 90100),
    ],
)
def test_cudnn_in_the_system_folders(machine, version, header, code):
    machine.install("usr/local/cuda", cuda("12.4"))
    machine.install("usr", cudnn(version, header, f"include/{MULTIARCH}", f"lib/{MULTIARCH}"))
    component = machine.find("cudnn")["components"]["cudnn"]
    assert (component["version"], component["code"]) == (version, code)


def test_add_ons_must_suit_the_toolkit(machine):
    machine.install("usr/local/cuda", cuda("12.4") | below(TARGET, CUBLAS))
    site = machine.install(f"venv/{SITE}", below("nvidia/cudnn", cudnn("9.1.0")))
    label = machine.install(f"venv/{SITE}/nvidia_cudnn_cu13-9.1.0.dist-info", {"RECORD": ""})
    venv = machine.root / "venv"
    assert "another major version" in machine("find", "cudnn", status=1, VIRTUAL_ENV=venv).stderr
    label.rename(site / "nvidia_cudnn_cu12-9.1.0.dist-info")
    assert (
        machine.find("cudnn==9", VIRTUAL_ENV=venv)["components"]["cudnn"]["source"]
        == "in VIRTUAL_ENV"
    )
    own = machine.install("own", cudnn("8.9.7"))
    assert machine.find("cudnn==8", VIRTUAL_ENV=venv, CUDNN_HOME=own)["warnings"] == []


def test_requirements(machine):
    root = machine.install("usr/local/cuda", cuda("12.4") | below(TARGET, cudnn("8.10.2")))
    machine(
        "find", "cudnn>=8.9", "cuDNN >= 8, <9", "cudnn==8", "cudnn!=8.9", "cuda>12", "cuda<=12.4"
    )
    for unmet in "cudnn>=9", "cudnn>8.10.2", "cudnn==8.1", "cudnn>=7,<8":
        said = machine("find", unmet, "--libs", status=1)
        assert said.stdout == "" and f"found 8.10.2 in {root}" in said.stderr
    assert f"looked in {root}, " in machine("find", "nccl", status=1).stderr
    assert not machine.find("nccl", status=1)["components"]["nccl"]["found"]
    assert "it is for hip" in machine("find", "cuda", "hipfft", status=1).stderr
    for malformed in "cudnn>=", "cudnn>=x", "cudnn 8", "cudnn>=8,", "cudnn=>8", "cudn", ">=8":
        machine("find", malformed, status=2)


def test_a_header_with_no_version(machine):
    machine.install("usr/local/cuda", cuda("12.4"))
    checkout = machine.install("jitify", {"jitify.hpp": "// \xe9"})
    assert "found, version unknown" in machine("find", "jitify", JITIFY_ROOT=checkout).stdout
    assert "unknown version" in machine("find", "jitify>=1", status=1, JITIFY_ROOT=checkout).stderr
    git = ["git", "-C", checkout, "-c", "user.name=t", "-c", "user.email=t@localhost"]
    for command in ["init", "-q"], ["commit", "-qm", "x", "--allow-empty"], ["tag", "v0.9"]:
        subprocess.run([*git, *command], check=True)
    component = machine.find("jitify", JITIFY_ROOT=checkout)["components"]["jitify"]
    assert (component["version"], component["code"], component["revision"]) == (None, None, "v0.9")


def test_a_stub_is_linked_but_never_on_the_run_path(machine):
    root = machine.install("usr/local/cuda", cuda("12.4"))
    flags = shlex.split(machine("find", "cuda", "--libs").stdout)
    assert f"-L{root}/{TARGET}/lib/stubs" in flags and "-lcuda" in flags
    assert [f for f in flags if "rpath" in f] == [f"-Wl,-rpath,{root}/{TARGET}/lib"]


def test_amd_gpus_come_in_the_order_of_their_nodes(machine):
    machine.install("", amd_gpus(*[90010] * 9, 110000, 90402))
    assert [g["arch"] for g in machine.find()["gpus"]] == ["gfx90a"] * 9 + ["gfx1100", "gfx942"]


def test_nvidia_gpus(machine):
    machine.driver(sm=120, cuda=12080)
    banner = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release\nGCC 12.2"
    machine.install("proc/driver/nvidia", {"version": banner})
    report = machine.find()
    assert report["gpus"] == [{"name": "Card One", "arch": "sm_120", "platform": "cuda"}]
    assert report["driver"] == {"version": "570.86.15", "cuda": "12.8", "problem": None}
    machine.driver(name="libnvidia-ml.so.1")
    assert [gpu["name"] for gpu in machine.find()["gpus"]] == ["Managed"] * 2
    assert [gpu["name"] for gpu in machine.find(CUDA_VISIBLE_DEVICES=0)["gpus"]] == ["Card One"]


def test_a_driver_library_on_the_library_path_needs_no_device(machine):
    machine.driver(folder="remote")
    assert machine.find()["gpus"] == []
    assert len(machine.find(LD_LIBRARY_PATH=machine.root / "remote")["gpus"]) == 1


def test_the_drivers_answer_is_kept_until_a_restart(machine):
    def arch():
        return machine.find()["gpus"][0]["arch"]

    machine.install("proc/sys/kernel/random", {"boot_id": "1"})
    machine.driver(sm=80)
    assert arch() == "sm_80"
    machine.driver(sm=90)
    assert arch() == "sm_80"
    machine.install("proc/sys/kernel/random", {"boot_id": "2"})
    assert arch() == "sm_90"


def test_wsl_has_only_the_versioned_driver(machine):
    machine.driver(sm=89, folder="usr/lib/wsl/lib")
    machine.install("dev", {"dxg": ""})
    files = {name: text for name, text in cuda("12.4").items() if "stubs" not in name}
    machine.install("usr/local/cuda", files)
    assert machine.find()["gpus"][0]["arch"] == "sm_89"
    assert "-l:libcuda.so.1" in machine("find", "cuda", "--libs").stdout


@pytest.mark.parametrize(
    ("init", "answer"),
    [
        ("pause()", "did not answer within 1 s"),
        ("raise(SIGKILL)", "crashed"),
        ("803", "different versions"),
    ],
)
def test_a_broken_driver_gives_a_plain_answer(machine, init, answer):
    machine.driver(init=init)
    report = machine.find(GPUMAKE_DRIVER_TIMEOUT=1 if init == "pause()" else 60)
    assert report["gpus"] == [] and answer in report["driver"]["problem"]
