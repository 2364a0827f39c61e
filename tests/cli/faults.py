"""Compiles while things go wrong, and compares every object with the plain compiler's.

The seed fixes the faults and their order, but not the instants at which they land.
"""

import argparse
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "bench"))
import servers  # noqa: E402
from objects import normal  # noqa: E402

# Each side has a header of its own, so a compile that races with edits has four right results.
SOURCE = """\
#ifdef __CUDA_ARCH__
#include "device.h"
#else
#include "host.h"
#endif
__global__ void NAME(int *p) { *p = VALUE; }
int start_NAME(int *p) { NAME<<<1, 1>>>(p); return VALUE; }
"""
# Declaring what a launch needs spares each compile HIP's headers.
HIP_SOURCE = SOURCE.replace("__CUDA_ARCH__", "__HIP_DEVICE_COMPILE__").replace(
    "__global__",
    """\
struct dim3 { unsigned x, y, z; dim3(unsigned x, unsigned y = 1, unsigned z = 1); };
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, dim3 * = 0);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, dim3 *);
__attribute__((global))""",
)
HIPCC = shutil.which("hipcc")
NAMES = ["a.cu", "b.cu"] + ["c.hip", "d.hip"] * bool(HIPCC)
HEADERS = ["device.h", "host.h"]
STATES = list(itertools.product((1, 2), repeat=2))
DISKS = ["cache", "tmp", "out", "shared"]
HANG_SECONDS = 600


class Bench:
    """The sources, the servers, and the compiles that are running."""

    def __init__(self, gpumake, folder, seed, stack):
        self.gpumake, self.folder, self.random = gpumake, folder, random.Random(seed)
        self.faults, self.compiles = Counter(), Counter()
        self.numbers = itertools.count()
        self.running = []
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("GPUMAKE_", "MAKE"))}
        self.env |= {
            "GPUMAKE_CACHE_DIR": str(folder / "cache"),
            "TMPDIR": str(folder / "tmp"),
            "XDG_CONFIG_HOME": str(folder / "config"),
            "GPUMAKE_REMOTE_TIMEOUT": "1",
            "DISTCC_IO_TIMEOUT": "5",
            "DISTCC_BACKOFF_PERIOD": "0",
        }
        self.has_disks = all([self.make_disk(folder / name, stack) for name in DISKS])
        self.nginx = stack.enter_context(servers.Nginx())
        tools = ":".join(os.path.dirname(path) for path in (shutil.which("nvcc"), HIPCC) if path)
        self.distccd = stack.enter_context(servers.Distccd(gpumake, tools))
        stack.callback(self.end_all)
        self.expected = {}
        for name in NAMES:
            text = HIP_SOURCE if name.endswith(".hip") else SOURCE
            (folder / name).write_text(text.replace("NAME", Path(name).stem))
        for state, name in itertools.product(STATES, NAMES):
            self.set_state(state)
            subprocess.run(self.command(name, "plain.o"), cwd=folder, env=self.env, check=True)
            self.expected[name, state] = normal((folder / "plain.o").read_bytes())

    @staticmethod
    def make_disk(path, stack):
        path.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", path]
        if not os.environ.get("FAULTS_OWN_MOUNTS") or subprocess.run(mount).returncode:
            return False
        stack.callback(subprocess.run, ["umount", "--lazy", path])
        return True

    @staticmethod
    def command(name, output):
        # clang's own id would follow the output's name.
        hipcc = ["hipcc", "--offload-arch=gfx90a", "-nogpuinc", f"-cuid={name}"]
        compiler = hipcc if name.endswith(".hip") else ["nvcc", "-arch=sm_80"]
        return [*compiler, "-c", name, "-o", output]

    def set_state(self, state):
        self.state = state
        for header, value in zip(HEADERS, state, strict=True):
            path = self.folder / header
            replace = not path.exists() or self.random.random() < 0.5
            with open(f"{path}.new" if replace else path, "w" if replace else "r+") as file:
                file.write(f"#define VALUE {value}\n")
            if replace:
                os.rename(file.name, path)
            os.utime(path, (1e9, 1e9))

    def cache(self, action, **env):
        command = [self.gpumake, "cache", action]
        subprocess.run(command, env=self.env | env, timeout=HANG_SECONDS, check=True)

    def start(self, env, name=None, flags=()):
        name = name or self.random.choice(NAMES)
        output = self.folder / f"out/{next(self.numbers)}.o"
        log = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        command = [self.gpumake, *self.command(name, output), *flags]
        process = subprocess.Popen(
            command, cwd=self.folder, env=self.env | env, stdout=log, stderr=log
        )
        self.running.append((process, name, output, log))

    def is_busy(self):
        return any(process.poll() is None for process, *_ in self.running)

    def finish(self, may_fail=False, states=None):
        for process, name, output, log in self.running:
            status = process.wait(HANG_SECONDS)
            log.seek(0)
            assert status == 0 or may_fail, f"status {status}: {log.read().decode()}"
            right = [self.expected[name, state] for state in states or [self.state]]
            assert status or normal(output.read_bytes()) in right, f"{name} gave a wrong object"
            self.compiles["failed" if status else "right"] += 1
            output.unlink(missing_ok=True)
            log.close()
        self.running.clear()

    def processes(self):
        """The live processes that this run's compiles are, or have started."""
        mark = f"GPUMAKE_CACHE_DIR={self.folder}/cache\0".encode()
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                found += [int(path.parent.name)] * (mark in path.read_bytes())
        return found

    def end_all(self):
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


# Each of these injects one fault, and tells whether it found something to hit.


def kill(bench):
    victims = bench.processes()
    number = bench.random.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
    with suppress(ProcessLookupError, IndexError):
        os.kill(bench.random.choice(victims), number)
        return True
    return False


def damage(bench):
    caches = [bench.folder / "cache", bench.folder / "shared", bench.nginx.root]
    top = bench.random.choice(caches[:1] * 2 + caches)
    files = sorted(Path(folder, name) for folder, _, names in os.walk(top) for name in names)
    with suppress(OSError, IndexError, ValueError), bench.random.choice(files).open("r+b") as file:
        place = bench.random.randrange(os.fstat(file.fileno()).st_size)
        if bench.random.random() < 0.3:
            file.truncate(place)
        else:
            flipped = os.pread(file.fileno(), 1, place)[0] ^ 1 << bench.random.randrange(8)
            os.pwrite(file.fileno(), bytes([flipped]), place)
        return True
    return False


def fill_disk(bench):
    free_disks(bench)
    disk = bench.folder / bench.random.choice([*DISKS, "tmp", "tmp"])
    room = shutil.disk_usage(disk).free - int(2 ** bench.random.uniform(0, 22))
    with suppress(OSError), (disk / "filler").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, room)
        return True
    return False


def free_disks(bench):
    for name in DISKS:
        (bench.folder / name / "filler").unlink(missing_ok=True)


def edit(bench):
    bench.set_state(bench.random.choice([state for state in STATES if state != bench.state]))
    return True


def prune(bench):
    bench.cache("prune", GPUMAKE_CACHE_SIZE=f"{bench.random.randrange(1, 400)}K")
    return True


def upset_server(bench):
    server = bench.random.choice([bench.nginx, bench.distccd])
    if server.process and bench.random.random() < 0.5:
        server.signal(signal.SIGSTOP)
        time.sleep(bench.random.choice([0.1, 1.5]))
        server.signal(signal.SIGCONT)
    elif server.process:
        server.stop()
    else:
        server.start()
        return False
    return True


def surroundings(bench, fault):
    """A new token for each round, where it can, ends the rest that a failure began."""
    token = {"GPUMAKE_REMOTE_TOKEN_FILE": str(next(bench.numbers))}
    http, folder = bench.nginx.env | token, {"GPUMAKE_REMOTE": f"{bench.folder}/shared"} | token
    if fault in (upset_server, prune):
        return http | bench.distccd.env if fault is upset_server else folder
    return bench.random.choice([{}, {}, http, folder]) | bench.random.choice(
        [{}, {}, bench.distccd.env]
    )


def play_round(bench, fault):
    env = surroundings(bench, fault)
    if fault is prune:
        for name in NAMES:  # so that most of the crowd need no compiler
            bench.cache("clear")
            bench.start(env, name)
            bench.finish()
    elif bench.random.random() < 0.7:
        edit(bench)
        bench.cache("prune", GPUMAKE_CACHE_SIZE="1")
        for shared in (bench.folder / "shared", bench.nginx.root):
            shutil.rmtree(shared / "gpumake-shared", ignore_errors=True)
    for number in range(64 if fault is prune else 2):
        bench.start(env, flags=[] if fault is prune else [f"-DIDLE={bench.random.randrange(2)}"])
        if number % 16 == 15:
            bench.faults[fault.__name__] += fault(bench)
    pause = bench.random.choice([0.05, 0.2, 0.6])
    for _ in range(16):
        time.sleep(bench.random.uniform(0, pause))
        if bench.is_busy() or fault is damage:
            bench.faults[fault.__name__] += fault(bench)
    bench.finish(fault in (kill, fill_disk), STATES if fault is edit else None)

    # Whatever the faults left behind must not spoil the next compiles.
    free_disks(bench)
    for server in (bench.nginx, bench.distccd):
        if not server.process:
            server.start()
    for name in NAMES:
        bench.start(env, name, [f"-DIDLE={bench.random.randrange(2)}"])
    bench.finish()


def check_leftovers(bench):
    bench.cache("clear")
    bench.start({"GPUMAKE_WARM_MEMORY": "0"})  # it sweeps up after those that were killed
    bench.finish()
    deadline = time.monotonic() + 60
    while bench.processes() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not bench.processes(), f"processes are left: {bench.processes()}"
    # A plain compiler, when it is killed, leaves files of its own.
    left = [*bench.folder.glob("tmp/gpumake*"), *bench.folder.rglob(".gpumake-*")]
    assert not left, f"files are left: {left}"


def run(gpumake, seed, count, only):
    with tempfile.TemporaryDirectory(prefix="gpumake-faults-") as folder, ExitStack() as stack:
        bench = Bench(gpumake, Path(folder), seed, stack)
        kinds = [kill, damage, edit, upset_server, prune] + [fill_disk] * bench.has_disks
        if not bench.has_disks:
            print("No disk is filled, as no small file system can be mounted here.")
        if not HIPCC:
            print("No HIP source is compiled, as hipcc is not on PATH.")
        kinds = [kind for kind in kinds if only in (None, kind.__name__)]
        later = [kind for kind in kinds for _ in range(1 if kind is prune else 8)]
        while kinds or bench.faults.total() < count:
            fault = kinds.pop() if kinds else bench.random.choice(later)
            play_round(bench, fault)
            print(f"{bench.faults.total()} faults, the last by {fault.__name__}", file=sys.stderr)
        check_leftovers(bench)
        print(f"Seed {seed}: faults {dict(bench.faults)}; compiles {dict(bench.compiles)}")
        print("No wrong object, no hang, nothing left.")


def enter_own_mounts():
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    unshare = ["unshare", "--mount", *user]
    if "FAULTS_OWN_MOUNTS" not in os.environ and not subprocess.run([*unshare, "true"]).returncode:
        os.environ["FAULTS_OWN_MOUNTS"] = "1"
        os.execvp("unshare", [*unshare, sys.executable, *sys.argv])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpumake", type=Path, default=ROOT / "build/gpumake")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=1000, help="at least this many")
    parser.add_argument("--only", help="one kind of fault, such as kill or fill_disk")
    arguments = parser.parse_args()
    enter_own_mounts()
    run(str(arguments.gpumake.resolve()), arguments.seed, arguments.faults, arguments.only)
