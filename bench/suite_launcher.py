"""`gpumake nvcc` beside nvcc -t0, ccache and sccache. Every object is checked against nvcc's."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import workloads
from contestants import CORES, Compile, Contestant, contestants, kilobytes, memory_watch, time_hits
from objects import same_bytes, without_chance

PEERS = ["ccache", "sccache"]
ONE_ARCH = ["-arch=sm_90"]
TWO_ARCHS = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90)]


@dataclass
class Race:
    """One row of the table."""

    folder: Path
    entrants: list[Contestant]
    runs: int
    seconds: dict[str, list[float]] = field(default_factory=dict)
    memory: list[int] = field(default_factory=list)
    disk: int = 0

    def write(self, files: dict[str, str], flags: Sequence[str]) -> list[Compile]:
        for name, text in files.items():
            (self.folder / name).write_text(text)
        # ccache will not store a result whose inputs are this new.
        time.sleep(1.1 * any(c.name == "ccache" for c in self.entrants))
        names = [name for name in files if name.endswith(".cu")]
        return [Compile(["nvcc", "-O2", *flags, "-c", name], self.folder) for name in names]

    def lap(self, jobs: Sequence[Compile], timed: bool = True, cold: bool = False) -> None:
        plain, ours = self.entrants[0], self.entrants[-1]
        for contestant in self.entrants if timed else self.entrants[1:]:
            if cold:
                contestant.forget()
            with memory_watch(self.memory if contestant is ours else []):
                seconds = contestant.build(jobs)
            if timed:
                self.seconds.setdefault(contestant.name, []).append(seconds)
        stats = ours.stats()
        assert stats["fallbacks"] == 0, stats
        self.disk = stats["size_bytes"]
        self.memory.append(stats["warm_memory_bytes"])
        for index, job in enumerate(jobs if timed else []):
            check(plain, ours.object(index), job, index)
        if cold:
            ours.forget()

    def cold(self, jobs: Sequence[Compile]) -> None:
        for _ in range(self.runs):
            self.lap(jobs, cold=True)

    def edits(self, template: str, mark: str, flags: Sequence[str], count: int = 0) -> None:
        """One compile that is not timed, then edits that nobody has compiled before."""
        for edit in range(1 + (count or self.runs + 2)):
            text = (
                template.replace(mark, str(edit + 2)).replace("KERNEL", "2").replace("HOST", "255")
            )
            self.lap(self.write({"edited.cu": text}, flags), timed=edit > 0)

    def row(self, title: str) -> str:
        medians = {name: statistics.median(times) for name, times in self.seconds.items()}
        ours = medians.pop("gpumake")
        cells = [duration(medians[n]) if n in medians else "" for n in ["nvcc -t0", *PEERS]]
        cells += [duration(ours), f"{min(medians.values()) / ours:.2f}x"]
        cells += [f"{max(self.memory) / 1e9:.1f} GB", f"{self.disk / 1e6:.0f} MB"]
        return f"| {title} | {' | '.join(cells)} |"


def check(plain: Contestant, ours: Path, job: Compile, index: int) -> None:
    if not same_bytes(plain.object(index), ours):
        with without_chance(ours.read_bytes()) as env:
            command = plain.command(job, index)
            subprocess.run(command, cwd=job.folder, env=plain.env | env, capture_output=True)
    assert same_bytes(plain.object(index), ours), job


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def full_hit(race: Race) -> None:
    text = workloads.THRUST.replace("KERNEL", "2").replace("HOST", "3")
    jobs = race.write({"hit.cu": text}, [*ONE_ARCH, "-MD"])
    race.lap(jobs, timed=False)
    race.lap(jobs)
    quick = [entrant for entrant in race.entrants if race.seconds[entrant.name][0] < 0.5]
    race.seconds |= time_hits(quick, jobs[0])


def torch_edit(race: Race) -> None:
    spec = find_spec("torch")
    if not spec or not spec.origin:
        raise LookupError("torch is not installed")
    headers = Path(spec.origin).parent / "include"
    folders = [headers, headers / "torch/csrc/api/include", sysconfig.get_path("include")]
    flags = [*ONE_ARCH, "-std=c++17", "--expt-relaxed-constexpr", "-Xcompiler=-fPIC"]
    race.edits(workloads.TORCH, "KERNEL", flags + [f"-I{folder}" for folder in folders], count=1)


def cold(files: Callable[[], dict[str, str]]) -> Callable[[Race], None]:
    return lambda race: race.cold(race.write(files(), ONE_ARCH))


ROWS: dict[str, tuple[str, Callable[[Race], None]]] = {
    "hit": ("Full hit, Thrust file, with -MD", full_hit),
    "kernel": (
        "Kernel edit, Thrust file, two architectures",
        lambda race: race.edits(workloads.THRUST, "KERNEL", TWO_ARCHS),
    ),
    "host": (
        "Host edit, the same file",
        lambda race: race.edits(workloads.THRUST, "HOST", TWO_ARCHS),
    ),
    "torch": ("Kernel edit, file with torch/extension.h", torch_edit),
    "common": (
        "Cold build, 40 small files with a common header",
        cold(lambda: workloads.with_common_header(40)),
    ),
    "apart": ("Cold build, 20 files that share no header", cold(workloads.sharing_nothing)),
    "one": ("One cold small file", cold(lambda: workloads.with_common_header(1))),
    "optimiser": ("One cold file, its time in the optimiser", cold(workloads.optimiser_bound)),
}


def replayed(database: Path) -> list[Compile]:
    """The nvcc commands of a compile_commands.json, without what writes to its build folder."""
    jobs = []
    for entry in json.loads(database.read_text(encoding="utf-8-sig")):
        words = iter(entry.get("arguments") or shlex.split(entry["command"]))
        argv = []
        for word in words:
            if word in ("-o", "-MF", "-MT"):
                next(words)
            elif Path(word).name not in ("gpumake", *PEERS):
                argv.append(word)
        if Path(argv[0]).name == "nvcc":
            jobs.append(Compile(argv, Path(entry["directory"])))
    if not jobs:
        raise SystemExit(f"{database} has no nvcc command")
    return jobs


def own_memory(race: Race) -> str:
    ours = race.entrants[-1]
    [job] = race.write(workloads.preprocessed_to(50), [*ONE_ARCH, "-MD"])
    peak = 0
    with subprocess.Popen(ours.command(job, 0), cwd=job.folder, env=ours.env) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                peak = max(peak, kilobytes(f"/proc/{process.pid}/status", "VmHWM:"))
            time.sleep(0.005)
    assert process.returncode == 0 and ours.stats()["misses"] == 1
    return f"\ngpumake's own peak memory on a 50 MB preprocessed file: {peak / 1000:.0f} MB"


def run(rows: Sequence[str] = (), peers: Sequence[str] = PEERS, runs: int = 3) -> None:
    known = dict(ROWS)
    if database := os.environ.get("COMPILE_COMMANDS"):
        jobs = replayed(Path(database))
        known["replay"] = (f"Cold build, {len(jobs)} replayed compiles", lambda r: r.cold(jobs))
        rows = rows or ["replay"]
    print(
        f"| Work, on {CORES} cores | nvcc -t0 | ccache | sccache | gpumake | Gain on the best",
        end="",
    )
    print(" | Its memory | Its disk |\n|---|--:|--:|--:|--:|--:|--:|--:|", flush=True)
    for name in rows or [*known, "memory"]:
        with (
            tempfile.TemporaryDirectory() as scratch,
            contestants(Path(scratch), peers) as entrants,
        ):
            race = Race(Path(scratch), entrants, runs)
            if name == "memory":
                print(own_memory(race))
                continue
            title, work = known[name]
            try:
                work(race)
                print(race.row(title), flush=True)
            except LookupError as lack:
                print(f"| {title} | skipped: {lack} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"some of: {', '.join(ROWS)}, memory")
    parser.add_argument("--peers", default=",".join(PEERS), help="separated by commas")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    run(options.rows, [name for name in options.peers.split(",") if name], options.runs)
