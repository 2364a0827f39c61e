"""What `gpumake cc` would run, and what it refuses, on small trees with no real compiler."""

import shlex

import pytest
from trees import SITE, TARGET, amd_gpus, below, cuda, rocm


@pytest.fixture
def plan(machine):
    """plan(args) is the commands for a machine that has both toolchains."""
    machine.install("usr/local/cuda", cuda("12.8"))
    files = rocm("6.2.4", "6.2.41134") | {"include/hip/nvidia_detail/": ""}
    machine.install("opt/rocm", files)

    def commands(line, **env):
        printed = machine("cc", "-###", *shlex.split(line), **env).stderr.splitlines()
        return [shlex.split(text) for text in printed if not text.startswith("gpumake:")]

    return commands


def compilers(commands):
    return [command[0].rsplit("/", 1)[1] for command in commands]


def has(command, words):
    return f" {shlex.join(shlex.split(words))} " in f" {shlex.join(command)} "


def test_each_language_has_its_compiler(plan):
    commands = plan("-c a.c b.cpp k.cu -x cuda d.cpp -x c++ e.cu -x none f.S -std=c11")
    assert compilers(commands) == ["g++", "g++", "nvcc", "nvcc", "g++", "g++"]
    assert has(commands[0], "-x c a.c") and has(commands[3], "-x cu d.cpp")
    assert ["-std=c11" in command for command in commands] == [True] + [False] * 5
    assert "-std=c++17" in commands[2]


def test_the_vendor_follows_the_flag_the_setting_or_the_machine(plan, machine):
    assert compilers(plan("-c k.cu --offload-arch=gfx90a", GPUMAKE_ARCH="sm_90")) == ["clang++"]
    assert "-arch=sm_86" in plan("-c k.cu", GPUMAKE_ARCH="86")[0]
    assert not any("arch" in word for word in plan("-c k.cu")[0][1:])
    machine.install("", amd_gpus(90010))
    assert "--offload-arch=gfx90a" in plan("-c k.cu")[0]
    assert compilers(plan("-c k.cu -gencode arch=compute_80,code=sm_80")) == ["nvcc"]
    assert compilers(plan("-c k.cu", GPUMAKE_PLATFORM="cuda")) == ["nvcc"]


def test_only_the_highest_architecture_gets_ptx(plan):
    [command] = plan("-c k.cu --offload-arch=sm_100,sm_80 --offload-arch sm_90a")
    assert [word for word in command if "gencode" in word] == [
        "-gencode=arch=compute_100,code=[sm_100,compute_100]",
        "-gencode=arch=compute_80,code=sm_80",
        "-gencode=arch=compute_90a,code=sm_90a",
    ]


def test_flags_go_where_they_belong(plan):
    line = (
        "k.cu -o k -O0 -Os -O2 -g -pg -std=gnu++2a -Wall -Wpedantic -fopenmp -pthread -flto -lm "
        "-Wl,-soname,x -Xlinker=-z,now -lineinfo -Xptxas -v -Werror all-warnings "
        "-munsafe-fp-atomics -Xcompiler ,-fPIC,-W -shared"
    )
    nvcc, link = plan(line)
    for words in "-O2 -g -pg", "-std=c++20", "-lineinfo -Xptxas=-v --Werror=all-warnings":
        assert has(nvcc, words)
    assert [word.split("=", 1)[1] for word in nvcc if word.startswith("-Xcompiler")] == [
        *["-std=gnu++20", "-O0", "-Os", "-Wall", "-fopenmp", "-pthread", "-fPIC", "-W"]
    ]
    assert has(link, "-fopenmp -pthread -flto -lm -Wl,-soname -Wl,x -Wl,-z -Wl,now")
    assert "-pg" in link and "-shared" in link and "-lineinfo" not in link
    clang, _ = plan(f"{line} --offload-arch=gfx90a")
    assert has(clang, "-fopenmp -pthread -munsafe-fp-atomics -fPIC -W -x hip k.cu")


def test_nvccs_arithmetic_keeps_its_meaning_for_amd(plan):
    def clang(flags):
        return plan(f"-c k.cu --offload-arch=gfx90a {flags}")[0]

    fast = clang("--use_fast_math")
    assert "-fgpu-flush-denormals-to-zero" in fast and "-ffast-math" not in fast
    assert has(clang("--fmad false"), "-Xarch_device -ffp-contract=off")
    assert clang("-fmad=true -prec-div=false") == clang("")
    assert "-fgpu-flush-denormals-to-zero" in clang("-ftz=true")
    precise = "-fno-gpu-flush-denormals-to-zero -fhip-fp32-correctly-rounded-divide-sqrt"
    assert has(clang("-use_fast_math -ftz=false -prec-sqrt=true"), precise)
    assert has(clang("-Xcompiler -ffast-math,-fPIC"), "-Xarch_host -ffast-math -fPIC")
    assert has(clang("-Xcompiler -Ofast"), "-Ofast -Xarch_device -O3")
    assert "-Xarch_host" not in clang("-Xcompiler -fPIC -ffast-math")
    assert has(plan("-c k.cu --fmad false -ffast-math")[0], "-fmad=false -Xcompiler=-ffast-math")


def test_condas_host_compiler_is_not_named_twice(plan, machine):
    compiler = machine.install("conda", {"c++": "-> ../usr/bin/g++"}) / "c++"
    nvcc, link = plan("k.cu", NVCC_PREPEND_FLAGS=f" -ccbin={compiler}")
    assert not any("ccbin" in word for word in nvcc) and link[0] == str(compiler)


def test_run_paths_reach_the_toolkit_and_no_stub(plan, machine):
    lib = machine.root / "usr/local/cuda" / TARGET / "lib"
    [link] = plan(f"k.o -lcuda -cudart shared -Wl,-rpath,{lib}/stubs -Wl,-rpath=/a:{lib}/stubs")
    assert f"{lib}/stubs/libcuda.so" in link
    assert has(link, "-Xlinker -rpath -Xlinker /a") and link[-1] == f"-Wl,-rpath,{lib}"
    assert not any(word.endswith("stubs") for word in link)


def test_a_wheels_libraries_link_by_their_plain_names(machine):
    files = cuda("13.0", "include", "lib") | {"include/curand.h": "", "lib/libcurand.so.10": ""}
    root = machine.install("venv", below(f"{SITE}/nvidia/cu13", files))
    link = machine("cc", "-###", "k.o", "-lcurand", VIRTUAL_ENV=root).stderr
    assert "/lib/libcurand.so.10 " in link


def test_hip_sources_for_nvidia(plan, machine):
    [nvcc] = plan("-c k.hip --offload-arch=sm_90")
    assert "-D__HIP_PLATFORM_NVIDIA__" in nvcc
    assert has(nvcc, f"-isystem {machine.root}/opt/rocm/include -x cu k.hip")
    newer = machine.install("cuda-13", cuda("13.0"))
    said = machine("cc", "-c", "k.hip", "--offload-arch=sm_90", status=1, CUDA_HOME=newer).stderr
    assert "HIP 6.2.41134" in said and "do not support CUDA 13.0" in said


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-c k.cu --offload-arch=native", "--offload-arch=sm_90"),
        ("-c k.cu -arch=native", "--offload-arch=sm_90"),
        ("-c k.hip", "--offload-arch=gfx90a"),
        ("-c k.cu --offload-arch=sm_90,gfx90a", "one vendor"),
        ("-c k.cu --offload-arch=sm90", "'sm90' is not an architecture"),
        ("-c k.cu --offload-arch=sm_121", "CUDA 12.9 or newer"),
        ("-c k.cu --offload-arch=gfx942", "newer ROCm"),
        ("-c k.cu --cuda-path=/nowhere", "/nowhere does not exist"),
        ("-c k.cu j.cu -o k.o", "2 sources"),
        ("-c k.cu -o", "-o needs a value"),
        ("-c 'k$(id).cu'", "nvcc cannot take"),
        ("-c a,b.cu", "nvcc cannot take"),
        ("k.cu -cudart dynamic", "static shared none"),
        ("-S k.cu", "-ptx"),
        ("-ptx k.cu --offload-arch=gfx90a", "NVIDIA only"),
        ("-c k.cu -ccbin nothing", "'nothing'"),
        ("-c k.cu @loop", "may nest"),
        ("-c k.cu -optf options", "may nest"),
    ],
)
def test_refusals(plan, machine, tmp_path, line, said):
    (tmp_path / "loop").write_text("@loop @loop")
    (tmp_path / "options").write_text("-optf options")
    assert said in machine("cc", *shlex.split(line), status=1).stderr


def test_host_code_needs_no_toolchain(machine):
    assert machine("cc", "-###", "m.c", "-o", "m").stderr.endswith("g++ -x c m.c -x none -o m\n")
    assert "no CUDA or ROCm install" in machine("cc", "k.cu", status=1).stderr
