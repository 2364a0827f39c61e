"""A project on disk, for the tests of build and install."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path


class ProjectFolder:
    def __init__(self, gpumake):
        self.gpumake = gpumake
        self.folder = gpumake.folder

    def write(self, files):
        time.sleep(0.01)  # ninja goes by file times, whose clock ticks coarsely
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def put_back(self, name, text):
        """Writes a file with an old date, as tar and package managers do."""
        self.write({name: text})
        os.utime(self.folder / name, (10**9, 10**9))

    def files(self):
        return {str(p.relative_to(self.folder)) for p in self.folder.rglob("*") if not p.is_dir()}

    def build(self, *args, **options):
        """Builds, and returns the sources that were compiled."""
        messages = self.gpumake("build", *args, **options).stderr
        return set(re.findall(r"^\[\d+/\d+\] Compiling (.*)", messages, re.MULTILINE))

    def consume(self, prefix, target, pc_name, source, version=""):
        """What a C program prints when CMake builds it, and when pkg-config's flags do."""
        with tempfile.TemporaryDirectory() as folder:

            def run(*command):
                env = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
                done = subprocess.run(command, cwd=folder, env=env, capture_output=True)
                assert done.returncode == 0, done.stdout + done.stderr
                return done.stdout

            Path(folder, "main.c").write_text(source)
            Path(folder, "CMakeLists.txt").write_text(
                "cmake_minimum_required(VERSION 3.13)\nproject(user C)\n"
                f"find_package({target.split('::')[0]} {version} REQUIRED)\n"
                f"add_executable(first main.c)\ntarget_link_libraries(first {target})\n"
            )
            run("cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", ".")
            run("ninja")
            flags = shlex.split(os.fsdecode(run("pkg-config", "--cflags", "--libs", pc_name)))
            run("cc", "main.c", "-o", "second", *map(os.fsencode, flags))
            return [run(name).decode() for name in ("./first", "./second")]
