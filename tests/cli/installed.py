"""The wheel, built from this checkout and installed outside it, for the tests of the fronts."""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

ROOT = Path(__file__).resolve().parents[2]
PIP_INSTALL = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--ignore-installed"]

# scaled(x) runs on the host, so that a machine with no GPU can tell which source was compiled.
KERNEL = """\
#include "factor.cuh"
__global__ void scale(int *p) { *p *= FACTOR; }
void launch(int *p) { scale<<<1, 1>>>(p); }
extern "C" int scaled(int x) { return x * FACTOR + cudaSuccess; }
"""
MAIN = '#include <stdio.h>\nint scaled(int);\nint main(void) { printf("%d", scaled(7)); }\n'
PROJECT = {"kernel.cu": KERNEL, "factor.cuh": "#define FACTOR 2\n", "main.c": MAIN}


def sections(path):
    with open(path, "rb") as file:
        return [section.name for section in ELFFile(file).iter_sections()]


def dynamic_tags(path, name):
    with open(path, "rb") as file:
        tags = ELFFile(file).get_section_by_name(".dynamic").iter_tags(f"DT_{name.upper()}")
        return [getattr(tag, name) for tag in tags]


class User:
    """Runs commands in a test's folder, with an install of gpumake first on PATH."""

    def __init__(self, gpumake, prefix):
        self.folder = gpumake.folder
        self.prefix = prefix
        (site,) = prefix.glob("lib/python*/*-packages")
        path = f"{prefix}/bin:{os.environ['PATH']}"
        modules = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
        self.env = {**gpumake.env, "PATH": path, "PYTHONPATH": modules}

    def __call__(self, *words, status=0, **env):
        """Standard output and standard error together."""
        result = subprocess.run(
            list(map(str, words)),
            cwd=self.folder,
            env={**self.env, **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert result.returncode == status, result.stdout
        return result.stdout

    def python(self, code, **options):
        return self(sys.executable, "-c", code, **options).strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def counts(self):
        stats = json.loads(self("gpumake", "cache", "stats", "--json"))
        return stats["misses"], stats["hits"]

    def needs(self, component):
        found = json.loads(self("sh", "-c", "gpumake find --json 2>/dev/null"))["components"]
        if not found.get(component, {}).get("found"):
            pytest.skip(f"{component} is not installed")
        return found[component]


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    pytest.importorskip("auditwheel")
    folder = tmp_path_factory.mktemp("wheel")
    (ROOT / "build").mkdir(exist_ok=True)
    with open(ROOT / "build/wheel.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run([ROOT / "packaging/wheel", ROOT / "build/wheel", folder], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def wheel_prefix(wheel, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed") / "a prefix"
    subprocess.run([*PIP_INSTALL, "--prefix", prefix, wheel], check=True)
    return prefix


@pytest.fixture
def user(gpumake, wheel_prefix, program):
    program("nvcc")
    return User(gpumake, wheel_prefix)
