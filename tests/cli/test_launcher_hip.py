"""`gpumake hipcc` and `gpumake clang++ -x hip` against the plain compilers."""

import os
import pty
import subprocess

import pytest
from oracle import Oracle

pytestmark = pytest.mark.slow

ARCH = "--offload-arch=gfx90a"
COMPILE = (ARCH, "-c", "k.hip")
# Without HIP's headers a compile takes a twentieth of the time, and goes the same way.
BARE = ("-nogpuinc", "-include", "bare.h")
BARE_HEADER = """\
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; dim3(unsigned x, unsigned y = 1, unsigned z = 1); };
typedef struct Stream *hipStream_t;
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, hipStream_t = 0);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, hipStream_t);
extern "C" int printf(const char *, ...);
"""
KERNEL = """\
// A comment, and then the headers.
#include <stddef.h>
#include "step.h"
static __device__ int counter;
namespace { __global__ void kernel(int *values) { values[counter++] += STEP * 2 + __LINE__; } }
static int launch(int *values) {
    kernel<<<1, 32>>>(values);
    printf("one\\n");
    printf("two\\n");
    return printf("%s %d\\n", __FILE__, __LINE__) + 7;
}
static int launched = launch(nullptr);
"""
PROGRAM = """\
#include <hip/hip_runtime.h>
#include <iostream>
#include <vector>
__constant__ float scale[4];
template <class T> __global__ void kernel(T *values) { values[threadIdx.x] *= scale[0] * 2; }
int main(int count, char **) {
    std::vector<float> values(count);
    if (count > 1)
        kernel<<<1, 32>>>(values.data());
    std::cout << values.size() << std::endl;
}
"""


class Hip(Oracle):
    """Puts the toolchain's own flags first."""

    def __init__(self, gpumake, compiler, flags):
        super().__init__(gpumake, compiler)
        self.flags = flags
        self.bare = BARE
        self.write("bare.h", BARE_HEADER)
        self.write("step.h", "#define STEP 1\n")
        self.write("k.hip", KERNEL)

    def plain(self, *args, **options):
        return super().plain(*self.flags, *self.bare, *args, **options)

    def ours(self, *args, **options):
        return super().ours(*self.flags, *self.bare, *args, **options)

    def edit(self, old, new):
        source = self.folder / "k.hip"
        assert old.encode() in source.read_bytes()
        source.write_bytes(source.read_bytes().replace(old.encode(), new.encode()))

    def compiles(self):
        return {label: how for label, how in self.steps().items() if "compile" in label}


@pytest.fixture
def hipcc(gpumake, program):
    return Hip(gpumake, program("hipcc"), [])


@pytest.fixture
def clang(gpumake, program, prefix):
    """clang 19, on the headers and the runtime that came with hipcc."""
    program("hipcc")
    root = prefix("clang19")
    flags = ["--sysroot=/", "--gcc-toolchain=/usr", "--hip-path=/usr", "-O2"]
    return Hip(
        gpumake, root / "bin/clang++", [*flags, f"--rocm-device-lib-path={root}/lib/amdgcn/bitcode"]
    )


@pytest.fixture(params=["hipcc", "clang"])
def hip(request):
    return request.getfixturevalue(request.param)


def test_kernel_edit_resumes_and_keeps_the_host_code(hip):
    hip.bare = ()
    hip.write("k.hip", PROGRAM)
    command = (*COMPILE, "-MD", "-fPIC", "-Wall")
    hip.check_twice(*command)
    hip.edit("* 2", "* 3 + 1")
    hip.check(*command)
    assert hip.compiles() == {"compile gfx90a": "resumed", "host compile": "resumed"}
    assert hip.steps()["host code generation"] == "reused"


def test_one_more_architecture_compiles_only_that_one(hip):
    hip.check(*COMPILE)
    hip.check(*COMPILE, "--offload-arch=gfx906:xnack-")
    assert hip.compiles() == {
        "compile gfx90a": "reused",
        "compile gfx906": "ran",
        "host compile": "reused",
    }


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-g",
        "-fgpu-rdc --offload-arch=gfx906",
        "-ffast-math -ffunction-sections -fdata-sections",
        "-MMD -MP -MT one -MQ $two -MF deps -o other.o",
        "-flto",
        "-Xarch_host -fsanitize=address",
        "--cuda-device-only",
        "--cuda-host-only",
        "-fuse-cuid=none",
        "-Rpass=inline",
    ],
)
def test_flags(hip, flags):
    hip.check_twice(*COMPILE, *flags.split())
    hip.edit("* 2", "* 30")
    hip.check(*COMPILE, *flags.split())


def test_compressed_device_code(clang):
    clang.check(*COMPILE, "--offload-compress")
    clang.check(*COMPILE, "--offload-compress", "--offload-arch=gfx1100")
    assert clang.steps()["compile gfx90a"] == "reused"


def test_hipcc_spellings(hipcc):
    hipcc.write("a b,c.cpp", KERNEL)
    hipcc.write("flags", "-DUNUSED\n")
    hipcc.check_twice(ARCH, "-c", "a b,c.cpp", "k.hip", '-DS="a b"', "-MD")
    hipcc.check_twice(ARCH, "--genco", "k.hip", "-o", "k.co")
    hipcc.check_twice(*COMPILE, "@flags")
    hipcc.check("-c", "k.hip", env={"HCC_AMDGPU_TARGET": "gfx906"})
    hipcc.check("-c", "k.hip", env={"HCC_AMDGPU_TARGET": "gfx908"})
    for step in (2, 3):
        hipcc.write("step.h", "#define STEP V\n")
        hipcc.check(*COMPILE, env={"HIPCC_COMPILE_FLAGS_APPEND": f"-DV={step}"})


def test_objects_of_one_source_link_together(clang):
    objects = {n: clang.check(*COMPILE, "-fgpu-rdc", "-o", n).files[n] for n in ("a.o", "b.o")}
    for name, data in objects.items():
        clang.write(name, data)
    assert clang.plain(ARCH, "-fgpu-rdc", "--hip-link", "-r", *objects, "-o", "both.o").status == 0


def test_compile_and_link(hip):
    hip.bare = ()
    hip.write("k.hip", PROGRAM)
    assert "k" in hip.check_twice(ARCH, "k.hip", "-lamdhip64", "-o", "k").files


def test_failed_link(clang):
    clang.edit('printf("one\\n");', "int unused;")
    plain = clang.plain(ARCH, "-Wall", "k.hip", "-lmissing")
    assert b"linker command failed" in plain.err and b"unused" in plain.err
    clang.check(ARCH, "-Wall", "k.hip", "-lmissing", status=1, plain=plain)


def test_changes_outside_the_source(hip):
    hip.write("second/found.h", "#define FOUND 1\n")
    hip.write("step.h", '#include "found.h"\n#define STEP FOUND\n')
    command = (*COMPILE, "-Ifirst", "-Isecond", "-MD")
    objects = {hip.check(*command).files["k.o"]}
    for name, value in (("second/found.h", 2), ("first/found.h", 3)):
        hip.write(name, f"#define FOUND {value}\n")
        objects.add(hip.check(*command).files["k.o"])
    hip.edit("__LINE__) + 7", "__LINE__\n#ifndef __HIP_DEVICE_COMPILE__\n+ 8\n#endif\n)")
    objects.add(hip.check(*command).files["k.o"])
    assert len(objects) == 4


def test_device_library_is_in_the_key(clang):
    clang.write(
        "k.hip", 'extern "C" __device__ int get();\n__global__ void k(int *p) { *p = get(); }\n'
    )
    objects = set()
    for value in (1, 2):
        clang.write("get.c", f"int get(void) {{ return {value}; }}")
        target = ("--target=amdgcn-amd-amdhsa", "-nogpulib", "-emit-llvm", "-xc", "-c", "get.c")
        clang.write("own.bc", clang.outcome([clang.compiler, *target]).files["get.bc"])
        library = (f"--hip-device-lib-path={clang.folder}", "--hip-device-lib=own.bc")
        objects.add(clang.check(*COMPILE, *library).files["k.o"])
    assert len(objects) == 2


# A source, and how its device code is compiled after an edit.
SHAPES = {
    "windows": ("\ufeff" + KERNEL.replace("\n", "\r\n"), "resumed"),
    "code first": ("int first;\n" + KERNEL, "resumed"),
    "no last newline": (KERNEL.rstrip(), "resumed"),
    "hidden includes": (
        "/*\n#include <no>\n*/\n#if 0\n#include <no>\n#endif\n" + KERNEL,
        "resumed",
    ),
    "long lines": ("#define A \\\n  1\n#include <float.h> /* a\n b */\n" + KERNEL, "resumed"),
    "own line numbers": (KERNEL + '#line 50 "x.y"\nint line = __LINE__;\n', "ran"),
    "translated": (f'#include <float.h>\n#line 1 "k.cu"\n{KERNEL}', "resumed"),
    "numbered at once": ("#line 70\r\n" + KERNEL, "resumed"),
    "numbered in vain": ("#ifdef NO\n#line 70\n#endif\n" + KERNEL, "ran"),
    "includes itself": (f'#ifndef K\n#define K\n#include "k.hip"\n{KERNEL}#endif\n', "ran"),
    "early line number": ("#if __LINE__\n#endif\n" + KERNEL, "ran"),
    "timestamp": (KERNEL + "const char *stamp = __TIMESTAMP__;\n", "ran"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_of_source(hip, shape):
    text, how = SHAPES[shape]
    hip.write("k.hip", text)
    hip.check(*COMPILE, "-MD")
    hip.edit("* 2", "\n\n* 3")
    os.utime(hip.folder / "k.hip", (1e9, 1e9))
    hip.check(*COMPILE, "-MD")
    assert hip.steps()["compile gfx90a"] == how


def other_source(hip, name, text, *flags):
    """Compiles k.hip and then another source, and says where that one was resumed."""
    hip.check(*COMPILE, *flags)
    hip.write(name, text)
    plain = hip.check(ARCH, "-c", name, *flags)
    steps = [step for step in hip.report()["steps"] if "compile" in step["label"]]
    return plain, {step["why"].partition("resumed at ")[2] for step in steps}


@pytest.mark.parametrize(
    "flags", ["-MD -MP", "-MMD -O0 -ffunction-sections", "-ffast-math -fmacro-prefix-map=an=x"]
)
def test_another_source_resumes_after_the_same_includes(hip, flags):
    lambda_type = "template <class F> const char *type(F) { return __PRETTY_FUNCTION__; }\n"
    names = "const char *names[] = {__BASE_NAME, __builtin_FILE(), type([] {})};\n"
    text = "/* Another\n * comment. */\n\n" + KERNEL + lambda_type + names
    name = "another-source+with.a_name_that_moves_the_breaks_of_the_dependency_file.hip"
    flags = ("-D__BASE_NAME=__FILE_NAME__", *flags.split())
    assert other_source(hip, name, text, *flags)[1] == {"line 7"}


def test_another_source_with_the_real_headers(hip):
    hip.bare = ()
    hip.write("k.hip", PROGRAM)
    text = PROGRAM.replace("<vector>\n", "<vector>\n#include <map>\n").replace("* 2", "* 3")
    assert other_source(hip, "map.hip", text, "-MD")[1] == {"line 4"}


def test_warning_in_a_header_names_the_other_source(clang):
    clang.write("step.h", "#define STEP 1\ntemplate <class T> int cut(T t) { return t; }\n")
    text = "// One\n// two\n" + KERNEL + "int whole = cut(1.5);\n"
    flags = ("-Wconversion", "-fcolor-diagnostics")
    plain, resumed = other_source(clang, "b.hip", text, *flags)
    assert b"included from b.hip:5:" in plain.err and resumed == {"line 6"}


# What differs between two sources although their first lines are the same: a header, and a start.
TELLING = {
    "base file": ("static const int step = sizeof __BASE_FILE__;\n#define STEP step\n", ""),
    "line": (
        "#define STEP FIRST\n",
        "#if __LINE__ > 1\n#define FIRST 2\n#else\n#define FIRST 1\n#endif\n",
    ),
    "macro in a message": ("#define STEP LOSSY\n", "#define LOSSY int(1 << 40)\n"),
    "asks for it": ('#if __has_include("longer.hip")\n#endif\n#define STEP 1\n', ""),
}


@pytest.mark.parametrize("case", TELLING)
def test_sources_that_can_be_told_apart(clang, case):
    header, start = TELLING[case]
    clang.write("step.h", header)
    clang.write("k.hip", start + KERNEL)
    clang.write("longer.hip", "// More.\n" + start + KERNEL)
    flags = ("-MD", "-Wno-shift-count-overflow") if "message" not in case else ()
    for name in ("k.hip", "longer.hip"):
        clang.check(ARCH, "-c", name, *flags)


@pytest.mark.parametrize("comment", [b"/* a /* b */\n", b"// a \\\n b\n", b"// caf\xe9\n"])
def test_warning_about_the_opening_comment(clang, comment):
    plain, _ = other_source(
        clang, "b.hip", comment + KERNEL.encode(), "-Wcomment", "-Winvalid-utf8"
    )
    assert b"warning" in plain.err


def test_warning_on_the_line_of_a_byte_order_mark(clang):
    clang.write("k.hip", "\ufeff#pragma unknown\n" + KERNEL)
    assert b"k.hip:1:12" in clang.check(*COMPILE, "-Wall").err


def test_warnings(hip):
    command = (*COMPILE, "--offload-arch=gfx906", "-Wall", "-Wl,-unused")
    hip.write("step.h", "#warning in a header\n#define STEP 1\n")
    hip.check_twice(*command)
    hip.edit('printf("one\\n");', "\n\nint unused;")
    assert hip.check(*command).err.count(b"unused variable") == 3
    assert hip.steps()["host compile"] == "resumed"
    hip.edit('#include "step.h"', '#include "step.h" extra')
    assert b"extra tokens" in hip.check(*command).err


@pytest.mark.parametrize("form", ["absolute-paths", "print-source-range-info", "color"])
def test_forms_of_messages(clang, form):
    clang.edit("+ 7;", "+ 7.5;")
    assert b"warning" in clang.check(*COMPILE, "-Wconversion", f"-fdiagnostics-{form}").err


def test_warning_from_code_generation(clang):
    clang.write("k.hip", KERNEL + 'void f() { asm(".warning \\"from the assembler\\""); }\n')
    assert b"k.hip:13:" in clang.check(*COMPILE, expect="fallback").err


@pytest.mark.parametrize("side", ["ifdef", "ifndef"])
def test_errors(hip, side):
    hip.check(*COMPILE, "-MD")
    hip.write("k.hip", f"{KERNEL}#{side} __HIP_DEVICE_COMPILE__\nwrong;\n#endif\n")
    hip.check(*COMPILE, "-MD", status=1, expect="fallback")


def test_colours_on_a_terminal(clang):
    def messages(*launcher):
        ours, theirs = pty.openpty()
        command = [*launcher, clang.compiler, *clang.flags, *BARE, *COMPILE]
        env = {**clang.gpumake.env, "TERM": "xterm"}
        subprocess.run(command, cwd=clang.folder, env=env, stderr=theirs, check=True, timeout=600)
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal:
            return terminal.read(65536)

    clang.write("step.h", "#warning in a header\n#define STEP 1\n")
    clang.check(*COMPILE)
    assert b"\x1b[" in messages() == messages(clang.gpumake.path)


@pytest.mark.parametrize(
    "flag",
    [
        "-save-temps",
        "-gsplit-dwarf -g",
        "--offload-arch=gfx1",
        "-H -MD",
        "--cuda-host-only -Xclang -emit-pch -Xclang -fno-pch-timestamp",
        "-fgpu-rdc -fuse-cuid=none",
    ],
)
def test_left_to_the_compiler(clang, flag):
    clang.check(*COMPILE, *flag.split(), expect="fallback", status=int("gfx" in flag))


def test_pragma_once_tells_a_link_from_a_copy(clang):
    text = "#pragma once\n#ifdef ONE\nint twice;\n#endif\n#define ONE\n"
    clang.write("a.h", text)
    (clang.folder / "b.h").symlink_to("a.h")
    for edit in range(2):  # the second resumes past both headers
        clang.write("k.hip", f'#include "a.h"\n#include "b.h"\nint edit = {edit};\n')
        linked = clang.check(*COMPILE)
    (clang.folder / "b.h").unlink()
    clang.write("b.h", text)
    assert clang.check(*COMPILE).files != linked.files


@pytest.mark.parametrize("flags", ["-MJ k.json", "@flags.rsp"])
def test_the_driver_writes_its_compilation_database(clang, flags):
    clang.write("flags.rsp", "-MJ k.json")
    for _ in range(2):
        entries = clang.ours(*COMPILE, *flags.split()).files["k.json"]
        assert b'"k.o"' in entries
        assert clang.report()["outcome"] == "fallback"


@pytest.mark.parametrize("args", ["-c host.cpp", "@host.rsp", "--version", f"{ARCH} -E k.hip"])
def test_other_commands_run_plainly(clang, args):
    clang.write("host.cpp", "int f() { return 1; }\n")
    clang.write("host.rsp", "-c host.cpp")
    assert clang.ours(*args.split()) == clang.plain(*args.split())
    stats = clang.stats()
    assert stats["misses"] == stats["fallbacks"] == 0


@pytest.mark.parametrize("toolchain", ["hipcc", "clang"])
def test_cc_is_accelerated(request, gpumake, toolchain):
    hip = request.getfixturevalue(toolchain)
    env = {"HIP_CLANG_PATH": os.path.dirname(hip.compiler)} if toolchain == "clang" else {}
    for factor in "23":
        hip.write("k.cu", f"// kernel\n__global__ void k(int *p) {{ *p *= {factor}; }}\n")
        command = [gpumake.path, "cc", ARCH, "-O2", "-fPIC", "-MD", "-c", "k.cu"]
        assert hip.outcome(command, env) == hip.outcome(command, {**env, "GPUMAKE_DISABLE": "1"})
    assert hip.compiles() == {"compile gfx90a": "resumed", "host compile": "resumed"}
    assert hip.steps()["host code generation"] == "reused"


def test_cmake_launcher(clang, program):
    # Debian keeps this package where CMake does not look, and made it for another clang.
    clang.write("rocm/lib/cmake/hip-lang/hip-lang-config.cmake", "")
    clang.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(k HIP)\nadd_library(k OBJECT k.hip)\n",
    )
    settings = {
        "COMPILER": clang.compiler,
        "COMPILER_LAUNCHER": clang.gpumake.path,
        "COMPILER_ROCM_ROOT": clang.folder / "rocm",
        "ARCHITECTURES": "gfx90a",
        "FLAGS": " ".join(clang.flags),
    }
    clang.write("k.hip", PROGRAM)
    options = [f"-DCMAKE_HIP_{name}={value}" for name, value in settings.items()]
    for command in ([program("cmake"), "-GNinja", *options, "."], ["ninja"]):
        done = subprocess.run(command, cwd=clang.folder, env=clang.gpumake.env, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert clang.steps()["compile gfx90a"] == "ran"


def test_header_appears_among_many_that_were_missing(clang):
    names = [f"h{number}.h" for number in range(8)]
    for name in names:
        clang.write(f"second/{name}", "")
    clang.write("step.h", "".join(f"#include <{n}>\n" for n in names) + "#define STEP 1\n")
    clang.write("first/other", "")
    (clang.folder / "first/h0.h").symlink_to("../later.h")
    command = (*COMPILE, "-Ifirst", "-Isecond", "-MD")
    for name in ("later.h", "first/h5.h"):
        plain = clang.check_twice(*command)
        clang.check(*command, expect="hit", plain=plain)
        clang.write(name, "#warning found\n")
    assert clang.check(*command).err.count(b"warning: found") == 4
