"""`gpumake hipcc` beside hipcc and ccache. Every object is checked against hipcc's."""

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from contestants import CORES, Compile, Contestant, peer, time_hits
from objects import same_bytes
from stopwatch import GPUMAKE
from suite_launcher import duration

RUNS = 3
ARCHS = [f"--offload-arch={name}" for name in ("gfx906", "gfx908", "gfx90a")]
SMALL = """\
#include <hip/hip_runtime.h>
#include <iostream>
#include <vector>

__global__ void scale(float *values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= EDIT; }

int main() {
    std::vector<float> values(4096, 1);
    float *copy;
    if (hipMalloc(&copy, sizeof(float) * values.size()) == hipSuccess)
        scale<<<16, 256>>>(copy);
    std::cout << values[0] << '\\n';
}
"""
ROCPRIM = (
    SMALL.replace("#include <vector>", "#include <vector>\n#include <rocprim/rocprim.hpp>")
    + """
hipError_t summarize(void *scratch, size_t &size, float *in, float *out, size_t count) {
    hipError_t status = rocprim::inclusive_scan(scratch, size, in, out, count);
    return status == hipSuccess ? rocprim::reduce(scratch, size, out, in, count) : status;
}
"""
)


class Race:
    """One row of the table."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        launchers = {"hipcc": [], "gpumake": [GPUMAKE]}
        if ccache := peer("ccache"):
            launchers["ccache"] = [ccache]
        self.entrants = {n: Contestant(n, words, [], folder / n) for n, words in launchers.items()}
        self.seconds: dict[str, list[float]] = {name: [] for name in launchers}
        for contestant in self.entrants.values():
            contestant.home.mkdir()

    def write(self, text: str, edit: int, flags: Sequence[str], count: int = 1) -> list[Compile]:
        names = [f"k{index}.hip" for index in range(count)]
        for index, name in enumerate(names):
            own = text.replace("EDIT", str(edit + 2)).replace("scale", f"scale{index}")
            (self.folder / name).write_text(own)
        time.sleep(1.1)  # ccache will not store a result whose inputs are this new
        return [Compile(["hipcc", "-std=c++17", *flags, "-c", n], self.folder) for n in names]

    def prime(self, jobs: Sequence[Compile]) -> None:
        for contestant in self.entrants.values():
            if contestant.launcher:
                contestant.build(jobs)

    def lap(self, jobs: Sequence[Compile]) -> None:
        for name, contestant in self.entrants.items():
            self.seconds[name].append(contestant.build(jobs))
        plain, ours = self.entrants["hipcc"], self.entrants["gpumake"]
        assert ours.stats()["fallbacks"] == 0
        assert all(same_bytes(plain.object(i), ours.object(i)) for i in range(len(jobs)))

    def forget(self) -> None:
        for contestant in self.entrants.values():
            contestant.forget()

    def hits(self, text: str) -> None:
        jobs = self.write(text, 0, [*ARCHS, "-MD"])
        self.prime(jobs)
        self.lap(jobs)
        self.seconds |= time_hits(
            [each for each in self.entrants.values() if each.launcher], jobs[0]
        )

    def edits(self, text: str, *flags: str) -> None:
        self.prime(self.write(text, RUNS, [*ARCHS, *flags]))
        for edit in range(RUNS):
            self.lap(self.write(text, edit, [*ARCHS, *flags]))

    def added_architecture(self) -> None:
        for edit in range(RUNS):
            self.forget()
            self.prime(self.write(SMALL, edit, ARCHS[1:]))
            self.lap(self.write(SMALL, edit, ARCHS))

    def cold(self, count: int, archs: Sequence[str]) -> None:
        jobs = self.write(SMALL, 0, archs, count)
        for _ in range(RUNS):
            self.forget()
            self.lap(jobs)

    def row(self, title: str) -> str:
        medians = {name: statistics.median(times) for name, times in self.seconds.items()}
        ours = medians.pop("gpumake")
        cells = [duration(medians[name]) if name in medians else "" for name in ("hipcc", "ccache")]
        cells += [duration(ours), f"{min(medians.values()) / ours:.2f}x"]
        return f"| {title} | {' | '.join(cells)} |"


ROWS: dict[str, tuple[str, Callable[[Race], None]]] = {
    "hit": ("Full hit, small file, with -MD", lambda race: race.hits(SMALL)),
    "rocprim-hit": ("Full hit, rocPRIM file, with -MD", lambda race: race.hits(ROCPRIM)),
    "small": ("Kernel edit, small file", lambda race: race.edits(SMALL)),
    "rocprim": ("Kernel edit, rocPRIM file", lambda race: race.edits(ROCPRIM)),
    "debug": ("Kernel edit, small file, -g", lambda race: race.edits(SMALL, "-g")),
    "rdc": ("Kernel edit, small file, -fgpu-rdc", lambda race: race.edits(SMALL, "-fgpu-rdc")),
    "added": ("A third architecture, after two", Race.added_architecture),
    "one": ("One cold small file", lambda race: race.cold(1, ARCHS)),
    "many": ("Cold build, 20 small files, one architecture", lambda race: race.cold(20, ARCHS[:1])),
}


def run(rows: Sequence[str] = ()) -> None:
    if not shutil.which("hipcc"):
        print("hipcc is not on PATH")
        return
    print(f"| Work, on {CORES} cores | hipcc | ccache | gpumake | Gain on the best |")
    print("|---|--:|--:|--:|--:|", flush=True)
    for title, work in (ROWS[name] for name in rows or ROWS):
        with tempfile.TemporaryDirectory() as scratch:
            race = Race(Path(scratch))
            try:
                work(race)
            finally:
                race.forget()
            print(race.row(title), flush=True)


if __name__ == "__main__":
    run(sys.argv[1:])
