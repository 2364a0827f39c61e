"""Each way to install gpumake, and the man page and completions that come with it."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from installed import PIP_INSTALL, PROJECT, ROOT, User, dynamic_tags

pytestmark = pytest.mark.slow
on_debian = pytest.mark.skipif(not os.path.exists("/etc/debian_version"), reason="not Debian")


def check_install(user):
    user.write({**PROJECT, "CMakeLists.txt": "project(p NONE)\nfind_package(gpumake 0.1 REQUIRED)"})
    user("gpumake-cc", "--offload-arch=sm_90", "kernel.cu", "main.c", "-o", "app")
    assert user("./app") == "14" and user.counts() == (1, 0)
    assert "for distccd" in user("sh", "-c", "gpumake-worker || true")
    found = user.python("import gpumake; print(gpumake.program())", PATH="/nonexistent")
    assert found == str(user.prefix / "bin/gpumake")
    user("cmake", "-S.", "-Bbuild")
    assert "EXIT STATUS" in user("man", "gpumake", MANPATH=str(user.prefix / "share/man"))


def test_the_wheel_works(user):
    check_install(user)


@on_debian
def test_the_wheel_needs_only_glibc_and_has_the_notices(wheel, wheel_prefix):
    for library in dynamic_tags(wheel_prefix / "bin/gpumake", "needed"):
        assert re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", library)
    assert "-py3-none-manylinux_" in wheel.name
    names = {Path(n).name for n in zipfile.ZipFile(wheel).namelist() if "-info/licenses/" in n}
    libraries = ["glib2.0", "pcre2", "nettle", "libzstd", "jansson", "libyaml"]
    assert names >= {"LGPL-2.1", "LGPL-3", "GPL-3", *(f"{name}.copyright" for name in libraries)}


def test_pip_target(wheel, user):
    user(*PIP_INSTALL, "--target", "site", wheel)
    found = user.python("import gpumake; print(gpumake.program())", PYTHONPATH="site")
    assert found == str(user.folder / "site/bin/gpumake")


def test_pip_install_of_a_git_url(gpumake, program, tmp_path_factory):
    pytest.importorskip("scikit_build_core")
    program("nvcc")
    clone, prefix = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("prefix")
    shutil.copytree(ROOT, clone, dirs_exist_ok=True, ignore=lambda d, _: left_out(d))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Test"]):
        subprocess.run([program("git"), *words], cwd=clone, check=True)
    url = f"git+{clone.as_uri()}"
    unoptimized = "--config-settings=cmake.build-type=Debug"
    words = [*PIP_INSTALL, "--no-build-isolation", unoptimized, "--prefix", prefix, url]
    subprocess.run(words, check=True)
    shutil.rmtree(clone)
    check_install(User(gpumake, prefix))


def left_out(folder):
    return [p.name for p in ROOT.glob("*") if re.match(r"\.|build", p.name)] * (folder == str(ROOT))


def test_make_install(gpumake, program, tmp_path_factory):
    program("nvcc")
    stage = tmp_path_factory.mktemp("stage")
    words = ["make", "-C", ROOT, "-o", "all", "install", "PREFIX=/opt/my tools", f"DESTDIR={stage}"]
    subprocess.run(words, check=True)
    check_install(User(gpumake, stage / "opt/my tools"))


@on_debian
def test_the_debian_package(gpumake, program, tmp_path_factory):
    program("nvcc")
    folder = tmp_path_factory.mktemp("debian")
    subprocess.run([ROOT / "packaging/debian-package", ROOT / "build", folder], check=True)
    (package,) = folder.glob("gpumake_*.deb")
    subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    user = User(gpumake, folder / "usr")
    assert "libglib2.0" in user("dpkg-deb", "--field", package, "Depends")
    assert "Inst gpumake" in user("apt-get", "--simulate", "install", package)
    assert (folder / "usr/share/zsh/vendor-completions/_gpumake").exists()
    check_install(user)


def test_the_man_page_has_every_command_and_option(user, program):
    page = user.prefix / "share/man/man1/gpumake.1"
    text = user(program("man"), "--warnings", "-l", page, MANWIDTH="200")
    assert "troff:" not in text
    for command in re.findall(
        r"^  ([a-z]+) ", user("gpumake", "--help").split("Commands")[1], re.M
    ):
        section = re.search(rf"^   {command}\n((       .*)?\n)+", text, re.M)[0]
        for option in re.findall(r"--[a-z-]+", user("gpumake", command, "--help")):
            assert option in section or option == "--help"


COMPLETIONS = [
    ("do", "doctor"),
    ("find --cf", "--cflags"),
    ("cache pr", "prune"),
    ("env --format fi", "fish"),
    ("env --format=fi", "fish"),
    ("cc --offl", "--offload-arch"),
    ("hipify ker", "kernel.cu"),
    ("nvcc -c ker", "kernel.cu"),
]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion_at_a_prompt(user, program, shell):
    pexpect = pytest.importorskip("pexpect")
    user.write(PROJECT)
    share = user.prefix / "share"
    options, start = {
        "bash": (["--norc"], f". '{share}/bash-completion/completions/gpumake'"),
        "zsh": (["-f"], f"fpath+=('{share}/zsh/site-functions'); autoload compinit; compinit -uD"),
    }[shell]
    env = {**user.env, "HISTFILE": os.devnull, "TERM": "dumb"}
    terminal = pexpect.spawn(program(shell), options, cwd=user.folder, env=env, encoding="utf-8")
    terminal.sendline(f"{start}; bindkey -e; echo set$((1))")
    terminal.expect("set1")
    for typed, completed in COMPLETIONS:
        # After the tab, the line is turned into one that prints itself.
        terminal.sendline(f"gpumake {typed}\t end\x01echo got$((1)) ")
        terminal.expect(r"got1 (.*) end")
        assert completed in terminal.match[1]
    terminal.close()


def test_find_is_typed(user, program):
    user.write({"use.py": "import gpumake\ncode: str = gpumake.find().components['cuda'].code\n"})
    pytest.importorskip("mypy")
    output = user(sys.executable, "-m", "mypy", "--strict", "use.py", status=1)
    assert 'expression has type "int | None"' in output and "Found 1 error" in output
