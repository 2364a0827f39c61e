"""`gpumake nvcc` leaves what nvcc leaves: files, messages and status."""

import subprocess

import pytest
from oracle import ARCH, KERNEL

slow = pytest.mark.slow
TWO = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=[sm_90,compute_90]"]
HEADER = """\
#include <cstdio>
#define FACTOR 3
template <class F> __device__ int apply(F f) { return f(); }
inline __device__ int three() { return apply([] { return 3; }); }
"""
SOURCE = """\

#include "local.h"

namespace { __global__ void hidden(float *x) { *x *= FACTOR; } }
static __device__ int counter;
__managed__ int shared_value;
template <class T> __global__ void bump(T *x) { *x += apply([] { return ++counter; }) + three(); }
const char *where() { return __FILE__; }
void run(float *x) { hidden<<<1, 1>>>(x); bump<<<1, 1>>>(x); }
"""
CMAKE = (
    "-forward-unknown-to-host-compiler -Dlib_EXPORTS -O3 -DNDEBUG -std=c++17 -fPIC -Wall "
    "--generate-code=arch=compute_80,code=[compute_80,sm_80] -MD -MT out/k.o -MF out/k.o.d -x cu "
    "-c -o out/k.o"
)
MESON = (
    "-Iout -Xcompiler=-Wall,-Winvalid-pch,-Wnon-virtual-dtor -g -O0 -Xcompiler=-fPIC -arch=sm_80 "
    "-MD -MT out/k.o -MF out/k.o.d -o out/k.o -c"
)
PYTORCH = (
    "--generate-dependencies-with-compile --dependency-output out/k.o.d -DTORCH_EXTENSION_NAME=k "
    '-DPYBIND11_COMPILER_TYPE=\\"_gcc\\" -isystem out -c -o out/k.o --expt-relaxed-constexpr '
    "--compiler-options '-fPIC' -gencode=arch=compute_80,code=sm_80 -std=c++17"
)
ON_BOTH_TOOLKITS = {
    "two architectures": ["-c", *TWO, "-MD", "-O2"],
    "separate": ["-dc", ARCH],
    "lto": ["-dc", "-dlto", ARCH],
    "device debug": ["-c", ARCH, "-g", "-G"],
    "line info": ["-c", ARCH, "-lineinfo"],
    "keep": ["-c", *TWO, "--keep"],
    "clang": ["-c", ARCH, "-ccbin", "clang++", "-O2", "-MD"],
}
COMMANDS = {
    "ptx": ["-ptx", ARCH, "-MD"],
    "ptx with source": ["-ptx", ARCH, "-lineinfo", "-src-in-ptx"],
    "cubin": ["-cubin", ARCH, "-MMD", "-MP"],
    "debug cubin": ["-cubin", ARCH, "-G"],
    "ptxas debug": ["-cubin", ARCH, "-lineinfo", "-Xptxas", "--device-debug"],
    "lto only": ["-dc", "-gencode", "arch=compute_80,code=lto_80"],
    "fatbin": ["-fatbin", *TWO],
    "optix": ["-optix-ir", ARCH],
    "ptx only": ["-c", "-gencode", "arch=compute_90,code=compute_90"],
    "keep folder": ["-dc", ARCH, "-g", "-G", "--keep", "--keep-dir", "out"],
    "output folder": ["-c", ARCH, "-odir", "out", "-MD", "-MT", "a b"],
    "threads": ["-c", *TWO, "-t0"],
    "split": ["-c", ARCH, "--split-compile", "2", "-Ofc", "max"],
    "odd words": ["-c", ARCH, "-Xcompiler", ',"-W","-Wall"', '-DS=\\"a\\"', "-Ia b"],
    "host lto": ["-c", ARCH, "-g", "-Xcompiler=-flto,-frandom-seed=1"],
    "sanitizer": ["-c", ARCH, "-Xcompiler=-fsanitize=undefined"],
    "clang sanitizer": ["-c", ARCH, "-ccbin", "clang++", "-Xcompiler=-fsanitize=address"],
    "clang warnings": ["-c", ARCH, "-ccbin", "clang++", "-Xcompiler=-Weverything"],
    "long long": ["-c", ARCH, "-Xcompiler=-Wlong-long"],
    "clang debug": ["-dc", ARCH, "-ccbin", "clang++", "-g"],
    "cmake": CMAKE.split(),
    "meson": MESON.split(),
    "pytorch": PYTORCH.split(),
}


def write_source(oracle):
    oracle.write("local.h", HEADER)
    oracle.write("k.cu", SOURCE)
    (oracle.folder / "out").mkdir()


@slow
@pytest.mark.parametrize("name", ON_BOTH_TOOLKITS)
def test_main_commands(each_nvcc, program, name):
    program("clang++") if name == "clang" else None
    write_source(each_nvcc)
    each_nvcc.check_twice(*ON_BOTH_TOOLKITS[name], "k.cu")


@slow
@pytest.mark.parametrize("name", COMMANDS)
def test_other_commands(nvcc, program, name):
    program("clang++") if "clang" in name else None
    write_source(nvcc)
    nvcc.check_twice(*COMMANDS[name], "k.cu")


def test_options_files_and_variables(nvcc):
    nvcc.write("k.cu", KERNEL + "int value = VALUE;\n")
    nvcc.write("inner", '-MD -MT "the target"\r\n')
    nvcc.write("outer", f"-DVALUE=1 {ARCH}\n--options-file inner\n")
    nvcc.check_twice("-c", "k.cu", "--options-file", "outer", env={"NVCC_APPEND_FLAGS": "-MP -t 2"})
    nvcc.write("outer", f"-DVALUE=2 {ARCH}\n")
    nvcc.check("-c", "k.cu", "--options-file", "outer")


@slow
@pytest.mark.parametrize("flag", ["-MD", "-MMD"])
def test_dependency_files(each_nvcc, flag):
    for name in ("both.h", "first_user.h", "first_system.h", "device.h", "host.h", "a b/h#$x.h"):
        each_nvcc.write(name, "")
    each_nvcc.write("marked.h", '#pragma GCC system_header\n#include "both.h"\n')
    each_nvcc.write("sys/s.h", '#include "first_user.h"\n#include "first_system.h"\n')
    each_nvcc.write(
        "d e.cu",
        '#include "first_user.h"\n#include <s.h>\n#include "first_system.h"\n#include "marked.h"\n'
        '#include "h#$x.h"\n#ifdef __CUDA_ARCH__\n#include "device.h"\n#else\n#include "host.h"\n'
        f'#endif\n#line 5 "later.h"\nint a;\n#line 1 "start.h"\n{KERNEL}',
    )
    each_nvcc.check_twice(
        "-c", "d e.cu", ARCH, "-Ia b", "-I.", "-isystem", "sys", flag, "-MP", "-g"
    )


WARNINGS = """\
#warning from the preprocessor
__global__ void kernel(int *values) { int unused; *values = 1; }
int compare(int a, unsigned b) { return a < b; }
"""


@slow
def test_warnings_keep_their_order(each_nvcc):
    each_nvcc.write("k.cu", WARNINGS)
    args = ["-c", "k.cu", *TWO, "-Xcompiler=-Wall", "-Xptxas=-warn-lmem-usage"]
    assert each_nvcc.check_twice(*args).err.count(b"warning") >= 5
    each_nvcc.write("k.cu", "\n\n" + WARNINGS)
    assert b"k.cu:5:" in each_nvcc.check(*args).err


@slow
def test_a_pedantic_host_compiler_warns_of_every_line_marker(each_nvcc):
    each_nvcc.write("k.cu", "#include <vector>\n" + KERNEL)
    each_nvcc.ours("-c", "k.cu", ARCH, "-MD")
    plain = each_nvcc.check_twice("-c", "k.cu", ARCH, "-MD", "-Xcompiler=-Wpedantic")
    assert b"line directive" in plain.err


ERRORS = {
    "preprocessor": ('#include "absent.h"\n', 1),
    "front end": ("unknown_type x;\n", 2),
    "device only": ("#ifdef __CUDA_ARCH__\n__global__ void k() { nothing; }\n#endif\n", 1),
    "ptxas": ('__global__ void k() { asm("frobnicate;"); }\n', 255),
    "host": ("int compare(int a, unsigned b) { return a < b; }\n", 1),
}


@pytest.mark.parametrize("name", ERRORS)
def test_errors(nvcc, name):
    text, status = ERRORS[name]
    nvcc.write("k.cu", "int first_definition = 1;\n" + text)
    args = ["-c", "k.cu", *TWO, "-MD", "-Xcompiler=-Werror=sign-compare"]
    plain = nvcc.check(*args, status=status)
    nvcc.check(*args, status=status, plain=plain)


@slow
def test_an_error_with_threads_or_keep(nvcc):
    nvcc.write("k.cu", ERRORS["device only"][0] + KERNEL)
    nvcc.check("-c", "k.cu", *TWO, "-t2", status=255, expect="fallback")
    nvcc.check("-c", "k.cu", *TWO, "--keep", status=1)


@slow
def test_messages_have_colours_on_a_terminal(nvcc, program):
    nvcc.write("k.cu", WARNINGS)
    command = f"{nvcc.compiler} -c k.cu {ARCH} -Xcompiler=-Wall"
    script, env = [program("script"), "-qec"], {"TERM": "xterm"}
    plain = nvcc.outcome([*script, command, "/dev/null"], env)
    assert b"\x1b[" in plain.out
    nvcc.check("-c", "k.cu", ARCH, "-Xcompiler=-Wall", env=env)
    assert nvcc.outcome([*script, f"{nvcc.gpumake.path} {command}", "/dev/null"], env) == plain


def test_compile_and_link(nvcc):
    nvcc.write("k.cu", KERNEL)
    nvcc.write("main.cpp", "int launch(int *);\nint main() { return launch(0) - 7; }\n")
    libraries = f"-L{nvcc.gpumake('find', 'cudart', '--libs').stdout.split('-L')[-1].split()[0]}"
    args = [
        ARCH,
        "k.cu",
        "main.cpp",
        "-o",
        "app",
        libraries,
        "-Xlinker=--build-id=none",
        "-rdc=true",
    ]
    nvcc.check_twice(*args)
    nvcc.gpumake(nvcc.compiler, *args)
    subprocess.run(nvcc.folder / "app", check=True)


@slow
def test_several_sources_and_side_files(nvcc):
    nvcc.write("k.cu", KERNEL)
    nvcc.write("sub/other.cu", KERNEL)
    nvcc.write("plain.c", "int plain(void) { return 1; }\n")
    nvcc.check_twice("-c", ARCH, "-MD", "k.cu", "sub/other.cu", "plain.c")
    for _ in range(2):
        assert "k.su" in nvcc.check("-c", ARCH, "k.cu", "-Xcompiler=-fstack-usage").files


@slow
@pytest.mark.parametrize("form", ["crlf", "mark", "latin-1", "no newline", "name"])
def test_sources_as_people_save_them(nvcc, form):
    text = b"#include <cstdio> // note\n" + KERNEL.encode()
    name = "dossier été/my kernel.cu" if form == "name" else "k.cu"
    saved = {
        "crlf": text.replace(b"\n", b"\r\n"),
        "mark": b"\xef\xbb\xbf" + text,
        "latin-1": text.replace(b"note", b"\xe9t\xe9"),
        "no newline": text.rstrip(),
    }.get(form, text)
    for edit in (b"+= 1", b"+= 2"):
        nvcc.write(name, saved.replace(b"+= 1", edit))
        nvcc.check("-c", name, ARCH, "-MD")
    assert nvcc.steps()["cudafe++"] == "resumed"


def newer_nvcc(oracle, line):
    """An nvcc that lists one more line, and takes the flag --novel."""
    script = oracle.write(
        "bin/nvcc",
        f'#!/bin/bash\nargs=(); for a; do [ "$a" = --novel ] || args+=("$a"); done\n'
        f'{oracle.compiler} "${{args[@]}}" || exit\n'
        f"[ \"$1\" != --dryrun ] || echo '{line}' >&2\n",
    )
    script.chmod(0o755)
    oracle.compiler = str(script)


def test_what_is_not_understood_is_left_to_nvcc(nvcc):
    nvcc.write("k.cu", KERNEL)
    newer_nvcc(nvcc, "#$ newtool k.o")
    plain = nvcc.check("-c", "k.cu", ARCH, expect="fallback")
    nvcc.compiler = nvcc.folder.joinpath("bin/nvcc").read_text().splitlines()[2].split()[0]
    newer_nvcc(nvcc, "#$ NEW_SETTING=1")
    nvcc.check("-c", "k.cu", ARCH, "--novel", expect="fallback", plain=plain)
    nvcc.check("-c", "k.cu", "--no-such-option", expect="fallback", status=1)
    assert nvcc.stats()["fallback_reasons"] == {
        "unknown step: newtool": 1,
        "unknown option --novel": 1,
        "the compiler did not list its steps": 1,
    }


def test_a_variable_that_asks_gcc_for_dependencies(nvcc):
    nvcc.write("k.cu", KERNEL)
    nvcc.check("-ptx", "k.cu", ARCH, env={"DEPENDENCIES_OUTPUT": "k.dep"}, expect="fallback")


def test_a_source_is_not_replaced(nvcc):
    source = nvcc.write("s.cpp", "int f() { return 1; }\n")
    nvcc.check("-c", "s.cpp", "-o", "s.cpp", status=1, expect="fallback")
    assert source.read_text() == "int f() { return 1; }\n"


def test_queries_links_and_disabling(nvcc):
    assert nvcc.ours("--version") == nvcc.plain("--version")
    nvcc.write("k.cu", KERNEL)
    assert nvcc.ours("-M", "k.cu") == nvcc.plain("-M", "k.cu")
    assert nvcc.ours("-ptx", "k.cu", env={"GPUMAKE_DISABLE": "1"}) == nvcc.plain("-ptx", "k.cu")
    stats = nvcc.stats()
    assert (stats["not_compiles"], stats["misses"], stats["fallbacks"]) == (2, 0, 0)
    assert "not on PATH" in nvcc.gpumake("nvcc-absent", status=127).stderr


def test_a_link_named_nvcc(nvcc):
    nvcc.write("k.cu", KERNEL)
    (nvcc.folder / "links").mkdir()
    (nvcc.folder / "links/nvcc").symlink_to(nvcc.gpumake.path)
    env = {"PATH": f"{nvcc.folder}/links:{nvcc.gpumake.env['PATH']}"}
    assert nvcc.outcome(["nvcc", "-ptx", "k.cu"], env) == nvcc.plain("-ptx", "k.cu")
    assert nvcc.outcome([nvcc.gpumake.path, "nvcc", "-ptx", "k.cu"], env).status == 0
    assert (nvcc.stats()["misses"], nvcc.stats()["hits"]) == (1, 1)
