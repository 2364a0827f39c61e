"""One machine's results serve another, unless they would show where they were compiled."""

import copy
import http.server
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time

import pytest
import servers
from oracle import ARCH, KERNEL, Oracle

pytestmark = pytest.mark.slow
COMPILE = ["-c", "k.cu", ARCH]


class Team:
    """Machines with a cache and a checkout each, and one shared cache."""

    def __init__(self, gpumake, compiler):
        self.gpumake, self.compiler, self.machines = gpumake, compiler, []
        self.shared = gpumake.folder / "shared"
        self.env = {"GPUMAKE_REMOTE": str(self.shared), "GPUMAKE_WARM_MEMORY": "0"}
        self.files = {"k.cu": KERNEL}

    def machine(self, checkout="checkout", **env):
        gpumake = copy.copy(self.gpumake)
        cache = f"{gpumake.cache}-{len(self.machines)}"
        gpumake.env = {**gpumake.env, **self.env, "GPUMAKE_CACHE_DIR": cache, **env}
        gpumake.folder /= checkout
        self.machines.append(machine := Oracle(gpumake, self.compiler))
        for name, text in self.files.items():
            machine.write(name, text)
        return machine


@pytest.fixture
def team(gpumake, program):
    return Team(gpumake, program("nvcc"))


@pytest.fixture
def nginx():
    return servers.Nginx if servers.find("nginx") else pytest.skip("nginx is not installed")


def as_cmake(machine, *flags):
    """A compile with absolute paths, from a build folder."""
    (machine.folder / "build").mkdir(exist_ok=True)
    flags = [flag.format(machine.folder) for flag in flags]
    return ["-c", machine.folder / "k.cu", f"-I{machine.folder}/include", ARCH, *flags]


def test_nginx_serves_a_second_machine_over_tls(team, nginx, tmp_path):
    with nginx(tls=True) as server:
        team.env |= server.env
        plain = team.machine().check(*COMPILE)
        (tmp_path / "token").write_bytes(b"\xef\xbb\xbfREAD_TOKEN\r\n")
        reader = team.machine(
            GPUMAKE_REMOTE_TOKEN="", GPUMAKE_REMOTE_TOKEN_FILE=str(tmp_path / "token")
        )
        before = len(server.requests())
        reader.check(*COMPILE, expect="hit", plain=plain)
        assert reader.stats()["remote_hits"] == 1

        local = reader.ours(*COMPILE, env={"LD_DEBUG": "files"})
        assert local.files == plain.files and b"libc.so" in local.err
        assert b"curl" not in local.err
        assert server.requests()[before:] == ["GET", "GET"]

        distrusting = team.machine(GPUMAKE_REMOTE_CA_FILE="").ours(*COMPILE)
        assert distrusting.files == plain.files and b"certificate" in distrusting.err
        assert len(server.requests()) == before + 2


def test_readers_write_nothing(team, nginx):
    with nginx() as server:
        team.env |= server.env
        plain = team.machine(GPUMAKE_REMOTE_READ_ONLY="1").check(*COMPILE)
        assert set(server.requests()) == {"GET"}
        refused = team.machine(GPUMAKE_REMOTE_TOKEN="READ_TOKEN").ours(*COMPILE)
        assert refused.files == plain.files
        assert refused.err == (
            b"gpumake: the shared cache is not written for 60 seconds: HTTP status 403\n"
        )
        assert server.requests().count("PUT") == 1
        assert not (server.root / "gpumake-shared").exists()


def test_a_redirect_is_not_followed(team, nginx):
    with nginx() as other:
        moved = f"return 307 {other.env['GPUMAKE_REMOTE']}$request_uri;"
        with nginx(extra=moved) as server:
            result = team.machine(**server.env).ours(*COMPILE)
        assert result.status == 0 and b"307" in result.err and b"TOKEN" not in result.err
        assert other.requests() == []


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
def test_a_stalled_or_dead_server_is_tried_once(team, nginx, fault):
    with nginx() as server:
        server.signal(fault)
        machine = team.machine(**server.env)
        assert b"not used for 60 seconds" in machine.ours(*COMPILE).err
        machine.check(*COMPILE, "-Xptxas=-O1")
        assert machine.stats()["remote_errors"] == 1


def test_a_slow_server_is_left_alone(team):
    class Slow(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(1.5)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}"
        result = team.machine(GPUMAKE_REMOTE=url, no_proxy="127.0.0.1").ours(*COMPILE)
        server.shutdown()
    assert result.status == 0 and result.err.count(b"not used for 60 seconds") == 1


def test_damaged_and_stalled_files_in_a_folder(team):
    plain = team.machine().check(*COMPILE)
    files = sorted(team.shared.glob("*/*/*"))
    for path in files:
        data = path.read_bytes()
        path.write_bytes(data[:-20] + bytes([data[-20] ^ 1]) + data[-19:])
    team.machine().check(*COMPILE, plain=plain)
    team.machine().check(*COMPILE, plain=plain, expect="hit")
    for path in files:
        path.unlink()
        os.mkfifo(path)
    stalled = team.machine().ours(*COMPILE)
    assert stalled.files == plain.files and b"does not answer" in stalled.err


def test_a_read_only_folder_is_named_as_such(team):
    team.shared.mkdir()
    machine = team.machine()
    mount = 'mount -t tmpfs -o ro tmpfs "$GPUMAKE_REMOTE" && "$@"'
    inside = ["unshare", "-rm", "sh", "-c", mount, "sh"]
    if machine.outcome([*inside, "true"]).status:
        pytest.skip("no file system can be mounted here")
    result = machine.outcome([*inside, team.gpumake.path, team.compiler, *COMPILE])
    assert result.files == machine.plain(*COMPILE).files
    assert result.err.endswith(b"not written for 60 seconds: Read-only file system\n")


def test_each_state_of_a_header_has_its_result(team):
    team.files["k.cu"] = '#include "v.h"\n' + KERNEL
    writer, reader = team.machine(), team.machine()
    plains = []
    for value in range(2):
        writer.write("v.h", f"int value = {value};\n")
        plains.append(writer.check(*COMPILE))
    for value, plain in enumerate(plains):
        reader.write("v.h", f"int value = {value};\n")
        reader.check(*COMPILE, expect="hit", plain=plain)

    other = team.machine()
    other.write("v.h", "int value = 2;\n")
    other.check(*COMPILE)
    assert "v.h changed" in other.report()["reason"]
    assert other.steps()["ptxas sm_80"] == "reused"
    assert other.stats()["steps_fetched"] >= 1


@pytest.mark.parametrize(
    "text, flags",
    [
        ("int f() { int unused; return 0; }", []),
        ("const char *name = __FILE__;", ["-Xcompiler=-fmacro-prefix-map={}=."]),
    ],
)
def test_another_checkout_hits_with_its_own_paths(team, text, flags):
    team.files = {"k.cu": '#include "v.h"\n' + KERNEL, "include/v.h": text}
    writer, reader = team.machine("one"), team.machine("some/other")
    writer.ours(*as_cmake(writer, "-MD", *flags), cwd="build")
    plain = reader.check(*as_cmake(reader, "-MD", *flags), cwd="build", expect="hit")
    assert bytes(reader.folder) in plain.files["build/k.d"]

    reader.write("include/v.h", "int changed;")
    reader.ours(*as_cmake(reader, "-MD", *flags), cwd="build")
    assert reader.report()["outcome"] == "miss"


def test_a_map_that_also_shortens_a_folder_beside_the_checkout(team):
    team.files["k.cu"] = '#include "v.h"\n' + KERNEL
    writer, reader = team.machine("one"), team.machine("two")
    header = writer.write("../one-deps/v.h", "const char *name = __FILE__;").resolve()
    flags = [f"-I{header.parent}", "-Xcompiler=-fmacro-prefix-map={}=."]
    writer.ours(*as_cmake(writer, *flags), cwd="build")
    reader.check(*as_cmake(reader, *flags), cwd="build")


def test_only_the_module_id_is_the_writers(team):
    team.files["k.cu"] = "namespace { __device__ int hidden; }\n" + KERNEL.replace("1;", "hidden;")
    writer, reader = team.machine("one"), team.machine("two")
    theirs = writer.check(*COMPILE, "-Xfatbin=-compress=false")
    assert reader.ours(*COMPILE, "-Xfatbin=-compress=false").files == theirs.files
    assert reader.report()["outcome"] == "hit"


@pytest.mark.parametrize(
    "text, flags",
    [
        ("__device__ int size = sizeof __FILE__;", []),
        ("__device__ int size = sizeof __FILE__;", ["-Xcompiler=-fmacro-prefix-map=/tmp=."]),
        ("constexpr int last = __builtin_FILE()[LAST]; __device__ int letter = last;", []),
        ("", ["-lineinfo"]),
        ("", ["-g"]),
        ('#include "FIRST/include/v.h"', []),
    ],
)
def test_a_result_that_shows_its_paths_stays_in_its_checkout(team, text, flags):
    first = team.gpumake.folder / "one"
    text = text.replace("FIRST", str(first)).replace("LAST", str(len(str(first)) - 1))
    team.files = {"k.cu": f"{text}\n{KERNEL}", "include/v.h": "int value = 1;"}
    writer, reader, twin = team.machine("one"), team.machine("three"), team.machine("one")
    writer.ours(*as_cmake(writer, *flags), cwd="build")
    twin.ours(*as_cmake(twin, *flags), cwd="build")
    assert twin.stats()["remote_hits"] == 1
    writer.write("include/v.h", "int value = 2;")
    reader.check(*as_cmake(reader, *flags), cwd="build")


@pytest.mark.parametrize(
    "text, expect",
    [
        ("", "hit"),
        ("__device__ int size = sizeof __FILE__;", "miss"),
        (
            "template <class T> int f(T) { return sizeof __PRETTY_FUNCTION__; } int n = f([] {});",
            "miss",
        ),
    ],
)
def test_hip_in_another_checkout(team, program, text, expect):
    team.compiler = program("hipcc")
    team.files = {"k.hip": f"#include <hip/hip_runtime.h>\n{text}\n{KERNEL}"}
    writer, reader = team.machine("one"), team.machine("two" if expect == "hit" else "three")
    writer.ours("--offload-arch=gfx90a", "-MD", "-c", writer.folder / "k.hip")
    reader.check("--offload-arch=gfx90a", "-MD", "-c", reader.folder / "k.hip", expect=expect)


@pytest.mark.parametrize(
    "flags, expect",
    [
        ("-MD -MP", "hit"),
        ("-MD -MT {0}/k.o -MT {0}/k.d -MQ $k", "hit"),
        ("-Wall -fmessage-length=0", "hit"),
        ("-Wall -fmessage-length=80", "miss"),
        ("-frecord-command-line --cuda-device-only --offload-compress", "miss"),
    ],
)
def test_hip_in_a_checkout_with_a_longer_name(team, prefix, flags, expect):
    team.compiler = prefix("clang19") / "bin/clang++"
    source = '#include "v.h"\nint f() { int unused; return 0; }\n'
    team.files = {"k.hip": source, "v.h": ""}
    common = ["--offload-arch=gfx90a", "-nogpuinc", "-nogpulib", "-fuse-cuid=none", "-c"]
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        writer, reader = team.machine(short), team.machine("a-much-longer-name-" * 3)
        writer.ours(*common, writer.folder / "k.hip", *flags.format(writer.folder).split())
    own = flags.format(reader.folder).split()
    reader.check(*common, reader.folder / "k.hip", *own, expect=expect)


def test_objects_that_need_their_own_module_id_link(team):
    team.files["k.cu"] = "namespace { __device__ int g; }\n"
    machines = [team.machine(name) for name in ("one", "two")]
    for machine in machines:
        machine.gpumake(team.compiler, "-dc", "k.cu", ARCH)
    main = machines[0].write("main.cpp", "int main() {}")
    objects = [machine.folder / "k.o" for machine in machines]
    subprocess.run([team.compiler, ARCH, main, *objects], cwd=main.parent, check=True)


def test_the_same_toolkit_under_another_prefix(team, tmp_path):
    team.compiler = Oracle(team.gpumake, team.compiler).real_path()
    original, moved = team.compiler.parents[1], tmp_path / "toolkit"
    if subprocess.run(["cp", "-al", original, moved], capture_output=True).returncode:
        shutil.rmtree(moved, ignore_errors=True)
        pytest.skip("the toolkit cannot be hard-linked into the test's folder")
    team.env |= {"LIBRARY_PATH": "", "LD_LIBRARY_PATH": ""}
    team.machine("one").ours(*COMPILE, "-MMD")
    team.compiler = moved / "bin/nvcc"
    reader = team.machine("two")
    ours, plain = reader.ours(*COMPILE, "-MMD"), reader.plain(*COMPILE, "-MMD")
    assert reader.report()["outcome"] == "hit", reader.report()["reason"]
    assert ours.files == plain.files
    shutil.rmtree(moved)


def test_trim_removes_the_least_recently_used(gpumake, tmp_path):
    folder = tmp_path / "gpumake-shared/00"
    folder.mkdir(parents=True)
    for age, path in enumerate([folder / "new", folder / "old", tmp_path / "other"]):
        path.write_bytes(b"x" * 100_000)
        os.utime(path, (1000 - age, 0))
    gpumake("cache", "trim", tmp_path, "150K")
    assert sorted(path.name for path in tmp_path.rglob("*") if path.is_file()) == ["new", "other"]
    assert "holds no shared cache" in gpumake("cache", "trim", folder, "1G", status=1).stderr
