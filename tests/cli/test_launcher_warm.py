"""Warm front ends and precompiled headers give nvcc's result, and cost only time when lost."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from oracle import ARCH, KERNEL, wait_for

slow = pytest.mark.slow
FRONT_ENDS = ("cudafe++", "cicc compute_80")
PREPROCESSORS = ("preprocess host", "preprocess compute_80")
COMMON = """\
#pragma once
#include <cassert>
#include <vector>
namespace { template <class T> struct Box { T value; }; }
static __device__ int calls;
template <class T> __device__ T twice(T x) { calls++; return x + x; }
template <class F> __device__ int apply(F f) { return f(); }
inline __device__ int one() { return apply([] { return 1; }); }
inline int count() { static int n = __COUNTER__; return n++; }
"""
BODY = """\
namespace {
__global__ void NAME(Box<int> *b) { assert(b); b->value = twice(__COUNTER__) + one(); }
}
const char *NAME_where[] = {__FILE__, __BASE_FILE__, __FILE_NAME__};
int NAME_run() { std::vector<int> v(count()); NAME<<<1, 1>>>(0); return __LINE__; }
"""
SOURCES = [
    ("a.cu", "", None),
    ("a_source_with_a_rather_long_name.v2.cu", "/* A comment\n" + " *\n" * 20 + " */\n", None),
    ("sub dir/b-b.cu", "// One line.\n", None),
    ("../c.cu", "\n", "sub dir"),
]
FLAGS = {
    "plain": ["-c", "-O2", "-MD"],
    "debug": ["-c", "-g", "-G"],
    "separate": ["-dc", "-dlto", "-lineinfo", "--extended-lambda", "-std=c++20"],
    "clang": ["-c", "-ccbin", "clang++"],
}


def background(oracle):
    """The process ids of this cache's checkpoints."""
    mark = f"GPUMAKE_CACHE_DIR={oracle.gpumake.cache}\0".encode()
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if mark in (folder / "environ").read_bytes():
                found.append(int(folder.name))
        except OSError:
            pass
    return found


def edit(oracle, number, *flags, **options):
    oracle.write("k.cu", "#include <vector>\n" + KERNEL.replace("+= 1", f"+= {number}"))
    oracle.check("-c", "k.cu", ARCH, *flags, **options)
    return oracle.steps()


@slow
@pytest.mark.parametrize("flags", FLAGS)
def test_other_sources_resume(each_nvcc, flags):
    each_nvcc.write("include/common.h", COMMON)
    for number, (name, comment, cwd) in enumerate(SOURCES):
        text = f'{comment}#include "common.h"\n' + BODY.replace("NAME_", f"f{number}_", 1)
        text = text.replace("NAME_run", f"f{number}_run").replace("NAME(", "k(")
        each_nvcc.write(os.path.normpath(Path(cwd or "", name)), text.replace("NAME<", "k<"))
        include = f"-I{each_nvcc.folder}/include"
        each_nvcc.check(*FLAGS[flags], ARCH, include, name, cwd=cwd)
        steps = each_nvcc.steps()
        assert {steps[label] for label in FRONT_ENDS} == {"resumed" if number else "ran"}


@slow
@pytest.mark.parametrize("flags", [["-lineinfo", "-MD"], ["-G", "-g"]], ids=["plain", "debug"])
def test_sources_share_what_their_own_headers_include(nvcc, flags):
    nvcc.write("common.h", "#include <iostream>\n" + COMMON)
    depths = []
    for name in ("a", "bb", "ccc"):
        own = f"inline __device__ int {name}() {{ int unused; return one(); }}\n"
        nvcc.write(f"{name}.cuh", f'#pragma once\n#include "common.h"\n{own}')
        nvcc.write(f"{name}.cu", f'#include "{name}.cuh"\n' + KERNEL.replace("= 1", f"= {name}()"))
        nvcc.check("-c", f"{name}.cu", ARCH, *flags)
        why = {step["label"]: step["why"] for step in nvcc.report()["steps"]}["cudafe++"]
        depths.append(why.partition("resumed after")[2])
    assert depths[0] < depths[1] < depths[2]


@slow
@pytest.mark.parametrize("flags", [["-lineinfo", "-MD"], ["-G", "-g"]], ids=["plain", "debug"])
def test_includes_that_add_no_text_do_not_part_sources(each_nvcc, flags):
    each_nvcc.write("common.h", "#include <cfloat>\n#include <iostream>\n" + COMMON)
    each_nvcc.write("wrapper.h", '#include <float.h>\n#include "common.h"\n')
    starts = ["", "#include <cfloat>\n#include <stdlib.h>\n", '#include "wrapper.h"\n']
    depths = []
    for number, start in enumerate(["", *starts]):
        each_nvcc.write(f"k{number}.cu", f'{start}#include "common.h"\n{KERNEL}')
        each_nvcc.check("-c", f"k{number}.cu", ARCH, *flags)
        why = {step["label"]: step["why"] for step in each_nvcc.report()["steps"]}
        depths.append(why["cudafe++"].partition("resumed after")[2])
    # With -G the count of lines shows in the output, so only the results can be equal.
    assert len(set(depths[1:])) == 1 or "-G" in flags


@slow
@pytest.mark.parametrize("flags", [["-G", "-MD"], ["-dlto", "-dc", "-g", "-Xcompiler=-g3"]])
def test_the_preprocessor_is_shared_whatever_the_opening_comment_says(nvcc, flags):
    body = "#include <vector>\n__global__ void k(int *p) { *p = [] { return __LINE__; }(); }\n"
    for name, comment in [("a.cu", "//***\n// One.\n//***\n\n"), ("b.cu", "/*\n * Two.\n */\n\n")]:
        nvcc.write(name, comment + body)
        nvcc.check("-c", name, ARCH, *flags)
    why = {step["label"]: step["why"] for step in nvcc.report()["steps"]}["preprocess host"]
    assert why.endswith("at line 6")


@slow
@pytest.mark.parametrize("comment", ["/* a /* b */\n", "// \u202e x\n"], ids=["nested", "bidi"])
def test_warning_about_the_opening_comment(nvcc, comment):
    nvcc.write("k.cu", f"{comment}#include <vector>\n{KERNEL}")
    assert b"warning" in nvcc.check("-c", "k.cu", ARCH, "-Xcompiler=-Wall").err


@slow
def test_raw_strings_in_a_header_keep_their_blank_lines_and_markers(nvcc):
    blank = 'R"(a\n' + "\n" * 12 + '#pragma b\n\n  \nc)"'
    marked = 'R"x(\n\n# 1 "inner.h" 1\n\n# 7 "inner.h" 2\n)"\n)x"'
    for number, text in enumerate((blank, marked)):
        nvcc.write("text.h", f"inline const char *text() {{ return {text}; }}\n#include <list>\n")
        nvcc.write("k.cu", f'#include "text.h"\nconst char *get{number}() {{ return text(); }}\n')
        nvcc.check("-c", "k.cu", ARCH)
    assert nvcc.steps()["cudafe++"] == "resumed"


@slow
def test_diagnostics_before_and_after_a_checkpoint(each_nvcc):
    each_nvcc.write(
        "noisy.h",
        "#include <vector>\ninline void early() { int unused; }\n"
        "template <class T> __device__ void late(T t) { t.absent(); }\n#include <list>\n",
    )
    for name, tail, status in [
        ("a.cu", "", 0),
        ("longer.cu", "static int idle;\n", 0),
        ("c.cu", "__global__ void broken() { late(1); }\n", 1),
    ]:
        each_nvcc.write(name, f'#include "noisy.h"\n{KERNEL}{tail}')
        assert b"unused" in each_nvcc.check("-c", name, ARCH, status=status).err
    assert each_nvcc.steps()["cudafe++"] == "resumed"


@slow
def test_headers_that_use_the_module_id_or_the_source_s_name(nvcc):
    nvcc.write(
        "eager.h",
        "#include <typeinfo>\nint defined_here = 1;\nnamespace { struct Own {}; }\n"
        "inline const char *own() { return typeid(Own).name(); }\n"
        "static const char *base = __BASE_FILE__;\n"
        "template <class F> __global__ void apply(F f) { f(); }\n"
        "inline void go() { apply<<<1, 1>>>([] __device__() {}); }\n#include <vector>\n",
    )
    for name in ("a.cu", "bb.cu", "sub/a.cu"):
        nvcc.write(
            name, '#include "eager.h"\nconst char *f() { go(); return *base ? own() : 0; }\n'
        )
        nvcc.check("-dc", name, ARCH, "--extended-lambda", "-I.")
    assert {nvcc.steps()[label] for label in FRONT_ENDS} == {"resumed"}


@slow
def test_a_header_that_needs_the_module_id_on_the_device_only(each_nvcc):
    each_nvcc.write(
        "ids.h",
        "#include <vector>\n#ifdef __CUDA_ARCH__\n__device__ int first() { return 1; }\n#endif\n"
        "#include <list>\nstatic __device__ int table[2];\n#include <map>\n",
    )
    for name, function in [("a.cu", "a"), ("b.cu", "b"), ("b.cu", "c"), ("b.cu", "d")]:
        each_nvcc.write(name, f'#include "ids.h"\n__global__ void {function}() {{ table[0]++; }}\n')
        each_nvcc.check("-dc", name, ARCH)
    assert each_nvcc.steps()["cicc compute_80"] == "resumed"


@slow
@pytest.mark.parametrize(
    "text",
    [
        "#ifndef A\n#define A\n#include <vector>\n#include __FILE__\n#else\nint inner;\n#endif\n",
        '#include <vector>\n#line 2 "other.cu"\n#include <list>\nint line = __LINE__;\n',
        "#include <vector> /* over\n#include <map>\ntwo lines */\nint line = __LINE__;\n",
        "using Size = unsigned long;\n#include <vector>\nSize size = __LINE__;\n",
        "#include <vector>\nint line = __LINE__; \\\n",
    ],
    ids=["itself", "line", "comment", "code first", "backslash"],
)
def test_unusual_starts(nvcc, text):
    for number in (1, 2):
        nvcc.write(
            "k.cu", text.replace("int ", f"int v{number}, ").replace("Size s", f"Size s{number}")
        )
        nvcc.check("-c", "k.cu", ARCH, "-MD")


@slow
@pytest.mark.parametrize("header", ["struct A { int x; }\n", "namespace open {\n"])
def test_a_source_that_ends_with_a_broken_header(nvcc, header):
    nvcc.write("broken.h", header)
    nvcc.write("k.cu", '#include "broken.h"\n')
    nvcc.check("-c", "k.cu", ARCH, status=2)


@slow
def test_only_variables_that_are_read_keep_a_checkpoint_from_serving(nvcc):
    nvcc.write("other/vector", "int from_other;\n")
    edit(nvcc, 1)
    steps = edit(nvcc, 2, env={"UNRELATED": "1"})
    assert {steps[label] for label in FRONT_ENDS + PREPROCESSORS} == {"resumed"}
    edit(nvcc, 3, env={"CPATH": "other"})


@slow
def test_a_changed_header_ends_its_checkpoint(nvcc):
    for value, body in [(1, 1), (1, 2), (2, 3), (2, 4)]:
        if body % 2:
            nvcc.write("v.h", f"#include <list>\n#define VALUE {value}\n")
        nvcc.write("k.cu", f'#include <vector>\n#include "v.h"\nint v = VALUE + {body};\n')
        nvcc.check("-c", "k.cu", ARCH)
        why = {step["label"]: step["why"] for step in nvcc.report()["steps"]}
        assert ("at line 3" in why["preprocess host"]) == (body % 2 == 0)


@slow
@pytest.mark.parametrize("flags", [["-c"], ["-dc", "-O3"]], ids=["plain", "separate"])
def test_the_host_compile_gets_a_precompiled_header(each_nvcc, flags):
    def host_edit(number, tail=""):
        text = f"#include <iostream>\n#include <map>\n{KERNEL}{tail}"
        text += f"void show() {{ std::map<int, int> m; std::cout << m[{number}]; }}\n"
        each_nvcc.write("k.cu", text)
        each_nvcc.check(*flags, "k.cu", ARCH, "-Xcompiler=-Wall")
        return each_nvcc.steps()["host compile"]

    def header():
        return list(each_nvcc.gpumake.cache.glob("*/store/*/*-f"))

    def has_ended():
        lines = [Path(f"/proc/{pid}/cmdline").read_bytes() for pid in background(each_nvcc)]
        return not any(b"--precompile" in line for line in lines)

    assert [host_edit(1), host_edit(2)] == ["ran", "ran"]
    [path] = wait_for(header, 600)
    wait_for(has_ended)
    assert host_edit(3) == "resumed"
    with open(path, "r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"damage")
    assert host_edit(4) == "ran"
    assert host_edit(5, "int compare(int a, unsigned b) { return a < b; }\n") == "ran"


def test_edits_resume_until_stopped(nvcc):
    edit(nvcc, 1)
    steps = edit(nvcc, 2)
    assert {steps[label] for label in FRONT_ENDS + PREPROCESSORS} == {"resumed"}
    assert "resumed after" in nvcc.gpumake("explain", "k.o").stdout
    assert nvcc.stats()["warm_memory_bytes"] > 100 << 20
    for pid in background(nvcc):
        held = [os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()]
        assert not [name for name in held if name.startswith("pipe:")]
    nvcc.gpumake("cache", "stop")
    assert background(nvcc) == []
    assert nvcc.stats()["warm_memory_bytes"] == 0
    assert edit(nvcc, 3)["cudafe++"] == "ran"


@slow
def test_killed_checkpoints_cost_only_time(nvcc):
    edit(nvcc, 1)
    for pid in background(nvcc):
        os.kill(pid, signal.SIGKILL)
    assert edit(nvcc, 2)["cudafe++"] == "ran"
    assert edit(nvcc, 3)["cudafe++"] == "resumed"


@pytest.fixture
def edited(nvcc):
    nvcc.gpumake.env["GPUMAKE_WARM_MEMORY"] = "2G"
    edit(nvcc, 1)


def spare(oracle):
    """Waits until a spare is ready, and returns its process id."""

    def listener():
        for path in oracle.gpumake.cache.glob("*/warm/*/+*.ready"):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as probe, chdir(path.parent):
                probe.connect(path.stem)
                peer = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4)
                return int.from_bytes(peer, sys.byteorder)

    return wait_for(listener)


@slow
def test_a_spare_serves_one_edit(nvcc, edited):
    for number in (2, 3):
        pid = spare(nvcc)
        edit(nvcc, number)
        assert "from a spare" in nvcc.gpumake("explain").stdout
        wait_for(lambda used=pid: used not in background(nvcc))


@slow
def test_without_its_spare_a_checkpoint_serves(nvcc, edited):
    os.kill(pid := spare(nvcc), signal.SIGKILL)
    wait_for(lambda: pid not in background(nvcc))
    steps = edit(nvcc, 2)
    assert {steps[label] for label in FRONT_ENDS} == {"resumed"}


@slow
def test_a_spare_ends_with_its_checkpoint(nvcc, edited):
    pid = spare(nvcc)
    os.kill(int(Path(f"/proc/{pid}/stat").read_text().split()[3]), signal.SIGKILL)
    wait_for(lambda: pid not in background(nvcc))
    edit(nvcc, 2)


@slow
def test_checkpoints_end_with_their_cache(nvcc):
    edit(nvcc, 1)
    subprocess.run(["rm", "-rf", nvcc.gpumake.cache], check=True)
    wait_for(lambda: not background(nvcc))


@slow
@pytest.mark.parametrize("megabytes", [0, 50, 300])
def test_the_memory_budget(nvcc, megabytes):
    for number in (1, 2):
        edit(nvcc, number, f"-DUNIQUE={number}", env={"GPUMAKE_WARM_MEMORY": f"{megabytes}M"})
        assert nvcc.stats()["warm_memory_bytes"] <= megabytes << 20
    assert bool(background(nvcc)) == bool(megabytes)
