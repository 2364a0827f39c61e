"""The store, the job budget, interruption, and the commands that report on them."""

import json
import os
import random
import signal
import stat
import subprocess

import pytest
from oracle import ARCH, KERNEL, wait_for

slow = pytest.mark.slow
COMPILE = ["-c", "k.cu", ARCH, "-MD"]
COLD = {"GPUMAKE_WARM_MEMORY": "0"}
FOUR = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (75, 80, 86, 90)]


def stored(oracle):
    return [path for path in oracle.gpumake.cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize("harm", ["flip", "truncate"])
def test_a_damaged_cache_changes_nothing(nvcc, harm):
    nvcc.write("k.cu", KERNEL)
    plain = nvcc.check(*COMPILE, env=COLD)
    chance = random.Random(harm)
    for share in (0.3, 1):
        for path in stored(nvcc):
            data = bytearray(path.read_bytes())
            if data and chance.random() < share:
                at = chance.randrange(len(data))
                data[at] ^= 1 << chance.randrange(8)
                path.write_bytes(data if harm == "flip" else data[:at])
        nvcc.check(*COMPILE, plain=plain, expect=None, env=COLD)
    nvcc.check(*COMPILE, plain=plain, expect="hit", env=COLD)


def test_a_cache_that_cannot_be_made(nvcc):
    nvcc.write("k.cu", KERNEL)
    env = {"GPUMAKE_CACHE_DIR": "/dev/null/cache"}
    assert nvcc.ours(*COMPILE, env=env) == nvcc.plain(*COMPILE)
    assert "/dev/null/cache" in nvcc.gpumake("cache", "stats", env=env, status=1).stderr


@slow
@pytest.mark.parametrize("options", ["size=48k", "noexec", "ro"])
def test_a_full_noexec_or_read_only_disk(nvcc, options):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a mount namespace")
    nvcc.write("k.cu", KERNEL)
    nvcc.gpumake.cache.mkdir()
    temporary = 'export TMPDIR="$GPUMAKE_CACHE_DIR"; ' if options == "noexec" else ""
    script = f'mount -t tmpfs -o {options} none "$GPUMAKE_CACHE_DIR"; {temporary}"$@" && "$@"'
    script += ' && "$1" cache stats --json | grep -q \'"fallbacks": 0\' && "$1" cache stop'
    command = ["unshare", "-rm", "sh", "-c", script, "sh", nvcc.gpumake.path, nvcc.compiler]
    result = nvcc.outcome([*command, *COMPILE])
    assert result.files == nvcc.plain(*COMPILE).files
    assert result.status == 0 or options == "ro"


@slow
def test_the_store_is_private_and_bounded(nvcc):
    env = {"GPUMAKE_CACHE_SIZE": "600K", **COLD}
    for number in range(5):
        nvcc.write("k.cu", KERNEL.replace("7", str(number)))
        nvcc.ours(*COMPILE, env=env)
    assert 0 < sum(path.stat().st_size for path in stored(nvcc)) <= 600 << 10
    assert {stat.S_IMODE(path.stat().st_mode) & 0o77 for path in stored(nvcc)} == {0}
    nvcc.ours(*COMPILE, env=env)
    assert nvcc.report()["outcome"] == "hit"
    nvcc.gpumake("cache", "prune", env={"GPUMAKE_CACHE_SIZE": "100K"})
    assert 0 < nvcc.stats()["size_bytes"] <= 100 << 10


def test_counts_explain_and_clear(nvcc):
    assert "no compile" in nvcc.gpumake("explain", status=1).stderr
    nvcc.write("k.cu", '#include "v.h"\n' + KERNEL)
    for text in ("", "", "int v;"):
        nvcc.write("v.h", text)
        nvcc.ours(*COMPILE)
    stats = nvcc.stats()
    assert [stats[key] for key in ("hits", "misses", "fallbacks", "remote_hits")] == [1, 2, 0, 0]
    assert stats["steps_run"] + stats["steps_reused"] == 14
    assert "v.h changed" in nvcc.gpumake("explain", "k.o").stdout
    assert "Misses" in nvcc.gpumake("cache", "stats").stdout
    nvcc.gpumake("cache", "clear")
    assert (nvcc.stats()["size_bytes"], nvcc.stats()["hits"]) == (0, 0)
    nvcc.gpumake("cache", "shrink", status=2)


def test_the_settings_file(gpumake, tmp_path):
    settings = tmp_path / "gpumake/settings"
    settings.parent.mkdir()
    settings.write_bytes(b"\xef\xbb\xbfcache_size = 3M\r\n# caf\xe9\r\n")
    env = {"XDG_CONFIG_HOME": str(tmp_path)}

    def limit(**more):
        return json.loads(gpumake("cache", "stats", "--json", env=env | more).stdout)

    assert limit()["size_limit_bytes"] == 3 << 20
    assert limit(GPUMAKE_CACHE_SIZE="1M")["size_limit_bytes"] == 1 << 20


def most_at_once(timeline):
    events = json.loads(timeline.read_text())
    steps = [e for e in events if e.get("cat") in ("ran", "resumed")]
    edges = sorted([(e["ts"], 1) for e in steps] + [(e["ts"] + e["dur"], -1) for e in steps])
    most = running = 0
    for _, change in edges:
        running += change
        most = max(most, running)
    return most


@slow
@pytest.mark.parametrize("make_jobs, budget", [(4, 1), (4, 3), (2, 64)])
def test_one_budget_for_all_processes(nvcc, make_jobs, budget):
    names = [f"k{n}" for n in range(3)]
    for name in names:
        nvcc.write(f"{name}.cu", KERNEL)
    recipe = f"+{nvcc.gpumake.path} {nvcc.compiler} {' '.join(FOUR[:3])} -c $<"
    nvcc.write("Makefile", f"all: {'.o '.join(names)}.o\n%.o: %.cu\n\t{recipe}\n")
    timeline = nvcc.gpumake.cache.parent / "timeline.json"
    env = {"GPUMAKE_JOBS": str(budget), "GPUMAKE_TRACE": str(timeline), **COLD}
    result = nvcc.outcome(["make", "-s", f"-j{make_jobs}"], env)
    assert (result.status, result.err, len(result.files)) == (0, b"", 3)
    assert most_at_once(timeline) <= min(make_jobs, budget)


def descendants(oracle):
    mark = f"TMPDIR={oracle.folder}/tmp".encode()
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/environ", "rb") as file:
                found += [int(name)] * (mark in file.read())
        except OSError:
            pass
    return found


def start_stuck(oracle):
    """A compile whose steps wait for ever on a pipe."""
    os.mkfifo(oracle.folder / "gate")
    (oracle.folder / "tmp").mkdir()
    oracle.write("stuck.cu", '#include "gate"\n')
    env = {**oracle.gpumake.env, **COLD, "TMPDIR": f"{oracle.folder}/tmp", "GPUMAKE_JOBS": "1"}
    command = [oracle.gpumake.path, oracle.compiler, "-c", "stuck.cu", "-MD"]
    process = subprocess.Popen(command, cwd=oracle.folder, env=env)
    writer = os.open(oracle.folder / "gate", os.O_WRONLY)
    return process, writer


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_ending_leaves_nothing(nvcc, ending):
    process, writer = start_stuck(nvcc)
    process.send_signal(ending)
    assert process.wait() == -ending
    wait_for(lambda: not descendants(nvcc))
    os.close(writer)
    if ending == signal.SIGKILL:  # the next compile tidies up
        nvcc.write("k.cu", KERNEL)
        nvcc.ours("-ptx", "k.cu", env={"TMPDIR": f"{nvcc.folder}/tmp", **COLD})
    assert list((nvcc.folder / "tmp").iterdir()) == []
    assert not list(nvcc.folder.glob("stuck.[od]"))


@slow
def test_a_suspended_build_holds_up_no_other(nvcc):
    process, writer = start_stuck(nvcc)
    process.send_signal(signal.SIGSTOP)
    try:
        nvcc.write("k.cu", KERNEL)
        nvcc.check("-ptx", "k.cu", env={"GPUMAKE_JOBS": "1"})
    finally:
        process.kill()
        process.wait()
        os.close(writer)
