"""The compilers that are timed side by side, each with a cache of its own."""

import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from stopwatch import GPUMAKE

CORES = len(os.sched_getaffinity(0))
HITS = 301


@dataclass
class Compile:
    """An nvcc command without its -o."""

    argv: Sequence[str]
    folder: Path


@dataclass
class Contestant:
    name: str
    launcher: list[str]
    flags: list[str]
    home: Path

    @property
    def env(self) -> dict[str, str]:
        cache = str(self.home / "cache")
        return os.environ | {
            "GPUMAKE_CACHE_DIR": cache,
            "CCACHE_DIR": cache,
            "SCCACHE_DIR": cache,
            "SCCACHE_SERVER_UDS": str(self.home / "socket"),
        }

    def object(self, index: int) -> Path:
        return self.home / f"{index}.o"

    def command(self, job: Compile, index: int) -> list[str]:
        return [*self.launcher, *job.argv, *self.flags, "-o", str(self.object(index))]

    def build(self, jobs: Sequence[Compile]) -> float:
        """The seconds that the compiles take, one for each core at a time."""
        env = self.env

        def one(index: int) -> None:
            command, folder = self.command(jobs[index], index), jobs[index].folder
            result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
            if result.returncode:
                raise RuntimeError(f"{self.name} failed: {result.stderr[-2000:]}")

        start = time.perf_counter()
        if len(jobs) == 1:
            one(0)
        else:
            with ThreadPoolExecutor(CORES) as pool:
                list(pool.map(one, range(len(jobs))))
        return time.perf_counter() - start

    def hit(self, job: Compile) -> float:
        """The seconds of a compile so short that Python's ways to start it would count."""
        command, env = self.command(job, 0), self.env
        with chdir(job.folder):
            start = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(command[0], command, env), 0)
            seconds = time.perf_counter() - start
        if status:
            raise RuntimeError(f"{self.name} failed")
        return seconds

    def ask(self, *words: str) -> str:
        command = [*self.launcher, *words]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    def stats(self) -> dict[str, int]:
        return dict(json.loads(self.ask("cache", "stats", "--json")))

    def forget(self) -> None:
        """Ends its background processes and empties its cache."""
        if self.name == "gpumake":
            self.ask("cache", "stop")
        elif self.name == "sccache":
            self.ask("--stop-server")
        shutil.rmtree(self.home / "cache", ignore_errors=True)


def time_hits(entrants: Sequence[Contestant], job: Compile) -> dict[str, list[float]]:
    """They take turns, so that the machine's drift is the same for all."""
    seconds: dict[str, list[float]] = {contestant.name: [] for contestant in entrants}
    for contestant in [*entrants] * HITS:
        seconds[contestant.name].append(contestant.hit(job))
    return seconds


def peer(name: str) -> str | None:
    tools = os.environ.get("GPUMAKE_DEV_TOOLS", "")
    return shutil.which(name, path=f"{tools}/venv/bin:{tools}/peers/bin") or shutil.which(name)


@contextmanager
def contestants(scratch: Path, names: Sequence[str]) -> Iterator[list[Contestant]]:
    """nvcc first and gpumake last, with those of the named peers that are installed."""
    field = [Contestant("nvcc -t0", [], ["-t0"], scratch / "nvcc")]
    for name in names:
        if program := peer(name):
            # sccache runs the architectures side by side itself.
            flags = ["--threads=0"] if name == "ccache" else []
            field.append(Contestant(name, [program], flags, scratch / name))
    field.append(Contestant("gpumake", [GPUMAKE], [], scratch / "gpumake"))
    for contestant in field:
        contestant.home.mkdir()
    try:
        yield field
    finally:
        for contestant in field:
            contestant.forget()


def kilobytes(path: str, label: str) -> int:
    return int(Path(path).read_text().split(label)[1].split()[0])


@contextmanager
def memory_watch(peaks: list[int]) -> Iterator[None]:
    """Appends the most bytes that processes took from the machine meanwhile."""
    before = kilobytes("/proc/meminfo", "AnonPages:")
    samples, done = [before], threading.Event()

    def sample() -> None:
        while not done.wait(0.1):
            samples.append(kilobytes("/proc/meminfo", "AnonPages:"))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        peaks.append((max(samples) - before) * 1024)
