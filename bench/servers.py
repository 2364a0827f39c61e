"""Real nginx and distccd on loopback, for tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

CONFIG = Path(__file__).resolve().parents[1] / "integrations/nginx/gpumake.conf"


def find(name: str) -> str | None:
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


class Server:
    """A process group that listens on `port`, with a folder that any user can enter."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="gpumake-server-"))
        self.folder.chmod(0o777)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.command: Sequence[str] = []
        self.server_env = dict(os.environ)
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("ab") as out:
            self.process = subprocess.Popen(
                self.command,
                env=self.server_env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                process_group=0,
            )
        deadline = time.monotonic() + 30
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.01)
        raise RuntimeError(f"{self.command[0]} did not start: {log.read_text()}")

    def signal(self, number: int) -> None:
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    def stop(self) -> None:
        if self.process:
            self.signal(signal.SIGKILL)
            self.process.wait()
            self.process = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Nginx(Server):
    """Serves the configuration that the project ships. `extra` goes into its server block."""

    def __init__(self, tls: bool = False, extra: str = "") -> None:
        super().__init__()
        self.root = self.folder / "root"
        self.root.mkdir()
        self.root.chmod(0o777)
        self.certificate, key = self.folder / "crt", self.folder / "key"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-out", str(self.certificate), "-keyout", str(key)]
        subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)
        site = CONFIG.read_text()
        for shipped, own in {
            "8443 ssl;": f"127.0.0.1:{self.port}{' ssl' * tls}; {extra}",
            "/etc/ssl/gpumake.crt": self.certificate,
            "/etc/ssl/private/gpumake.key": key,
            "/srv/gpumake": self.root,
        }.items():
            site = site.replace(shipped, str(own))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {self.folder / kind};" for kind in kinds)
        (self.folder / "conf").write_text(
            f"daemon off; master_process off; pid {self.folder}/pid; events {{}}\n"
            f"http {{ access_log {self.folder}/access; {paths}\n{site}}}"
        )
        self.command = [find("nginx") or "nginx", "-e", "stderr", "-c", str(self.folder / "conf")]
        self.env = {
            "GPUMAKE_REMOTE": f"http{'s' * tls}://127.0.0.1:{self.port}",
            "GPUMAKE_REMOTE_TOKEN": "WRITE_TOKEN",
            "GPUMAKE_REMOTE_CA_FILE": str(self.certificate),
            "no_proxy": "127.0.0.1",
        }

    def requests(self) -> list[str]:
        """The method of each request so far."""
        lines = (self.folder / "access").read_text().splitlines()
        return [line.split('"')[1].split()[0] for line in lines]


class Distccd(Server):
    """A worker with the tools on `path`, which shares neither folder nor variables with clients."""

    def __init__(self, gpumake: str, path: str) -> None:
        super().__init__()
        worker = self.folder / "gpumake-worker"
        worker.symlink_to(shutil.copy(gpumake, self.folder / "gpumake"))
        (self.folder / "commands").write_text(f"{worker}\n")
        self.server_env = {
            "DISTCC_CMDLIST": str(self.folder / "commands"),
            "DISTCCD_PATH": path,
            "TMPDIR": str(self.folder),
        }
        options = "--daemon --no-detach --log-stderr --nice 0 --jobs 4 --allow 127.0.0.1"
        address = ["--listen", "127.0.0.1", "--port", str(self.port)]
        self.command = [find("distccd") or "distccd", *options.split(), *address]
        self.env = {
            "DISTCC_HOSTS": f"127.0.0.1:{self.port}/4",
            "DISTCC_DIR": str(self.folder),
        }
