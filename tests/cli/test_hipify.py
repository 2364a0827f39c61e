import json
import os
import re
import resource
import subprocess

import pytest

PROLOGUE = "#include <hip/hip_runtime.h>\n#line 1\n"


@pytest.fixture
def hipify(gpumake):
    """Translates text on standard input, and gives the result without the added header."""

    def run(text, *args, version="6.2"):
        result = gpumake("hipify", "--hip-version", version, *args, input=text)
        return result.stdout.removeprefix(PROLOGUE), result.stderr

    return run


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def listing(folder):
    return sorted(str(p.relative_to(folder)) for p in folder.rglob("*") if not p.is_dir())


SILENT = {
    "cudaMemcpy(a, b, 4, cudaMemcpyHostToDevice)": "hipMemcpy(a, b, 4, hipMemcpyHostToDevice)",
    "CUresult r = cuMemAlloc(&p, 4);": "hipError_t r = hipMalloc(&p, 4);",
    "CU_DEVICE_ATTRIBUTE_WARP_SIZE": "hipDeviceAttributeWarpSize",
    "nvrtcGetPTX cublasSgemm CUFFT_INVERSE": "hiprtcGetCode hipblasSgemm HIPFFT_BACKWARD",
    "curandState cusparseSpMV cusolverDnCreate": "hiprandState hipsparseSpMV hipsolverDnCreate",
    "make_cuComplex nvtxRangePushA ncclAllReduce": "make_hipComplex roctxRangePushA ncclAllReduce",
    "cub::Sum; using namespace cub; int cub;": "hipcub::Sum; using namespace hipcub; int cub;",
    "namespace c = ::cub; x = cub;": "namespace c = ::hipcub; x = cub;",
    "thrust::cuda::par; at::cuda::f": "thrust::hip::par; at::cuda::f",
    "#include <cuda_bf16.h> // x": "#include <hip/hip_bf16.h> // x",
    '# include "device_launch_parameters.h"': "# include <hip/hip_runtime.h>",
    "#include <cub/block/block_scan.cuh>": "#include <hipcub/hipcub.hpp>",
    "#include <thrust/system/cuda/error.h>": "#include <thrust/system/hip/error.h>",
    "#if __has_include(<nccl.h>)": "#if __has_include(<rccl/rccl.h>)",
    "#if defined(__CUDA_ARCH__) && __CUDACC__": "#if defined(__HIP_DEVICE_COMPILE__) && __HIPCC__",
    "#ifdef CUDART_VERSION": "#ifdef HIP_VERSION",
    "cudaFuncGetAttributes(&a, k<1, 2>)": "hipFuncGetAttributes(&a, (const void *)(k<1, 2>))",
    "cudaEventCreate(&e, cudaEventDefault)": "hipEventCreateWithFlags(&e, hipEventDefault)",
    "cudaStreamWaitEvent(s, // why\n  e)": "hipStreamWaitEvent(s, // why\n  e, 0)",
    "k << <1, 1 >> >();": "k <<<1, 1 >>>();",
    "cudaEventCreate(&get<0, 1>(e))": "hipEventCreate(&get<0, 1>(e))",
    "cudaStreamWaitEvent(s, get<0, 1>(e))": "hipStreamWaitEvent(s, get<0, 1>(e), 0)",
    "cudaStreamWaitEvent(s, S<T<A, B>, 2>::e)": "hipStreamWaitEvent(s, S<T<A, B>, 2>::e, 0)",
    "cudaLaunchKernel(k<1, 2>, g, b, a)": "hipLaunchKernel((const void *)(k<1, 2>), g, b, a, 0, 0)",
    "cudaFuncSetAttribute(k, a, n<1, 2>)": "hipFuncSetAttribute((const void *)(k), a, n<1, 2>)",
    "__stcs((P<T, 4> *)p, make<T, 4>(v))": "(void)(*((P<T, 4> *)p) = (make<T, 4>(v)))",
    "__stcs(p + (i<n), a>b); __stcs(i<n ? p : q, a>(b))": (
        "(void)(*(p + (i<n)) = (a>b)); (void)(*(i<n ? p : q) = (a>(b)))"
    ),
    "#define W(s, ...) cudaStreamWaitEvent(s, __VA_ARGS__)": (
        "#define W(s, ...) hipStreamWaitEvent(s, __VA_ARGS__)"
    ),
    "#define L(...) __ldcs(__VA_ARGS__)": "#define L(...) (*(__VA_ARGS__))",
    "#include <crt/host_defines.h>": "#include <hip/hip_runtime.h>",
    "void f(CUresult r); void g(cudaError_t e);": "void f(hipError_t r); void g(hipError_t e);",
    "__global__ void k() { {} } void f() { k<<<1, 1>>>(); }": (
        "__global__ void k() { {} } void f() { k<<<1, 1>>>(); }"
    ),
    "#define G __global__\nvoid f() { k<<<1, 1>>>(); }": (
        "#define G __global__\nvoid f() { k<<<1, 1>>>(); }"
    ),
}
UNCHANGED = [
    '// cudaMalloc\n"cudaMalloc"\n#include "mylib/cuda.h"\n',
    "cudaCheck(x); cublasCheck(y); int cudaStream, CUDA_CHECK, cuda;",
    'asm volatile("" ::: "memory"); asm("rdtsc");',
    "#if defined(__CUDACC__) && !defined(__HIPCC__)",
    "int umin(int a, int b); int c = umin(1, 2);",
    "__shfl_down(v, 1, 32); int __any = 0;",
    "cout << p.major << p.minor; int major = p.major; major > 1;",
    "float3 operator+(float3 a, float3 b); Vec3 &operator+=(Vec3 &a, float3 b);",
    '#include "cuda/mine.h"',
    "",
]
WARNED = {
    "#if __CUDA_ARCH__ >= 700": "__CUDA_ARCH__",
    "#if defined(__CUDA_ARCH__) && \\\n (__CUDA_ARCH__) < 600": "__CUDA_ARCH__",
    "#if CUDART_VERSION < 11000": "CUDART_VERSION",
    'asm volatile(\n"mov.u32 %0, %%laneid;" : "=r"(x));': "PTX",
    "cudaLaunchKernelExC(&c, k, a);": "cudaLaunchKernelExC' has no form in HIP",
    "cudnnCreate(&h);": "MIOpen",
    "#include <mma.h>": "rocWMMA",
    "x = __shfl_down_sync(0xffffffff, v, 16);": "64 lanes",
    "#define WARP_SIZE 32": "assumes 32 lanes",
    "int lane = threadIdx.x & 0x1F;": "assumes 32 lanes",
    "#define GEMM(t) cublas##t##gemm": "pasted",
    "cudaDevAttrMaxSurface2DHeight": "nearest",
    "v += __shfl_down(v, 16);": "assumes 32 lanes",
    "if (__all(done)) return;": "may have 64",
    "bool tf32 = prop.major >= 8;": "AMD's generations",
    "int sm = p->major * 10 + p->minor;": "AMD's generations",
    "cudaDeviceGetAttribute(&n, cudaDevAttrComputeCapabilityMajor, 0);": "AMD's generations",
    "#include <cuda/cmath>": "no form in HIP",
    "#include <nppi_filtering_functions.h>": "no form in HIP",
    "__global__ void k(int n) { if (n) { f(); } k<<<1, 1>>>(n - 1); }": "from device code",
    "void operator += (float3 &a, float3 b);": "ambiguous",
    "char *name(cudaError_t e); char *name(CUresult e);": "both hipError_t",
}


@pytest.mark.parametrize("cuda", SILENT)
def test_translates_without_a_warning(hipify, cuda):
    assert hipify(cuda) == (SILENT[cuda], "")


@pytest.mark.parametrize("text", UNCHANGED)
def test_leaves_what_is_not_cuda(gpumake, text):
    result = gpumake("hipify", input=text)
    assert (result.stdout, result.stderr) == (text, "")


@pytest.mark.parametrize("cuda", WARNED)
def test_warns_with_file_and_line(gpumake, cuda):
    write(gpumake.folder, {"a b.cu": f"/*\n*/\n{cuda}\n"})
    first = gpumake("hipify", "a b.cu").stderr.splitlines()[0]
    assert first.startswith("a b.cu:3: warning: ") and WARNED[cuda] in first
    assert gpumake("hipify", "a b.cu", "-quiet-warnings").stderr == ""


def test_warns_when_two_branches_become_one(hipify):
    warning = hipify("#ifdef __CUDACC__\n#elif __HIPCC__\n#endif")[1]
    assert re.fullmatch("<stdin>:2: .*check which branch HIP takes\n", warning)


def test_suits_the_hip_version(hipify):
    text = "cublasCgemm; p.asyncEngineCount"
    assert hipify(text) == ("hipblasCgemm_v2; p.asyncEngineCount", "")
    assert hipify(text, version="7.0.1")[0].startswith("hipblasCgemm;")
    assert hipify(text, version="5.7")[1].count("needs HIP 6.0 or later") == 2


def test_members_of_cooperative_groups_suit_the_version(hipify):
    assert "needs HIP 5.7" in hipify("tile.meta_group_rank()", version="5.2")[1]
    assert hipify("tile.meta_group_rank()")[1] == ""


def test_default_version_is_the_installed_one(gpumake, program):
    program("hipcc")
    found = json.loads(gpumake("find", "hip", "--json").stdout)["components"]["hip"]["version"]
    report = json.loads(gpumake("hipify", "--report", "json", input="").stdout)
    assert found.startswith(report["hip_version"] + ".")


@pytest.mark.parametrize(
    ("name", "text", "added"),
    [
        ("a.cu", "void f(void **p) { cudaMalloc(p, 4); }", True),
        ("a.cpp", "#include <stdio.h>\ncudaError_t e;", True),
        ("a.h", "#ifndef A\n#define A\n__global__ void k();\n#endif", True),
        ("a.cu", '#include "helper.h"\n#include <cuda_runtime.h>\ncudaError_t e;', True),
        ("a.cu", "#include <vector>\n#include <cuda_runtime.h>\ncudaError_t e;", False),
        ("a.h", "#pragma once\n#ifdef __CUDACC__\n__global__ void k();\n#endif", False),
        ("a.c", "#define _GNU_SOURCE\n#include <cuda_runtime_api.h>\ncudaError_t e;", False),
    ],
)
def test_adds_the_implicit_header_where_needed(gpumake, name, text, added):
    write(gpumake.folder, {name: text})
    assert gpumake("hipify", name).stdout.startswith(PROLOGUE) == added


@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
def test_keeps_marks_line_ends_and_latin_1(gpumake, end):
    source = b"\xef\xbb\xbf#include <cuComplex.h>\n// caf\xe9\ncudaFree(p);\n__brkpt();"
    result = gpumake("hipify", input=source.replace(b"\n", end), text=False)
    expected = source.replace(b"#", PROLOGUE.encode() + b"#").replace(b"cudaFree", b"hipFree")
    expected = expected.replace(b"cuComplex", b"hip/hip_complex")
    assert result.stdout == expected.replace(b"\n", end)
    assert result.stderr.startswith(b"<stdin>:4: ")


def test_own_header_with_a_toolkit_name_is_kept(gpumake):
    write(gpumake.folder, {"cuda.h": "", "a.cpp": '#include "cuda.h"\n#include <cuda.h>\n'})
    assert gpumake("hipify", "a.cpp").stdout == '#include "cuda.h"\n#include <hip/hip_runtime.h>\n'


def test_own_mappings_win(gpumake, hipify):
    names = {f"name{i}": "many" for i in range(40000)}
    write(gpumake.folder, {"m.json": json.dumps({"custom_map": {"a/b.h": "c/d.h", **names}})})
    args = ["--map", "m.json", "--map", "cudaFree=release", "--map", "x=y"]
    text = '#include "a/b.h"\ncudaFree(x, xx, name39999, cudaSuccess) x'
    assert hipify(text, *args)[0] == '#include "c/d.h"\nrelease(y, xx, many, hipSuccess) y'
    write(gpumake.folder, {"bad.json": '{\n"a": }'})
    assert "bad.json:2:" in gpumake("hipify", "--map", "bad.json", input="", status=1).stderr
    assert "'a b'" in gpumake("hipify", "--map", "a b=c", input="", status=1).stderr


TREE = {
    "lib/cuda/k.cu": '#include "CUDAUtil.h"\n#include "../barracuda.h"\n#include "part.cu"\n',
    "lib/cuda/part.cu": "",
    "lib/cuda/CUDAUtil.h": "#include <ATen/cuda/Other.h>\ncudaError_t e;\n",
    "lib/barracuda.h": "#include <lib/cuda/CUDAUtil.h>\n",
    "lib/notes.txt": "cudaFree",
    "lib/old/x.cu": "",
    "lib/.git/HEAD": "",
}


def test_tree_is_copied_with_includes_to_match(gpumake):
    write(gpumake.folder, TREE)
    (gpumake.folder / "lib/notes.txt").chmod(0o755)
    (gpumake.folder / "lib/link.cu").symlink_to("cuda/k.cu")
    gpumake("hipify", "lib", "-o", "out", "--hip-paths", "--exclude", "old")
    out = gpumake.folder / "out"
    hip = ["hip/HIPUtil.h", "hip/k.hip", "hip/part.hip"]
    assert listing(out) == ["barracuda.h", *hip, "link.hip", "notes.txt"]
    expected = '#include "HIPUtil.h"\n#include "../barracuda.h"\n#include "part.hip"\n'
    assert (out / "link.hip").read_text() == expected
    assert (out / "hip/HIPUtil.h").read_text() == "#include <ATen/cuda/Other.h>\nhipError_t e;\n"
    assert (out / "barracuda.h").read_text() == "#include <lib/hip/HIPUtil.h>\n"
    assert (out / "notes.txt").read_text() == "cudaFree" and os.access(out / "notes.txt", os.X_OK)


def test_unchanged_outputs_keep_their_dates(gpumake):
    write(gpumake.folder, TREE)
    args = ["hipify", "lib", "-o", "lib/out", "--include", "cuda/*.cu"]
    gpumake(*args)
    out = gpumake.folder / "lib/out"
    for name in listing(out):
        os.utime(out / name, (1, 1))
    write(gpumake.folder, {"lib/cuda/part.cu": "int x;"})
    gpumake(*args)
    dates = {name: (out / name).stat().st_mtime == 1 for name in listing(out)}
    assert dates == {"cuda/k.hip": True, "cuda/part.hip": False}


def test_nothing_is_overwritten_by_mistake(gpumake):
    files = {"s/a.cu": "cudaFree", "s/a.hip": "mine"}
    write(gpumake.folder, files)
    assert "both become" in gpumake("hipify", "s", "-o", "out", status=1).stderr
    assert "--inplace" in gpumake("hipify", "s", "-o", "s/.", status=1).stderr
    assert "holds the input" in gpumake("hipify", "s", "-o", ".", status=1).stderr
    assert "--inplace" in gpumake("hipify", "s/a.cu", "-o", "s/a.cu", status=1).stderr
    assert "missing.cu" in gpumake("hipify", "missing.cu", "-o", "s/a.hip", status=1).stderr
    assert {name: (gpumake.folder / name).read_text() for name in listing(gpumake.folder)} == files


def test_output_may_be_a_pipe(gpumake):
    assert gpumake("hipify", "-o=/dev/stdout", input="__CUDACC__").stdout == "__HIPCC__"


@pytest.mark.parametrize(
    "args", ["s", "a b", "-inplace", "a -inplace -o b", "a --report x", "a --hip-version x"]
)
def test_wrong_usage(gpumake, args):
    (gpumake.folder / "s").mkdir()
    assert "--help" in gpumake("hipify", *args.split(), status=2).stderr


def test_in_place_keeps_every_backup(gpumake):
    source = gpumake.folder / "s/a.h"
    write(gpumake.folder, {"s/a.h": "__CUDACC__", "s/plain.c": "int x;"})
    source.chmod(0o640)
    (gpumake.folder / "link.h").symlink_to(source)
    gpumake("hipify", "-inplace", "s")
    gpumake("hipify", "-inplace", "s")
    assert listing(source.parent) == ["a.h", "a.h.prehip", "plain.c"]
    source.write_text("__CUDACC_RTC__")
    gpumake("hipify", "-inplace", "s/a.h")
    assert (gpumake.folder / "s/a.h.prehip").read_text() == "__CUDACC__"
    assert (gpumake.folder / "s/a.h.prehip.1").read_text() == "__CUDACC_RTC__"
    assert source.stat().st_mode & 0o777 == 0o640
    source.write_text("__CUDACC__")
    gpumake("hipify", "-inplace", "link.h")
    assert source.read_text() == "__HIPCC__"


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"#include <cuda.h>\n"])
def test_diff_is_a_patch_that_gives_the_translation(gpumake, program, start):
    lines = [b"cudaFree(p);\n" if i in (1, 2, 9, 17, 40) else b"int x;\n" for i in range(60)]
    source = gpumake.folder / "a b.cu"
    source.write_bytes(start + b"".join(lines) + b"cudaFree")
    expected = gpumake("hipify", source.name, text=False).stdout
    diff = gpumake("hipify", "--diff", source.name, text=False).stdout
    subprocess.run([program("patch"), "-sF0", "-p0"], input=diff, cwd=gpumake.folder, check=True)
    assert source.read_bytes() == expected
    assert gpumake("hipify", "--diff", source.name).stdout == ""


def test_reports(gpumake):
    write(gpumake.folder, {"s/a.cu": "cudaFree; cudaFree;\n__brkpt();", "s/b.c": ""})
    report = json.loads(gpumake("hipify", "s", "--report", "json").stdout)
    assert report["names"] == [{"cuda": "cudaFree", "hip": "hipFree", "uses": 2}]
    first, second = report["files"]
    assert (first["path"], first["translated"], second["changed"]) == ("s/a.cu", 2, False)
    assert [(w["line"], w["name"]) for w in first["warnings"]] == [(2, "__brkpt")]
    table = gpumake("hipify", "-examine", "-inplace", "s").stdout
    assert re.search(r"2 +1 +s/a.cu\n.*1 of 2 files change", table) and "1  __brkpt" in table
    assert table in gpumake("hipify", "-print-stats", "-no-output", "s").stderr
    assert listing(gpumake.folder) == ["s/a.cu", "s/b.c"]


@pytest.mark.parametrize(
    "piece",
    ["__shfl_sync(", "k<< <", "1'1", "\\'", 'asm("', "(__CUDA_ARCH__", "#if ", "cudaFree\\\n"]
    + ["__stcs(a<b,", "__global__{k<<<", "f f(CUresult "],
)
def test_time_is_linear_on_repeats(gpumake, piece):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    text = "#if " + piece * (2_000_000 // len(piece))
    assert len(gpumake("hipify", input=text, preexec_fn=limit).stdout) > len(text) / 2


PROGRAM = """\
#include "helper.h"
#include "device_launch_parameters.h"
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuComplex.h>
namespace ns { template <int A, int B> __global__ void k(float *p) {
    float v = __shfl_down_sync(0xffffffff, __ldcs(p), 16) + __shfl_sync(__activemask(), A, 0, 32);
    __syncwarp();
    if (__any_sync(~0u, v > 1) && __ballot_sync(~0u, 1)) __trap();
    __stcs(p + umin(threadIdx.x, 3), v + cuCrealf(make_cuComplex(1, 2)));
    atomicAdd_block(p, __half2float(__float2half(v)));
} }
__global__ void k(const __grid_constant__ int n) {}
#define LAUNCH(n) k<<<1, \\
    n>>>(n)
void CUDART_CB done(cudaStream_t, cudaError_t, void *) {}
int main(int x, char **) {
    float *p; int y = 2; size_t pitch; cudaEvent_t e; cudaFuncAttributes a; void *args[] = {&x};
    check(cudaMalloc(&p, 4));
    ns::k<8, 4><<<dim3(1), min(x, y)>>>(p);
    LAUNCH(2);
    k << <1, 1 >> >(1);
    check(cudaFuncSetCacheConfig(ns::k<8, 4>, cudaFuncCachePreferL1));
    check(cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 1));
    check(cudaFuncGetAttributes(&a, k));
    check(cudaLaunchKernel(k, 1, 1, args));
    check(cudaMallocHost(&p, 4)); check(cudaHostAlloc(&p, 4, cudaHostAllocMapped));
    check(cudaHostGetDevicePointer(&p, p, 0)); check(cudaMallocPitch(&p, &pitch, 1, 1));
    check(cudaEventCreate(&e, cudaEventDisableTiming)); check(cudaStreamWaitEvent(0, e));
    check(cudaStreamAddCallback(0, done, 0, 0));
    return device();
}
"""
HELPER = """\
#ifdef __DRIVER_TYPES_H__
inline void check(cudaError_t) {}
#endif
#ifdef __CUDA_RUNTIME_H__
inline int device() { return 0; }
#endif
"""


@pytest.mark.slow
def test_what_nvcc_compiles_hipcc_compiles(gpumake, program):
    write(gpumake.folder, {"s/main.cu": PROGRAM, "s/helper.h": HELPER})
    gpumake("hipify", "s", "-o", "out")
    for command in (
        [program("nvcc"), "-arch=sm_90", "-cuda", "s/main.cu"],
        [program("hipcc"), "--offload-arch=gfx90a", "out/main.hip"],
    ):
        subprocess.run(command, cwd=gpumake.folder, check=True)


@pytest.mark.slow
def test_compiler_messages_name_the_original_line(gpumake, program):
    write(gpumake.folder, {'a"b.cu': "void f() { cudaFree(0);\n__syncwarp(\n); mistake; }\n"})
    gpumake("hipify", 'a"b.cu', "--name-source", "-o", "out.hip")
    command = [program("hipcc"), "--offload-arch=gfx90a", "-fsyntax-only", "out.hip"]
    result = subprocess.run(command, cwd=gpumake.folder, capture_output=True, text=True)
    assert re.search(r'^a"b.cu:3:\d+: error: .*mistake', result.stderr, re.MULTILINE)
