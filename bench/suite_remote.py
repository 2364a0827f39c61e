"""The shared cache and distcc on loopback: suite_remote.py [COMPILE_COMMANDS.json]"""

import json
import os
import resource
import shlex
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import workloads
from contestants import Compile, Contestant, contestants
from objects import CHANCE_IN_MODULE_ID, same_bytes
from servers import Distccd, Nginx
from stopwatch import GPUMAKE

NVCC = ["nvcc", "-arch=sm_80", "-c"]
HIPCC = ["hipcc", "--offload-arch=gfx90a", "-c"]
WORKERS = (4, 16, 64)


def written(folder: Path, files: dict[str, str], command: list[str]) -> list[Compile]:
    for name, text in files.items():
        (folder / name).write_text(text.replace("KERNEL", "1").replace("HOST", "1"))
    return [Compile([*command, name], folder) for name in files if not name.endswith(".h")]


def listed(database: Path) -> list[Compile]:
    jobs = []
    for entry in json.loads(database.read_text()):
        argv = shlex.split(entry["command"])
        if entry["file"].endswith(".cu"):
            at = argv.index("-o")
            jobs.append(Compile(argv[:at] + argv[at + 2 :], Path(entry["directory"])))
    return jobs


def second_machine(field: list[Contestant], jobs: Sequence[Compile]) -> None:
    """sccache keeps its cache on the local disk and its server running, which favours it."""
    nvcc, *peers, ours = field
    print(f"| {len(jobs)} files from a filled cache | Time | Against nvcc |\n|---|--:|--:|")
    plain = nvcc.build(jobs)
    print(f"| nvcc, with no cache | {plain:.2f} s | |")
    for peer in peers:
        peer.build(jobs)
        seconds = statistics.median(peer.build(jobs) for _ in range(3))
        print(f"| {peer.name} | {seconds:.2f} s | {plain / seconds:.1f}x |")
    with Nginx() as server, mock.patch.dict(os.environ, server.env):
        ours.build(jobs)
        times = []
        for _ in range(5):
            ours.forget()
            times.append(ours.build(jobs))
            assert ours.stats()["remote_hits"] == len(jobs)
    seconds = statistics.median(times)
    print(f"| gpumake, from nginx into an empty cache | {seconds:.2f} s | {plain / seconds:.1f}x |")
    for index in range(len(jobs)):
        own = ours.object(index)
        assert same_bytes(nvcc.object(index), own) or CHANCE_IN_MODULE_ID.search(own.read_bytes())


def crowded_store(scratch: Path, jobs: Sequence[Compile]) -> None:
    pair = [Contestant("gpumake", [GPUMAKE], [], scratch / name) for name in ("empty", "fuller")]
    for ours in pair:
        ours.home.mkdir()
        ours.build(jobs)
        ours.ask("cache", "stop")
    store = pair[1].home / "cache/gpumake-data/store"
    for number in range(100_000):
        name = os.urandom(21).hex()
        (store / name[:2]).mkdir(exist_ok=True)
        (store / name[:2] / f"{name[2:]}-0").write_text(str(number))
    os.sync()
    times = [[ours.build(jobs) * 1000 for ours in pair] for _ in range(301)]
    empty, full = (statistics.median(column) for column in zip(*times, strict=True))
    print("\n| Hit | Empty store | 100,000 entries |\n|---|--:|--:|")
    print(f"| A small file | {empty:.2f} ms | {full:.2f} ms |")
    shutil.rmtree(store)


def client_seconds(ours: Contestant, jobs: Sequence[Compile]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    ours.build(jobs)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def worker_seconds(server: Distccd) -> float:
    assert server.process
    pid = server.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    stats = [Path(f"/proc/{child}/stat").read_text().split() for child in children]
    return sum(int(ticks) for stat in stats for ticks in stat[13:17]) / os.sysconf("SC_CLK_TCK")


def empty_store(ours: Contestant) -> None:
    """The digests of the tools stay, as on a machine that has compiled before."""
    shutil.rmtree(ours.home / "cache/gpumake-data/store", ignore_errors=True)


def overhead(ours: Contestant, server: Distccd, jobs: Sequence[Compile]) -> None:
    times: dict[str, list[list[float]]] = defaultdict(lambda: [[], []])
    distributed = []
    for _ in range(7):
        for column, env in enumerate([{}, server.env]):
            empty_store(ours)
            with mock.patch.dict(os.environ, env):
                ours.build(jobs)
            steps = json.loads(ours.ask("explain", "--json"))["steps"]
            distributed = [step["label"] for step in steps if step["how"] == "worker"]
            for step in steps:
                times[step["label"]][column].append(step["seconds"] * 1000)
    print("\n| Step of a small file | Here | Through distcc | Added |\n|---|--:|--:|--:|")
    for label in distributed:
        here, there = map(min, times[label])
        print(f"| {label} | {here:.0f} ms | {there:.0f} ms | {there - here:.0f} ms |")


def estimate(ours: Contestant, server: Distccd, name: str, jobs: Sequence[Compile]) -> None:
    """The client and the workers are alike, and the busier side sets the pace."""
    empty_store(ours)
    alone = client_seconds(ours, jobs)
    empty_store(ours)
    before = worker_seconds(server)
    with mock.patch.dict(os.environ, server.env):
        local = client_seconds(ours, jobs)
    remote = worker_seconds(server) - before
    gains = " | ".join(f"{alone / max(local, remote / count):.1f}x" for count in WORKERS)
    print(f"| {name} | {alone:.1f} s | {local / alone:.0%} | {gains} |")


def distributed(ours: Contestant, folder: Path, project: Sequence[Compile]) -> None:
    clangs = sorted(map(str, Path("/usr/lib").glob("llvm-*/bin")))
    tools = ":".join([os.path.dirname(shutil.which("nvcc") or ""), *clangs])
    cold = mock.patch.dict(os.environ, GPUMAKE_WARM_MEMORY="0")
    with Distccd(GPUMAKE, tools) as server, cold:
        in_turn = ["nvcc", "-arch=sm_80", "-cubin"]  # no two of its steps run at once
        overhead(ours, server, written(folder, workloads.with_common_header(1), in_turn))
        columns = " | ".join(f"{count} workers (estimate)" for count in WORKERS)
        print(f"\n| Work | CPU alone | Stays local | {columns} |\n|---|--:|--:|--:|--:|--:|")
        estimate(ours, server, "The project", project)
        mix = workloads.optimiser_bound()
        archs = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 86, 89, 90)]
        jobs = written(folder, mix, ["nvcc", "-c", *archs])
        estimate(ours, server, "Heavy kernels, four architectures", jobs)
        if shutil.which("hipcc"):
            hip = {"mix.hip": "#include <hip/hip_runtime.h>\n" + mix["mix.cu"]}
            jobs = written(folder, hip, HIPCC)
            with mock.patch.dict(os.environ, server.env):
                ours.build(jobs)  # both sides learn clang's digests
            estimate(ours, server, "The same in HIP, one architecture", jobs)


def run(database: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as name, contestants(Path(name), ["sccache"]) as field:
        folder = Path(name)
        files = workloads.with_common_header(16) | {"thrust.cu": workloads.THRUST}
        own = written(folder, files, NVCC)
        project = listed(database) if database else own
        second_machine(field, project)
        crowded_store(folder, own[:1])
        distributed(field[-1], folder, project)


if __name__ == "__main__":
    run(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
