"""`gpumake hipify` beside one sed substitution, and beside AMD's translators where installed."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from stopwatch import GPUMAKE, measure

SED = ["env", "LC_ALL=C", "sed", "-E"]
TORCH = """
from hipify_torch.hipify_python import hipify
import os
hipify(os.getcwd(), output_directory=os.getcwd(), is_pytorch_extension=True)
"""


def toolkit_headers() -> list[Path]:
    found = subprocess.run([GPUMAKE, "find", "cudart", "--json"], capture_output=True, check=True)
    folder = Path(json.loads(found.stdout)["components"]["cudart"]["include_dirs"][0])
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(files, key=lambda path: (len(path.parts), path))


def one_file(folder: Path, text: bytes, with_peers: bool) -> None:
    folder.mkdir()
    (folder / "in.cu").write_bytes(text)
    tools = {
        "gpumake hipify": [GPUMAKE, "hipify", "in.cu"],
        "sed, one name": [*SED, "s/cudaMalloc/hipMalloc/g", "in.cu"],
        "sed, one prefix": [*SED, r"s/\bcuda([A-Z])/hip\1/g", "in.cu"],
    }
    slow = {}
    if with_peers and importlib.util.find_spec("hipify_torch"):
        slow["hipify_torch"] = [sys.executable, "-c", TORCH]
    if with_peers and shutil.which("hipify-perl"):
        slow["hipify-perl"] = ["hipify-perl", "-quiet-warnings", "in.cu"]
    costs = {name: measure(command, folder, 11) for name, command in tools.items()}
    costs |= {name: measure(command, folder, 1) for name, command in slow.items()}
    size = len(text) / 1e6
    for name, cost in costs.items():
        ratio = cost.seconds / costs["gpumake hipify"].seconds
        memory = f"{cost.megabytes:.0f}" if cost.megabytes else ""
        print(
            f"| {size:g} MB | {name} | {cost.seconds * 1000:.1f} | {size / cost.seconds:.1f} "
            f"| {ratio:.1f} | {memory} |"
        )


def run() -> None:
    text = b"".join(path.read_bytes() for path in toolkit_headers())
    text *= 100_000_000 // len(text) + 1
    cores = os.sched_getaffinity(0)
    print("| CUDA headers | Tool | ms | MB/s | Time over gpumake's | Peak MB |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        os.sched_setaffinity(0, {min(cores)})
        try:
            for size in (10_000, 10_000_000, 100_000_000):
                one_file(Path(scratch, str(size)), text[:size], with_peers=size < 100_000_000)
        finally:
            os.sched_setaffinity(0, cores)


if __name__ == "__main__":
    run()
