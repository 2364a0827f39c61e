"""Runs a command with the plain compiler and through gpumake, and compares all that they leave."""

import json
import subprocess
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from objects import normal, without_chance

ARCH = "-arch=sm_80"
KERNEL = """\
__global__ void kernel(int *values) {
    values[threadIdx.x] += 1;
}
int launch(int *values) {
    kernel<<<1, 32>>>(values);
    return 7;
}
"""


@dataclass
class Outcome:
    status: int
    out: bytes
    err: bytes
    files: dict


class Oracle:
    def __init__(self, gpumake, compiler):
        self.gpumake = gpumake
        self.folder = gpumake.folder
        self.compiler = str(compiler)

    def real_path(self):
        """Where nvcc itself is: the program on PATH may be a link or a wrapper script."""
        found = self.gpumake("find", "--platform=cuda", "--json", env={"CUDACXX": self.compiler})
        return Path(json.loads(found.stdout)["compiler"]["path"])

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def files(self):
        return {path for path in self.folder.rglob("*") if path.is_file()}

    def outcome(self, command, env=None, cwd=None):
        """Runs the command, and takes away the files that it made."""
        before = self.files()
        result = subprocess.run(
            list(map(str, command)),
            cwd=self.folder / (cwd or ""),
            env={**self.gpumake.env, **(env or {})},
            capture_output=True,
            timeout=600,
        )
        made = {}
        for path in self.files() - before:
            made[str(path.relative_to(self.folder))] = normal(path.read_bytes())
            path.unlink()
        return Outcome(result.returncode, normal(result.stdout), normal(result.stderr), made)

    def plain(self, *args, env=None, **options):
        with without_chance() if {"-g", "-G"} & set(args) else nullcontext({}) as fixed:
            return self.outcome([self.compiler, *args], {**(env or {}), **fixed}, **options)

    def ours(self, *args, **options):
        return self.outcome([self.gpumake.path, self.compiler, *args], **options)

    def check(self, *args, expect="miss", status=0, plain=None, **options):
        """Compares one run with the compiler's, and says how gpumake must have come by it."""
        plain = plain or self.plain(*args, **options)
        ours = self.ours(*args, **options)
        assert plain.status == status, plain.err.decode()
        assert ours.err.decode(errors="replace") == plain.err.decode(errors="replace")
        assert (ours.status, ours.out) == (plain.status, plain.out)
        assert sorted(ours.files) == sorted(plain.files)
        assert [name for name in plain.files if ours.files[name] != plain.files[name]] == []
        report = self.report()
        assert expect in (None, report["outcome"]), report["reason"]
        return plain

    def check_twice(self, *args, **options):
        plain = self.check(*args, **options)
        self.check(*args, expect="hit", plain=plain, **options)
        return plain

    def report(self):
        return json.loads(self.gpumake("explain", "--json").stdout)

    def steps(self):
        """How each step of the last compile came by its result, by label."""
        return {step["label"]: step["how"] for step in self.report()["steps"]}

    def stats(self):
        return json.loads(self.gpumake("cache", "stats", "--json").stdout)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not come about in time"
        time.sleep(0.01)
    return result
