"""Fixtures for tests that drive the built program as a user would."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("installed", "oracle")
from installed import user, wheel, wheel_prefix  # noqa: E402, F401
from oracle import Oracle  # noqa: E402
from trees import Machine  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--gpumake", default=str(ROOT / "build/gpumake"), help="the program to test")


class Gpumake:
    """Calls the program in a test's own folder, with its own cache and settings."""

    def __init__(self, path, folder, private):
        self.path = path
        self.folder = folder
        self.cache = private / "cache"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("GPUMAKE_", "MAKE"))}
        self.env["GPUMAKE_CACHE_DIR"] = str(self.cache)
        self.env["XDG_CONFIG_HOME"] = str(private / "config")
        # A sanitizer's report must not pass for one of the program's own failures.
        self.env["ASAN_OPTIONS"] = self.env["UBSAN_OPTIONS"] = "exitcode=99"

    def __call__(self, *args, status=0, env=None, **options):
        """Runs it and checks the exit status, unless `status` is None."""
        options = {"cwd": self.folder, "text": True, "timeout": 900, **options}
        result = subprocess.run(
            [self.path, *map(str, args)],
            env={**self.env, **(env or {})},
            capture_output=True,
            **options,
        )
        assert status is None or result.returncode == status, result.stderr
        return result


@pytest.fixture
def gpumake(request, tmp_path, tmp_path_factory):
    path = str(Path(request.config.getoption("--gpumake")).resolve())
    program = Gpumake(path, tmp_path, tmp_path_factory.mktemp("private"))
    yield program
    if program.cache.exists():
        program("cache", "stop", status=None, cwd="/")


@pytest.fixture(scope="session")
def program():
    """program(name) is its path; the test is skipped where it is not installed."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@pytest.fixture(scope="session")
def prefix():
    """prefix(name) is a folder that scripts/setup installed; without it the test is skipped."""

    def find(name):
        folder = Path(os.environ.get("GPUMAKE_DEV_TOOLS", "/nonexistent"), name)
        return folder if folder.is_dir() else pytest.skip(f"scripts/setup did not install {name}")

    return find


@pytest.fixture
def machine(gpumake):
    """A made-up machine with nothing installed on it; see trees.py."""
    return Machine(gpumake)


@pytest.fixture
def nvcc(gpumake, program):
    """The nvcc on PATH as an oracle."""
    return Oracle(gpumake, program("nvcc"))


@pytest.fixture(params=["cuda13", "cuda12"])
def each_nvcc(request, gpumake, program, prefix):
    """The same, and then CUDA 12's."""
    old = request.param == "cuda12"
    return Oracle(gpumake, prefix("cuda12") / "bin/nvcc" if old else program("nvcc"))
