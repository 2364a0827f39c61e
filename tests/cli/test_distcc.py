"""Steps on a real distccd give the compiler's own bytes, and run here if it cannot serve."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import servers
from oracle import ARCH, KERNEL, Oracle

pytestmark = pytest.mark.slow
COMPILE = ["-c", "k.cu", ARCH]
SOURCE = """\
#include <cassert>
namespace { __device__ float scale; }
static __global__ void wave(float *p) { int unused; assert(p); *p = sinf(*p) * scale; }
void start(float *p) { wave<<<1, 1>>>(p); }
"""


@pytest.fixture
def worker(gpumake, program):
    """worker(folder) has the tools in that folder, and becomes the one that gpumake uses."""
    program("distcc")

    def make(tools):
        server = servers.Distccd(gpumake.path, str(tools))
        gpumake.env |= server.env
        return server

    return make


def on_workers(oracle):
    return {label.split()[0] for label, how in oracle.steps().items() if how == "worker"}


@pytest.mark.parametrize(
    "flags, local",
    [
        ([], set()),
        (["-dc", "-dlto"], {"ptxas"}),
        (["-lineinfo"], {"ptxas"}),
        (["-G", "-Xfatbin=-compress=false"], {"ptxas"}),
    ],
)
def test_steps_run_on_the_worker(nvcc, worker, flags, local):
    nvcc.write("a b/k.cu", SOURCE)
    with worker(Path(nvcc.compiler).parent):
        plain = nvcc.check(*COMPILE, *flags, cwd="a b")
    assert on_workers(nvcc) == {"cudafe++", "cicc", "ptxas"} - local, nvcc.report()
    assert nvcc.stats()["steps_distributed"] == 3 - len(local)
    nvcc.check(*COMPILE, *flags, cwd="a b", plain=plain, expect="hit")


def test_a_working_folder_behind_a_link(nvcc, worker):
    nvcc.write("real/k.cu", SOURCE)
    (link := nvcc.folder / "link").symlink_to("real")
    with worker(Path(nvcc.compiler).parent):
        nvcc.check("-ptx", "-G", "k.cu", ARCH, cwd="link", env={"PWD": str(link)})
    assert "cicc" in on_workers(nvcc)


@pytest.mark.parametrize("flags", [["-MD"], ["-g", "-fgpu-rdc"]])
def test_hip_sources_are_lent_to_the_worker(gpumake, program, worker, flags):
    """The worker's user cannot enter the test's folder, if the tests run as root."""
    hipcc = Oracle(gpumake, program("hipcc"))
    compile = ["--offload-arch=gfx90a", "-c", "src/k.hip", "-Ifirst", "-Iinc", "-Wall", *flags]
    listing = subprocess.run(
        [hipcc.compiler, "-###", *compile[:1], "-c", "-xhip", os.devnull],
        capture_output=True,
        text=True,
    )
    clang = next(line.split('"')[1] for line in listing.stderr.splitlines() if '"-cc1"' in line)
    hipcc.write("inc/v.h", "#pragma once\nconstexpr int VALUE = 1;\n")
    includes = '#include <hip/hip_runtime.h>\n#include "v.h"\n#include "../inc/v.h"\n'
    hipcc.write("src/k.hip", includes + KERNEL.replace("1;", "VALUE; int unused;"))
    with worker(Path(clang).parent):
        plain = hipcc.check_twice(*compile)
        hipcc.write("first/v.h", "#warning this one comes first\n")
        assert hipcc.check(*compile).err != plain.err
    assert on_workers(hipcc) == {"compile", "host"}, hipcc.report()


def test_an_error_is_reported_as_the_compiler_does(nvcc, worker):
    with worker(Path(nvcc.compiler).parent):
        nvcc.write("k.cu", KERNEL + "int broken = missing;\n")
        nvcc.check(*COMPILE, status=2)
        nvcc.write("k.cu", KERNEL)
        nvcc.check(*COMPILE)
    assert "cicc" in on_workers(nvcc)


def test_a_worker_whose_nvcc_is_a_wrapper_script(nvcc, worker):
    nvcc.write("k.cu", KERNEL)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "nvcc").write_text(f'#!/bin/sh\nexec {nvcc.real_path()} "$@"\n')
        Path(folder, "nvcc").chmod(0o755)
        with worker(folder):
            nvcc.check(*COMPILE)
    assert on_workers(nvcc) == {"cudafe++", "cicc", "ptxas"}, nvcc.report()


def test_a_worker_with_another_toolkit_is_passed_over(gpumake, prefix, program, worker):
    nvcc = Oracle(gpumake, prefix("cuda12") / "bin/nvcc")
    nvcc.write("k.cu", KERNEL)
    with worker(Path(program("nvcc")).parent):
        nvcc.check(*COMPILE)
    assert not on_workers(nvcc)
    assert any("no worker served" in step.get("why", "") for step in nvcc.report()["steps"])


def test_a_variable_that_the_worker_lacks(nvcc, worker):
    nvcc.write("k.cu", KERNEL)
    with worker(Path(nvcc.compiler).parent):
        nvcc.check(*COMPILE, env={"NVVM_IR_VER_CHK": "0"})
    assert on_workers(nvcc) == {"cudafe++", "ptxas"}


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
def test_a_lost_worker(nvcc, worker, fault):
    nvcc.write("k.cu", KERNEL)
    with worker(Path(nvcc.compiler).parent) as server:
        server.signal(fault)
        nvcc.check(*COMPILE, env={"DISTCC_IO_TIMEOUT": "1"})
    assert not on_workers(nvcc)


def test_a_stall_is_told_from_a_step_that_was_quick_before(nvcc, worker):
    nvcc.write("k.cu", KERNEL)
    with worker(Path(nvcc.compiler).parent) as server:
        nvcc.check("-ptx", "k.cu", ARCH)
        assert on_workers(nvcc) == {"cicc"}
        server.signal(signal.SIGSTOP)
        nvcc.write("k.cu", KERNEL.replace("+= 1", "+= 2"))
        began = time.monotonic()
        nvcc.check("-ptx", "k.cu", ARCH)
    assert time.monotonic() - began < 300 and not on_workers(nvcc)


def test_steps_do_not_queue_for_a_stalled_worker(nvcc, worker):
    nvcc.write("k.cu", KERNEL)
    codes = [f"-gencode=arch=compute_{number},code=compute_{number}" for number in (80, 86, 90)]
    with worker(Path(nvcc.compiler).parent) as server:
        server.signal(signal.SIGSTOP)
        env = {"DISTCC_HOSTS": f"127.0.0.1:{server.port}/1", "DISTCC_IO_TIMEOUT": "8"}
        nvcc.check("-c", "k.cu", *codes, env=env)
    assert sum("timeout" in step.get("why", "") for step in nvcc.report()["steps"]) == 1
