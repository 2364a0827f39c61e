"""Timing whole commands, for the translation and project suites."""

import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

GPUMAKE = str(Path(__file__).resolve().parents[1] / "build/gpumake")


@dataclass
class Cost:
    seconds: float
    megabytes: float


def measure(
    command: Sequence[str], folder: Path, runs: int, before: Callable[[], object] = lambda: None
) -> Cost:
    """The median wall time, and the peak memory of the largest process."""
    times = []
    for _ in range(runs):
        before()
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        subprocess.run(command, cwd=folder, stdout=quiet, stderr=quiet, check=True)
        times.append(time.perf_counter() - start)
    return Cost(
        statistics.median(times), peak_megabytes(command, folder, before) if runs > 1 else 0
    )


def peak_megabytes(command: Sequence[str], folder: Path, before: Callable[[], object]) -> float:
    # A child of Python would start with Python's own peak, so GNU time is put between them.
    before()
    timed = ["time", "-f", "%M", *command]
    quiet = subprocess.DEVNULL
    result = subprocess.run(timed, cwd=folder, stdout=quiet, stderr=subprocess.PIPE, check=True)
    return int(result.stderr.split()[-1]) / 1000
