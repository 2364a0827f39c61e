"""Projects of host code, which build in milliseconds. See test_project_gpu.py for the rest."""

import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml
from project_folder import ProjectFolder

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((ROOT / "docs/gpumake.schema.json").read_text())
MAIN = "int main(void) { return 0; }\n"
APP = "project: p\ntargets:\n  app:\n    type: executable\n    sources: [main.c]\n"


@pytest.fixture
def project(gpumake, program):
    program("nvcc")
    gpumake.env["GPUMAKE_ARCH"] = "sm_90"
    return ProjectFolder(gpumake)


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


MISTAKES = {
    APP.replace("sources", "source"): "5:5: unknown key 'source'; did you mean 'sources'?",
    APP + "colour: red": "6:1: unknown key 'colour'; the keys here are project, version",
    APP.replace("executable", "exectuable"): "4:11: .*did you mean 'executable'",
    APP.replace("    type: executable\n", ""): "3:3: app needs the key 'type'",
    APP + "version: one": "6:10: 'one' is not a version",
    APP + "    flags: {a: b}": "6:12: 'flags' takes a list",
    APP + "    rdc: maybe": "6:10: 'maybe' is not true or false",
    APP + "    cuda: {type: test}": "6:12: unknown key 'type'",
    APP.replace("app", "../app"): "3:3: '../app' is not a name",
    "": "1:1: the manifest needs the key 'project'",
    "[a]": "1:1: the manifest must be a mapping",
}
DEEPER_MISTAKES = {
    APP + "    type: test": "6:5: 'type' is given twice",
    APP + "\trdc: true": "6:1: .*not tabs",
    APP + "    args: [a]": "6:5: 'args' is only for a test target",
    APP.replace("main.c", "*.c"): "5:.*put a glob that starts with \\* in quotes",
    APP.replace("main.c", "main.c, 'src/**/*.cu'"): "5:23: 'src/\\*\\*/\\*.cu' matches no file",
    APP.replace("main.c", "gpumake.yaml"): "5:15: gpumake.yaml is not a C",
    APP + "    include: [inc]": "6:15: 'inc' is not a folder",
    APP + "    headers: [main.c]": "6:15: main.c is below none of the folders",
    APP + "    link: [cuftt]": "6:12: 'cuftt' is no target, .*did you mean 'cufft'",
    APP + "    include: [a, b]\n    headers: '*/x.h'": "3:3: a/x.h and b/x.h would both be",
    APP + "    link: [app]": "6:12: app is not a library",
    APP + "    when: cudnn": "6:11: 'cudnn' is not cuda, hip, stub or a name under",
    APP + "    configure: {main.c: ../x.h}": "6:25: '../x.h' is not a path to include",
    APP + '    defines: ["A=\\n"]': "6:15: a value cannot hold a line break",
    APP + "requires: [cuda>=99]": "6:12: .*99",
    APP + "---\nproject: q": "6:1: a second YAML document",
    APP + "x-a: &a [*a]": "6:10: the alias \\*a has no anchor",
    APP + "x-a: " + "[" * 100_000: "6:.*nested more than 32 levels",
    APP + "  a: {type: static, link: b}\n  b: {type: shared, link: a}": "6:3: .*a -> b -> a",
    APP
    + "x-0: &a0 x\n"
    + "".join(f"x-{i + 1}: &a{i + 1} [{f'*a{i},' * 10}]\n" for i in range(30)): "1.*aliases",
}


@pytest.mark.parametrize("index", range(len(MISTAKES) + len(DEEPER_MISTAKES)))
def test_a_mistake_is_named_with_its_place(gpumake, project, index):
    manifest, message = [*MISTAKES.items(), *DEEPER_MISTAKES.items()][index]
    project.write({"gpumake.yaml": manifest, "main.c": MAIN, "a/x.h": "", "b/x.h": ""})
    assert re.match(f"gpumake: gpumake.yaml:{message}", gpumake("build", status=1).stderr)


def test_schema_is_current_and_agrees(gpumake):
    assert json.loads(gpumake("init", "--schema").stdout) == SCHEMA
    validator = jsonschema.Draft202012Validator(SCHEMA)
    validator.check_schema(SCHEMA)
    examples = [path.read_text() for path in ROOT.glob("examples/*/gpumake.yaml")]
    for manifest in [APP, LIBRARIES["gpumake.yaml"], *examples]:
        validator.validate(yaml.safe_load(manifest))
    for manifest in MISTAKES:
        assert not validator.is_valid(yaml.safe_load(manifest))


def test_damaged_manifests_never_crash(gpumake, project):
    seeded = random.Random(1)
    project.write(LIBRARIES)
    pieces = ["", "[", "]", "{", "}", ":", "*a", "&a ", "<<: ", "\n", "~", "? ", "- ", "'", ".."]
    for _ in range(100):
        text = LIBRARIES["gpumake.yaml"]
        for _ in range(seeded.randint(1, 3)):
            at = seeded.randrange(len(text))
            text = text[:at] + seeded.choice(pieces) + text[at + seeded.randrange(12) :]
        project.write({"gpumake.yaml": text})
        result = gpumake("build", "--generate", status=None)
        assert result.returncode == 0 or re.match(r"gpumake: \S+:\d+:\d+: ", result.stderr), text


def test_manifest_as_people_save_it(gpumake, project):
    project.write({"gpumake.yaml": APP, "main.c": MAIN})
    project.build()
    saved = b"\xef\xbb\xbf# caf\xe9\r\n" + APP.replace("\n", "\r\n").encode()
    (gpumake.folder / "gpumake.yaml").write_bytes(saved)
    assert project.build() == set()


LIBRARIES = {
    "gpumake.yaml": """\
project: kit
version: 2.1.0
optional: [glib-2.0, no-such-package]
variables: {GREETING: hello, SWITCH: off}
x-strict: &strict {flags: -Wall -Werror}
targets:
  base:
    <<: *strict
    type: static
    sources: ["base/**/*.c"]
    exclude: [base/old]
    include: [base/include]
    headers: ["base/include/**"]
    defines: {BASE: 2}
    private: {defines: [SECRET], link: [m]}
  top:
    type: shared
    sources: [top.c]
    link: [base, no-such-package, extra]
    configure: {config.h.in: kit/config.h}
    with:
      glib-2.0: {defines: [WITH_GLIB], private: {link: [glib-2.0]}}
      no-such-package: {sources: [missing.c]}
  extra: {type: static, when: no-such-package, sources: [missing.c]}
  app: {type: executable, sources: [main.c], link: [top]}
""",
    "base/include/base/root.h": "double root(double);\n",
    "base/a/root.c": "#include <math.h>\ndouble root(double x) { return SECRET * sqrt(x); }\n",
    "base/old/broken.c": "?",
    "config.h.in": '#define TEXT "@GREETING@ ${PROJECT_VERSION} @KIT_VERSION_MINOR@ @a@"\r'
    "#cmakedefine KIT_HAVE_GLIB_2_0 @PROJECT_VERSION_MAJOR@\r\n"
    "# cmakedefine KIT_HAVE_NO_SUCH_PACKAGE\n#cmakedefine01 SWITCH\n",
    "top.c": "#include <top/export.h>\n#include <base/root.h>\nint hidden(void) { return 1; }\n"
    "#ifdef WITH_GLIB\n#include <glib.h>\n#endif\n"
    "TOP_API int top(int x) { return root(x) + hidden(); }\n",
    "main.c": """\
#include <base/root.h>
#include <kit/config.h>
#include <stdio.h>
#if defined(SECRET) || defined(KIT_HAVE_NO_SUCH_PACKAGE) || SWITCH || BASE != 2
#error
#endif
int top(int);
int main(int count, char **words) { printf("%s %d %g\\n", TEXT, top(9), root(4 * count)); }
""",
}
ANSWER = "hello 2.1.0 1 @a@ 4 2\n"


def test_targets_get_what_they_link(gpumake, project):
    project.write(LIBRARIES)
    assert "with glib-2.0; without no-such-package" in gpumake("build").stderr
    build = gpumake.folder / "build"
    assert run(build / "bin/app") == ANSWER
    assert run("nm", "-Dj", "--defined-only", build / "lib/libtop.so") == "top\n"
    config = build / "gpumake-files/include/kit/config.h"
    assert "#define KIT_HAVE_GLIB_2_0 2\n" in config.read_text()
    gpumake("build", "--without", "glib-2.0")
    assert "#undef KIT_HAVE_GLIB_2_0" in config.read_text()
    project.write({"config.h.in": "\n @GRETING@"})
    assert re.search("config.h.in:2:2: .*'GREETING'", gpumake("build", status=1).stderr)


def test_a_change_rebuilds_exactly_what_it_affects(gpumake, project):
    project.write(LIBRARIES)
    assert project.build() == {"base/a/root.c", "top.c", "main.c"}
    assert project.build() == set()
    project.write({"base/include/base/root.h": "double root(double x);\n"})
    assert project.build() == {"top.c", "main.c"}
    manifest = LIBRARIES["gpumake.yaml"].replace("-Wall", "-Wextra")
    project.write({"gpumake.yaml": manifest})
    assert project.build() == {"base/a/root.c"}
    project.write({"gpumake.yaml": manifest + "# a remark\n"})
    assert project.build("--arch", "sm_80") == set()
    project.write({"config.h.in": LIBRARIES["config.h.in"] + "\n"})
    assert project.build() == {"main.c"}
    project.write({"base/a/b/new.c": "int added;\n"})
    assert project.build() == {"base/a/b/new.c"}
    (gpumake.folder / "base/a/b/new.c").unlink()
    assert project.build() == set()
    assert "added" not in run("nm", gpumake.folder / "build/lib/libbase.a")
    assert len(project.build(env={"CFLAGS": "-g"})) == 3
    shutil.rmtree(gpumake.folder / "build/lib")
    assert project.build(env={"CFLAGS": "-g"}) == set()
    assert run(gpumake.folder / "build/bin/app") == ANSWER


def test_libraries_and_flags_can_name_files_of_the_project(gpumake, project):
    manifest = APP + "    link: [./libv.a]\n    flags: [-include, '@ROOT@/v.h']\n"
    main = "int main(void) { return v(); }"
    project.write({"gpumake.yaml": manifest, "main.c": main, "v.h": "int v(void);"})
    for value in (3, 4):
        project.write({"v.c": f"int v(void) {{ return {value}; }}"})
        run("sh", "-c", "cc -c v.c && ar rc libv.a v.o", cwd=gpumake.folder)
        gpumake("build")
        assert subprocess.call(gpumake.folder / "build/bin/app") == value


@pytest.mark.parametrize(
    "flags", ["-L@ROOT@ -lv", "-L @ROOT@ -l:libv.a", "-Wl,@ROOT@/v.o,-Map=@ROOT@/map"]
)
def test_files_that_link_flags_lead_to_are_inputs(gpumake, project, flags):
    main = "int v(void);\nint main(void) { return v(); }"
    project.write({"gpumake.yaml": APP + f"    link_flags: {flags}\n", "main.c": main})
    gpumake("build", status=1)
    for value, date in ((3, "now"), (4, "now"), (5, "2001-01-01")):
        project.write({"v.c": f"int v(void) {{ return {value}; }}"})
        script = f"cc -c v.c && ar rc libv.a v.o && touch -d {date} libv.a v.o"
        run("sh", "-c", script, cwd=gpumake.folder)
        gpumake("build")
        assert subprocess.call(gpumake.folder / "build/bin/app") == value
    assert "no work to do" in gpumake("build").stderr


def test_an_older_file_that_is_put_back_is_compiled(gpumake, project):
    main = '#include "v.h"\nint main(void) { return V; }'
    manifest = APP.replace("main.c", "main.c, other.c")
    project.write({"gpumake.yaml": manifest, "main.c": main, "other.c": "", "v.h": "#define V 1"})
    project.build()
    for name, text, value in (("v.h", "#define V 2", 2), ("main.c", main.replace("V", "-~V"), 3)):
        project.put_back(name, text)
        assert project.build() == {"main.c"}
        assert subprocess.call(gpumake.folder / "build/bin/app") == value
        assert project.build() == set()


def test_a_package_whose_update_has_old_dates_is_noticed(gpumake, project, tmp_path_factory):
    place = tmp_path_factory.mktemp("package")
    main = "#include <v.h>\nint main(void) { return V; }"
    project.write({"gpumake.yaml": APP + "    link: [v]\n", "main.c": main})
    project.put_back(place / "v.pc", f"Name: v\nDescription: v\nVersion: 1\nCflags: -I{place}\n")
    for value in (1, 2):
        project.put_back(place / "v.h", f"#define V {value}")
        gpumake("build", env={"PKG_CONFIG_PATH": str(place)})
        assert subprocess.call(gpumake.folder / "build/bin/app") == value


def test_a_damaged_dependency_log_never_crashes(gpumake, project):
    seeded = random.Random(2)
    project.write(LIBRARIES)
    project.build()
    log = gpumake.folder / "build/gpumake-files/.ninja_deps"
    whole = log.read_bytes()
    for _ in range(50):
        damaged = bytearray(whole[: seeded.randint(len(whole) // 2, len(whole))])
        for _ in range(seeded.randrange(40)):
            damaged[seeded.randrange(len(damaged))] = seeded.randrange(256)
        log.write_bytes(damaged)
        gpumake("build", "--generate")


def test_a_library_can_lose_and_regain_its_version(gpumake, project):
    manifest = APP + "    link: [f]\n  f: {type: shared, sources: f.c}\n"
    main = "int f(void);\nint main(void) { return f(); }"
    project.write({"main.c": main, "f.c": "#include <f/export.h>\nF_API int f(void) { return 7; }"})
    for version, name in (("1.2.0", ".1.2.0"), ("1", ".1"), ("", ""), ("1.3", ".1.3")):
        project.write({"gpumake.yaml": manifest + (version and f"version: {version}")})
        gpumake("build")
        assert subprocess.call(gpumake.folder / "build/bin/app") == 7
        files = [p.name for p in gpumake.folder.glob("build/lib/*") if not p.is_symlink()]
        assert files == [f"libf.so{name}"]


def test_a_prefix_may_start_with_a_tilde(gpumake, project):
    project.write({"gpumake.yaml": APP, "main.c": MAIN})
    gpumake("install", "--prefix=~/own", env={"HOME": str(gpumake.folder / "home")})
    assert (gpumake.folder / "home/own/bin/app").exists()


def test_each_build_folder_remembers_its_options(gpumake, project):
    source = (
        "#ifdef NDEBUG\nint main(void) { return 0; }\n#else\nint main(void) { return 3; }\n#endif"
    )
    project.write({"gpumake.yaml": APP, "main.c": source, "sub/x": ""})
    gpumake("build", "-B", "debug", "--debug", "-j2")
    gpumake("build", cwd=gpumake.folder / "sub")
    assert project.build("-B", "debug") == project.build() == set()
    statuses = [subprocess.call(gpumake.folder / b / "bin/app") for b in ("build", "debug")]
    assert statuses == [0, 3]
    gpumake("build", "--arch", "sm_999x", status=1)
    assert project.build("-B", "debug", "--release") == {"main.c"}
    assert "did you mean 'app'" in gpumake("build", "ap", status=1).stderr


def test_compile_commands_can_be_run(gpumake, project):
    project.write(LIBRARIES)
    gpumake("build")
    entries = json.loads((gpumake.folder / "build/compile_commands.json").read_text())
    assert len(entries) == 3
    for entry in entries:
        output = Path(entry["directory"], entry["output"])
        built = output.read_bytes()
        output.unlink()
        run(*entry["arguments"], cwd=entry["directory"])
        assert Path(entry["file"]).is_file() and output.read_bytes() == built


def test_install_can_be_staged_moved_and_used(gpumake, project, tmp_path_factory):
    project.write(LIBRARIES)
    stage, place = tmp_path_factory.mktemp("stage"), tmp_path_factory.mktemp("place")
    listed = gpumake("install", "--prefix", "/opt/kit", env={"DESTDIR": str(stage)}).stdout
    assert f"{stage}/opt/kit/lib/libtop.so.2.1.0\n" in listed
    gpumake("clean")
    prefix = (stage / "opt/kit").rename(place / "moved")
    assert os.readlink(prefix / "lib/libtop.so") == "libtop.so.2"
    assert run(prefix / "bin/app") == ANSWER
    for name in ("kit", "top"):
        assert project.consume(prefix, "kit::top", name, LIBRARIES["main.c"]) == [ANSWER] * 2


def test_odd_characters_stay_text(gpumake, project, tmp_path_factory):
    odd = "a b$c#d'e\"f;g:h|i&(é)`x`"
    value = json.dumps(odd + "\\ ${x} $<CONFIG> @y@, %s", ensure_ascii=False)
    source = "#include <stdio.h>\n#include <odd.h>\nint main(void) { puts(VALUE); return odd(); }"
    library = {"type": "static", "sources": ["*/*.c"], "include": [odd], "headers": ["*/*.h"]}
    targets = {
        "a+b": {**library, "defines": {"VALUE": value}},
        "app": {"type": "executable", "sources": ["main.c"], "link": ["a+b"]},
    }
    project.write(
        {
            f"{odd}/gpumake.yaml": json.dumps({"project": "p", "targets": targets}),
            f"{odd}/{odd}/{odd}.c": "int odd(void) { return 0; }",
            f"{odd}/{odd}/odd.h": "int odd(void);",
            f"{odd}/main.c": source,
        }
    )
    prefix = tmp_path_factory.mktemp("prefix") / "with space"
    gpumake("install", "-C", odd, "-B", "../out side", "--prefix", prefix)
    expected = json.loads(value) + "\n"
    assert run(prefix / "bin/app") == expected
    assert project.consume(prefix, "p::a+b", "a+b", source) == [expected] * 2


def test_clean_removes_only_what_gpumake_made(gpumake, project):
    project.write(LIBRARIES)
    before = project.files()
    gpumake("build")
    gpumake("clean")
    assert project.files() == before and not (gpumake.folder / "build").exists()
    gpumake("build")
    project.write({"build/bin/results.txt": "", "gpumake.yaml": APP.replace("app", "renamed")})
    gpumake("build", "--generate")
    assert not (gpumake.folder / "build/bin/app").exists()
    gpumake("clean")
    assert project.files() == before | {"build/bin/results.txt"}


@pytest.mark.parametrize("name", ["CMakeCache.txt", "build.ninja", "bin/app"])
def test_foreign_files_are_not_replaced(gpumake, project, name):
    project.write({"gpumake.yaml": APP, "main.c": MAIN, f"build/{name}": "mine"})
    assert "-B" in gpumake("build", status=1).stderr
    assert "-B" in gpumake("build", "-B", ".", status=1).stderr
    gpumake("clean")
    assert (gpumake.folder / "build" / name).read_text() == "mine"


def test_tests_are_run_and_summed_up(gpumake, project):
    source = """\
#ifdef NDEBUG
#error a test keeps its assertions
#endif
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int count, char **words) {
    printf("said %s\\n", words[2]);
    return access("main.c", F_OK) ? 9 : *words[1] == 's' ? pause() : atoi(words[1]);
}"""
    cases = {"good": "0", "bad": "3", "idle": "77", "slow": "sleep"}
    manifest = "project: p\ntargets:\n" + "".join(
        f"  {name}: {{type: test, sources: main.c, timeout: 1, args: {status} 'a $b'}}\n"
        for name, status in cases.items()
    )
    project.write({"gpumake.yaml": manifest, "main.c": source})
    report = re.sub(r" \(.* s\)", "", gpumake("test", status=1).stdout)
    assert report == (
        "PASS  good\nFAIL  bad: status 3\nsaid a $b\nSKIP  idle\nsaid a $b\n"
        "FAIL  slow: stopped after 1 s\n1 passed, 2 failed, 1 skipped\n"
    )
    assert gpumake("test", "good").stdout.endswith("1 passed, 0 failed, 0 skipped\n")
    assert "did you mean 'good'" in gpumake("test", "god", status=1).stderr
    assert gpumake("install", "--prefix", "p").stdout == ""


def test_a_failed_compile_is_status_1(gpumake, project):
    project.write({"gpumake.yaml": APP, "main.c": "\n?"})
    for command in ("build", "test", "install --prefix p"):
        assert "main.c:2:" in gpumake(*command.split(), status=1).stderr
    assert not (gpumake.folder / "p").exists()


def test_init_describes_the_sources_that_are_there(gpumake, project):
    assert "gpumake init" in gpumake("build", status=1).stderr
    uses = '#include <lib/f.h>\n#include "own.h"\nint\nmain(void) { return f(); }\n'
    project.write(
        {
            "include/lib/f.h": "int f(void);",
            "src [1]/own.h": "",
            "src [1]/f.c": "int f(void) { return 0; }",
            "src [1]/main.c": uses,
            "tests/check.c": uses,
        }
    )
    assert gpumake("init").stdout == "gpumake.yaml\n"
    assert gpumake("test").stdout.endswith("1 passed, 0 failed, 0 skipped\n")
    assert "include/lib/f.h" in gpumake("install", "--prefix", "p").stdout
    assert "there already" in gpumake("init", status=1).stderr


def test_init_finds_each_main_and_says_what_it_leaves_out(gpumake, project):
    project.write(
        {
            "first.c": "int f(void); extern int main(void) { return f(); }",
            "second.c": "__attribute__((cold)) int main(void) { return 0; }",
            "f.c": "// int main() is elsewhere\nint f(void) { return 0; }",
            os.fsdecode(b"old/caf\xe9.c"): MAIN,
        }
    )
    assert "old/caf\\351.c is left out" in gpumake("init").stderr
    gpumake("build")
    assert {p.name for p in gpumake.folder.glob("build/bin/*")} == {"first", "second"}
