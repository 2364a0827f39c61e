"""One round of each kind of fault; `make faults` is the long run."""

import subprocess
import sys
from pathlib import Path

import pytest
import servers
from oracle import ARCH


@pytest.mark.slow
def test_no_fault_gives_a_wrong_object(gpumake, program):
    program("nvcc")
    if not (servers.find("nginx") and servers.find("distccd")):
        pytest.skip("nginx or distcc is not installed")
    script = Path(__file__).with_name("faults.py")
    command = [sys.executable, script, "--gpumake", gpumake.path, "--faults", "30"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=1800)
    assert result.returncode == 0, result.stderr
    assert "No wrong object" in result.stdout


@pytest.mark.slow
def test_an_output_that_was_cut_short_is_not_kept(nvcc, tmp_path_factory):
    """The disk fills while fatbinary writes, which succeeds all the same."""
    small = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=14m tmpfs "$TMPDIR" && "$@"',
        "sh",
    ]
    env = {"TMPDIR": str(tmp_path_factory.mktemp("small")), "GPUMAKE_WARM_MEMORY": "0"}
    if nvcc.outcome([*small, "true"], env).status:
        pytest.skip("no small file system can be mounted here")
    nvcc.write("k.cu", "__device__ int table[1 << 20] = {1};\nint defined;\n")
    command = ["-c", "k.cu", ARCH, "-Xfatbin=-compress=false"]
    nvcc.outcome([*small, nvcc.gpumake.path, nvcc.compiler, *command], env)
    assert nvcc.report()["reason"] == "fatbinary could not write all of its output"
    nvcc.check(*command)
