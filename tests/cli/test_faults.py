"""One round of each kind of fault; `make faults` is the long run."""

import subprocess
import sys
from pathlib import Path

import pytest
import servers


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
