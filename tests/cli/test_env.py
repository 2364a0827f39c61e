import subprocess

import pytest
import yaml
from trees import amd_gpus, cuda, rocm

AWKWARD = 'it\'s a "root" $HOME `id` (x) #*[a]\\y'


def evaluate(shell, script, env=None):
    """The environment after the shell has read the script."""
    options = {"env": env or {"PATH": "/usr/bin:/bin"}, "text": True}
    printed = subprocess.check_output([shell, "-c", script + "\nenv -0"], **options)
    return dict(entry.split("=", 1) for entry in printed.split("\0") if entry)


@pytest.mark.parametrize("shell", ["sh", "fish"])
def test_shells_read_any_path_back(machine, program, shell):
    root = machine.install(AWKWARD, cuda("12.8"))
    script = machine("env", "--format", shell, "--arch", "8.0,sm_120", "--root", root).stdout
    env = evaluate(program(shell), script, {"PATH": "/usr/bin", "HOME": str(machine.root)})
    assert env["CUDA_HOME"] == env["CUDA_PATH"] == env["CUDAToolkit_ROOT"] == str(root)
    assert (env["CUDACXX"], env["PATH"]) == (f"{root}/bin/nvcc", f"{root}/bin:/usr/bin")
    assert (env["CUDAARCHS"], env["TORCH_CUDA_ARCH_LIST"]) == ("80;120", "8.0;12.0")


def test_cmake_and_spack_read_any_path_back(machine, tmp_path):
    root = machine.install(AWKWARD, cuda("12.8"))
    script = machine("env", "--format", "cmake", "--root", root).stdout
    (tmp_path / "x.cmake").write_text(script + 'message("${CUDAToolkit_ROOT}")\n')
    result = subprocess.run(["cmake", "-P", tmp_path / "x.cmake"], capture_output=True, text=True)
    assert result.stderr == f"{root}\n"
    packages = yaml.safe_load(machine("env", "--format", "spack", "--root", root).stdout)[
        "packages"
    ]
    assert packages["cuda"]["externals"] == [{"spec": "cuda@12.8.52", "prefix": str(root)}]


def test_old_rocm(machine):
    files = rocm("3.7.0", "3.7.20315", "llvm", "lib", include="hip/include", lib="hip/lib")
    root = machine.install("opt/rocm", files | {"hsa/": ""})
    env = evaluate("sh", machine("env").stdout)
    assert (env["HIP_PLATFORM"], env["HIP_COMPILER"]) == ("hcc", "clang")
    assert (env["HIP_PATH"], env["HSA_PATH"]) == (f"{root}/hip", f"{root}/hsa")
    assert env["DEVICE_LIB_PATH"] == env["HIP_DEVICE_LIB_PATH"] == f"{root}/lib"
    assert "HIPCC_COMPILE_FLAGS_APPEND" not in env
    assert 'set(HIP_RUNTIME "ROCclr"' in machine("env", "--format", "cmake").stdout


def test_new_rocm(machine):
    root = machine.install("opt/rocm", rocm("6.2.4", "6.2.41134"))
    machine.install("", amd_gpus(90010, 90008, 90010))
    before = "-DA=1 --rocm-path=/old"
    env = evaluate("sh", machine("env", HIPCC_COMPILE_FLAGS_APPEND=before).stdout)
    for name in "ROCM_PATH", "HIP_PATH", "HSA_PATH", "ROCMINFO_PATH":
        assert env[name] == str(root)
    assert (env["LLVM_PATH"], env["HIP_CLANG_PATH"]) == (f"{root}/lib/llvm", f"{root}/lib/llvm/bin")
    assert (env["HIP_PLATFORM"], env["HCC_AMDGPU_TARGET"]) == ("amd", "gfx90a,gfx908")
    assert env["HIPCC_COMPILE_FLAGS_APPEND"] == f"-DA=1 --rocm-path={root}"
    packages = yaml.safe_load(machine("env", "--format", "spack").stdout)["packages"]
    assert packages["llvm-amdgpu"]["externals"][0]["spec"] == "llvm-amdgpu@6.2.4"


def test_refusals(machine):
    machine.install("usr/local/cuda", cuda("12.4"))
    assert "csh" in machine("env", "--format", "csh", status=2).stderr
    refusal = machine("env", "--arch", "native", status=1).stderr
    assert "--offload-arch=sm_90" in refusal and "--arch" in refusal
    assert "12.8" in machine("env", "--arch", "sm_120", status=1).stderr
    assert "'$(id)'" in machine("env", "--arch", "$(id)", status=1).stderr
    assert "one vendor" in machine("env", "--arch", "sm_90,gfx90a", status=1).stderr


@pytest.mark.slow
def test_hipcc_works_in_the_environment(gpumake, program, tmp_path):
    (tmp_path / "k.hip").write_text(
        "#include <hip/hip_runtime.h>\n__global__ void k() {}\nint main() {}"
    )
    env = evaluate("sh", gpumake("env", "--arch", "gfx90a").stdout)
    subprocess.run([program("hipcc"), "k.hip", "-o", "k"], env=env, cwd=tmp_path, check=True)
    assert b"gfx90a" in (tmp_path / "k").read_bytes()
    assert gpumake("find", "--json", env=env).stdout.count("/clang++") == 1


@pytest.mark.slow
def test_cmake_configures_from_the_cache(gpumake, prefix, tmp_path):
    root = prefix("cuda12").resolve()
    cache = gpumake("env", "--format", "cmake", "--arch", "sm_86", "--root", root).stdout
    (tmp_path / "cache.cmake").write_text(cache)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)\n"
        'message(STATUS "got ${CMAKE_CUDA_COMPILER_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")\n'
    )
    command = ["cmake", "-C", "cache.cmake", "-S", ".", "-B", "b"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "got 12.9." in printed and " for 86\n" in printed


def test_a_missing_host_compiler_gets_a_warning(machine):
    root = machine.install("cuda", cuda("12.8"))
    done = machine("env", "--root", root, GPUMAKE_HOST_COMPILER="no-such-g++")
    assert "no host compiler is set" in done.stderr and "no-such-g++" in done.stderr
    assert "CUDAHOSTCXX" not in done.stdout
