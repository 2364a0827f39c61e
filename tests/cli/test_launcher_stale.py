"""Whatever changes nvcc's output changes gpumake's, and nothing else makes a step run."""

import os
import shutil
import subprocess
import threading

import pytest
from oracle import ARCH, KERNEL

pytestmark = pytest.mark.slow
COMPILE = ["-c", "k.cu", ARCH]


def check_change(oracle, change, *args, env=None):
    """The object is a hit before `change`, and nvcc's new one after it."""
    args = [*COMPILE, *args]
    oracle.ours(*args, env=env)
    old = oracle.ours(*args, env=env)
    assert oracle.report()["outcome"] == "hit"
    env = {**(env or {}), **(change() or {})}
    assert oracle.check(*args, env=env).files != old.files


def rewrite(oracle, name, text):
    return lambda: oracle.write(name, text) and None


@pytest.mark.parametrize("guard", ["#ifndef", "#ifdef"])
def test_an_edit_that_one_side_sees(nvcc, guard):
    text = (
        f"__host__ __device__ int f() {{\n{guard} __CUDA_ARCH__\nreturn 1;\n#endif\nreturn 0; }}\n"
    )
    text += "__global__ void k(int *p) { *p = f(); }\n"
    nvcc.write("k.cu", text)
    check_change(nvcc, rewrite(nvcc, "k.cu", text.replace("return 1", "return 2")))


@pytest.mark.parametrize("dates", [(0, 9), (9, 0)], ids=["parting", "meeting"])
def test_pragma_once_tells_copies_apart_by_their_dates(nvcc, dates):
    def set_date(name, second):
        os.utime(nvcc.folder / name, (1e9 + second, 1e9 + second))

    for name, second in [("v.h", 0), ("copy/v.h", dates[0])]:
        nvcc.write(name, "#pragma once\n#pragma GCC system_header\n+ 1\n")
        set_date(name, second)
    nvcc.write("k.cu", 'int value = 0\n#include "v.h"\n#include "copy/v.h"\n;\n')
    check_change(nvcc, lambda: set_date("copy/v.h", dates[1]))


def test_a_header_with_its_old_size_and_date(nvcc):
    header = nvcc.write("v.h", "int value = 1;\n")
    nvcc.write("k.cu", '#include "v.h"\n#include <cstdio>\n' + KERNEL)
    old = header.stat()

    def change():
        header.write_text("int value = 2;\n")
        os.utime(header, ns=(old.st_atime_ns, old.st_mtime_ns))

    check_change(nvcc, change)


@pytest.mark.parametrize("place", ["early/lib/v.h", "absent/lib/v.h", "lib/v.h"])
def test_a_new_header_hides_the_old(nvcc, place):
    nvcc.write("early/lib/other.h", "")
    nvcc.write("late/lib/v.h", "int value = 1;\n")
    nvcc.write("k.cu", '#include "lib/v.h"\n#include <vector>\n' + KERNEL)
    check_change(nvcc, rewrite(nvcc, place, "int value = 2;\n"), "-Iabsent", "-Iearly", "-Ilate")


@pytest.mark.parametrize("host", ["g++", "clang++"])
def test_has_include(nvcc, program, host):
    nvcc.write("inc/a/other.h", "")
    nvcc.write("k.cu", "#if __has_include(<a/b.h>)\nint extra;\n#endif\n" + KERNEL)
    check_change(nvcc, rewrite(nvcc, "inc/a/b.h", ""), "-Iinc", "-ccbin", program(host))


def test_a_link_on_the_system_include_path_is_moved(nvcc):
    nvcc.write("1/v.h", "int value = 1;\n")
    nvcc.write("2/v.h", "int value = 2;\n")
    link = nvcc.folder / "the-current-version"
    link.symlink_to("1")
    nvcc.write("k.cu", "#include <v.h>\n#include <vector>\n" + KERNEL)
    check_change(nvcc, lambda: link.unlink() or link.symlink_to("2"), "-isystem", link)


@pytest.mark.parametrize(
    "variable, value",
    [
        ("NVCC_APPEND_FLAGS", "-DV=2"),
        ("NVCC_PREPEND_FLAGS", "-Xcompiler -fPIC"),
        ("PTXAS_FLAGS", "-O0"),
        ("CPATH", "other"),
        ("NVCC_CCBIN", "clang++"),
    ],
)
def test_the_environment(nvcc, variable, value):
    nvcc.write("other/v.h", "")
    text = "#if V || __has_include(<v.h>)\nint extra;\n#endif\nint g; int *f() { return &g; }\n"
    nvcc.write("k.cu", text + KERNEL)
    check_change(nvcc, lambda: {variable: value})


def test_the_host_compiler_is_replaced(nvcc, program):
    def wrapper(folder, flags):
        nvcc.write(f"{folder}/gcc", f'#!/bin/sh\nexec {program("gcc")} {flags} "$@"\n').chmod(0o755)

    nvcc.write("k.cu", KERNEL)
    env = {"PATH": f"{nvcc.folder}/a:{nvcc.folder}/b:{nvcc.gpumake.env['PATH']}"}
    check_change(nvcc, lambda: wrapper("b", "-O1"), env=env)
    check_change(nvcc, lambda: wrapper("b", "$LEVEL"), env=env)
    check_change(nvcc, lambda: {"LEVEL": "-O2"}, env=env)
    check_change(nvcc, lambda: wrapper("a", "-Os"), env=env)


def test_a_file_that_the_assembler_reads(nvcc):
    nvcc.write("blob", "one")
    nvcc.write("k.cu", 'asm(".data; .incbin \\"blob\\"; .text");\n' + KERNEL)
    check_change(nvcc, rewrite(nvcc, "blob", "two"))


def test_the_time_of_day_is_never_cached(nvcc):
    nvcc.write("k.cu", "const char *when = __TIME__;\n" + KERNEL)
    for _ in range(2):
        nvcc.ours(*COMPILE)
        assert nvcc.report()["outcome"] == "miss"
    check_change(nvcc, lambda: {"SOURCE_DATE_EPOCH": "2000"}, env={"SOURCE_DATE_EPOCH": "1000"})


@pytest.mark.parametrize("name", ["k.cu", "v.h"])
def test_a_file_saved_during_the_compile(nvcc, name):
    """The preprocessor waits on a pipe after it has read both files, while one is saved."""
    texts = {"k.cu": '#include "v.h"\n#include "gate"\nint a = 1;\n', "v.h": "int b = 1;\n"}
    for path, text in texts.items():
        nvcc.write(path, text)
    gate = nvcc.folder / "gate"
    os.mkfifo(gate)

    def save():
        with open(gate, "w"):
            nvcc.write(name, texts[name].replace("= 1", "= 2"))
            gate.unlink()
            gate.write_text("")

    thread = threading.Thread(target=save)
    thread.start()
    nvcc.gpumake(nvcc.compiler, *COMPILE, "-o", "/dev/null", env={"GPUMAKE_JOBS": "1"})
    thread.join()
    nvcc.check(*COMPILE)
    nvcc.write(name, texts[name])
    nvcc.check(*COMPILE)


def test_line_numbers_where_they_matter(nvcc):
    kernel = KERNEL.replace("+= 1;", "+= 1;\n")
    for tail, flags in [("int line() { return __builtin_LINE(); }\n", []), ("", ["-g"])]:
        nvcc.write("k.cu", KERNEL + tail)
        check_change(nvcc, rewrite(nvcc, "k.cu", kernel + tail), *flags)


def test_module_ids_differ_between_outputs(nvcc):
    nvcc.write("k.cu", "namespace { int g; __global__ void k() {} }\n")
    for output in ("a.o", "b.o", "b.o"):
        nvcc.gpumake(nvcc.compiler, "-dc", "-w", "k.cu", ARCH, "-o", output)
    assert nvcc.report()["outcome"] == "hit"
    subprocess.run(["ld", "-r", "a.o", "b.o", "-o", "both.o"], cwd=nvcc.folder, check=True)
    subprocess.run([nvcc.compiler, ARCH, "-dlink", "a.o", "b.o"], cwd=nvcc.folder, check=True)


def test_a_module_id_that_the_device_pass_gets_differently(nvcc):
    text = "#ifndef __CUDA_ARCH__\nint only_host = 1;\n#endif\nstatic __device__ int v;\n" + KERNEL
    for edit in ("+= 1", "+= 2"):
        nvcc.write("k.cu", text.replace("+= 1", edit + " + v++"))
        nvcc.check("-dc", "k.cu", ARCH)


def test_edits_reuse_the_other_steps(each_nvcc):
    def ran_after(text, *flags):
        each_nvcc.write("k.cu", text)
        each_nvcc.check("-c", "k.cu", "-O2", "-gencode=arch=compute_80,code=sm_80", *flags)
        steps = each_nvcc.steps().items()
        return {n for n, how in steps if how in ("ran", "resumed") and "preprocess" not in n}

    ran_after(KERNEL)
    front_ends = {"cudafe++", "cicc compute_80"}
    longer = KERNEL.replace("+= 1;", "+= 1;\n    values[0] *= 5;\n")
    assert ran_after(longer) == front_ends | {"ptxas sm_80", "fatbinary"}
    edited = longer.replace("return 7", "return 8")
    assert ran_after(edited) == front_ends | {"host compile"}
    assert ran_after(edited + "// a comment\n") == set()
    added = {"cicc compute_90", "ptxas sm_90", "fatbinary", "host compile"}
    assert ran_after(edited, "-gencode=arch=compute_90,code=sm_90") == added


def test_other_flags_for_the_same_output(nvcc):
    nvcc.write("k.cu", KERNEL)
    for flag in ("-O1", "-G", "-rdc=true"):
        nvcc.check(*COMPILE, flag)


def test_a_static_kernel_and_one_more_architecture(nvcc):
    nvcc.write("k.cu", "static __global__ void k() {}\nstatic void *keep = (void *)k;\n")
    flags = ["-dc", "-w", "k.cu", "-gencode=arch=compute_80,code=sm_80"]
    nvcc.gpumake(nvcc.compiler, *flags)
    nvcc.gpumake(nvcc.compiler, *flags, "-gencode=arch=compute_90,code=sm_90")
    assert {nvcc.steps()[n] for n in ("cudafe++", "cicc compute_80", "ptxas sm_80")} == {"reused"}
    for arch in ("sm_80", "sm_90"):
        subprocess.run([nvcc.compiler, "-arch", arch, "-dlink", "k.o"], cwd=nvcc.folder, check=True)


def test_hits_survive_what_does_not_matter(nvcc, program):
    nvcc.gpumake.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # which cannot work under strace
    header = nvcc.write("v.h", "int value = 1;\n")
    nvcc.write("k.cu", '#include "v.h"\n' + KERNEL)
    first = nvcc.check(*COMPILE, "-MD")
    header.write_text("int value = 2;\n")
    nvcc.ours(*COMPILE, "-MD")
    header.write_text("int value = 1;\n")
    nvcc.write("unrelated.h", "")
    nvcc.check(*COMPILE, "-MD", expect="hit", plain=first, env={"UNRELATED": "1", "TERM": "dumb"})
    nvcc.check(*COMPILE, "-MD", "-o", "elsewhere.o", expect="hit")

    log = nvcc.gpumake.cache.parent / "calls"
    strace = [program("strace"), "-f", "-qq", "-e", "trace=execve", "-o", log]
    assert nvcc.outcome([*strace, nvcc.gpumake.path, nvcc.compiler, *COMPILE, "-MD"]) == first
    assert log.read_text().count("execve(") == 1


def test_the_same_source_in_another_folder(nvcc):
    nvcc.write("a/k.cu", "namespace { __global__ void own() {} }\nvoid *p = (void *)own;\n")
    shutil.copytree(nvcc.folder / "a", nvcc.folder / "b")
    for folder in ("a", "b"):
        nvcc.check(*COMPILE, "-g", "-lineinfo", cwd=folder)


def test_line_information_has_the_sources_date(nvcc):
    source = nvcc.write("k.cu", KERNEL)
    check_change(nvcc, lambda: os.utime(source, (1e9, 1e9)), "-lineinfo")
    assert nvcc.steps()["cicc compute_80"] == "reused"
