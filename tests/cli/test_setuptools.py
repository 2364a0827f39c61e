import json
import sys

import pytest
from installed import PIP_INSTALL, PROJECT, sections

pytestmark = pytest.mark.slow

MODULE = """\
#include <Python.h>
#include <cuda_runtime_api.h>
int scaled(int), offset(void);
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "op"};
PyMODINIT_FUNC PyInit_op(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "answer", scaled(7) + offset() + cudaSuccess);
    return module;
}
"""
FILES = {
    "pkg/__init__.py": "",
    "src/op.c": MODULE,
    "src/op.cpp": '#include "offset.h"\nextern "C" int offset() { return OFFSET; }\n',
    "src/op.cu": PROJECT["kernel.cu"],
    "my include/factor.cuh": PROJECT["factor.cuh"],
    "my include/offset.h": "#define OFFSET 100\n",
}
EXTENSION = 'GPUExtension("pkg.op", glob("src/op.*"), include_dirs=["my include"], archs="sm_90")'
VENDORS = [("sm_90", "nvcc", ".nv_fatbin"), ("gfx90a", "hipcc", ".hip_fatbin")]


@pytest.fixture
def setup(user):
    def run(extensions, *words, **options):
        text = f"""\
from glob import glob
from setuptools import Extension, setup
from gpumake.setuptools import GPUExtension, build_ext
setup(name="pkg", packages=["pkg"], ext_modules=[{extensions}], cmdclass={{"build_ext": build_ext}})
"""
        user.write({"setup.py": text})
        return user(sys.executable, "setup.py", "build_ext", "--inplace", *words, **options)

    user.write(FILES)
    return run


def answer(user, **options):
    return user.python("from pkg.op import answer; print(answer)", **options)


@pytest.mark.parametrize("arch, compiler, section", VENDORS)
def test_one_cuda_project_builds_for_either_vendor(user, setup, program, arch, compiler, section):
    program(compiler)
    setup(EXTENSION, f"--gpu-archs={arch}")
    assert answer(user) == "114"
    assert section in sections(next(user.folder.glob("pkg/op.*.so")))
    user.write({"my include/factor.cuh": "#define FACTOR 3\n"})
    output = setup(EXTENSION, GPUMAKE_ARCH=arch)
    assert answer(user) == "121" and "src/op.cpp -o" not in output
    user.write({"my include/offset.h": "#define OFFSET 200\n"})
    output = setup(EXTENSION, GPUMAKE_ARCH=arch)
    assert answer(user) == "221" and "src/op.c -o" not in output
    (user.folder / "my include/offset.h").unlink()
    assert "offset.h" in setup(EXTENSION, GPUMAKE_ARCH=arch, status=1)


def test_of_a_cuda_source_and_its_hip_twin_the_listed_one_is_built(user, setup, program):
    program("hipcc")
    text = 'extern "C" int scaled(int x) { return x *\n#include "five.txt"\n; }\n'
    user.write({"src/op.hip": text, "src/five.txt": "5"})
    for suffix, expected in (("hip", "135"), ("cu", "114")):
        sources = f'["src/op.c", "src/op.cpp", "src/op.{suffix}"]'
        setup(EXTENSION.replace('glob("src/op.*")', sources), "--gpu-archs=gfx90a")
        assert answer(user) == expected


def test_a_changed_option_compiles_again_and_the_launcher_is_used(user, setup):
    user.write({"my include/offset.h": ""})
    for value in (1, 2, 1):
        setup(EXTENSION.replace(", archs", f', define_macros=[("OFFSET", "{value}")], archs'))
        assert answer(user) == str(14 + value)
    assert user.counts() == (2, 1)


def test_a_subclass_may_change_an_extension_before_it_is_built(user, setup):
    user.write({"my include/offset.h": "#ifndef OFFSET\n#define OFFSET 0\n#endif\n"})
    setup(EXTENSION, "--help")
    subclass = """\
class build_ext(build_ext):
    def build_extension(self, ext):
        __import__("time").sleep(0.2)
        ext.define_macros.append(("OFFSET", "30"))
        super().build_extension(ext)
setup("""
    user.write({"setup.py": (user.folder / "setup.py").read_text().replace("setup(", subclass)})
    user(sys.executable, "setup.py", "build_ext", "--inplace")
    assert answer(user) == "44"


def test_pip_installs_it_beside_a_plain_extension(user, setup):
    user.write({"plain.c": MODULE.replace("_op", "_plain").replace("cuda_runtime_api", "stdio")})
    user.write({"zero.c": "int scaled(int x) { return x; } int offset(void) { return 0; }"})
    plain = 'Extension("pkg.plain", ["plain.c", "zero.c"], define_macros=[("cudaSuccess", "0")])'
    setup(f"{EXTENSION}, {plain}", "--help")
    user(*PIP_INSTALL, "--no-build-isolation", "--target", "site", ".")
    code = "import os; os.chdir('site'); from pkg import op, plain; print(op.answer, plain.answer)"
    assert user.python(code) == "114 7"


@pytest.mark.parametrize(
    "change, kind, message",
    [
        ({"src/op.cu": "int f() { return missing; }"}, "CompileError", '"missing" is undefined'),
        ({"src/op.cu": "", "src/op.cc": 'extern "C" void offset() {}'}, "LinkError", "multiple"),
    ],
)
def test_failures_are_the_errors_of_setuptools(user, setup, change, kind, message):
    user.write(change)
    setup(EXTENSION, "--help")
    code = f"""\
import setuptools.errors, distutils.core
try:
    distutils.core.run_setup("setup.py", stop_after="config").run_command("build_ext")
except setuptools.errors.{kind}:
    print("caught")
"""
    output = user.python(code)
    assert message in output and output.endswith("caught")


def test_a_missing_component_stops_all_but_an_optional_extension(setup):
    extension = EXTENSION.replace(", archs", ', components=["cudart>=99"], archs')
    output = setup(extension, status=1)
    assert "cudart>=99: found" in output and "Traceback" not in output
    assert "cudart>=99" in setup(extension.replace(", archs", ", optional=True, archs"))


def without_toolkits(user, program):
    (user.folder / "bin").mkdir()
    for name in ("g++", "as", "ld"):
        (user.folder / "bin" / name).symlink_to(program(name))
    env = {"PATH": str(user.folder / "bin"), "GPUMAKE_SYSTEM_ROOT": str(user.folder / "bin")}
    user.env = {k: v for k, v in user.env.items() if not k.startswith(("CUDA", "ROCM", "HIP"))}
    assert "None" in user.python("import gpumake; print(gpumake.find().root)", **env)
    return env


CYTHON = """\
from pkg.numbers cimport SEVEN
IF CUDA_VERSION or HIP_VERSION:
    cdef extern from "scaled.h":
        int scaled(int)
ELSE:
    cdef int scaled(int x):
        return 0
cdef int minus = -7
answer = [scaled(SEVEN), CUDA_VERSION > 0, HIP_VERSION > 0, minus // 2]
"""


@pytest.mark.parametrize(
    "option, compiler, expected",
    [
        ("--gpu-archs=sm_90", "nvcc", "[14, True, False, -3]"),
        ("--gpu-archs=gfx90a", "hipcc", "[14, False, True, -3]"),
        ("--stub", "gcc", "[0, False, False, -3]"),
    ],
)
def test_cython_has_constants_directives_and_stubs(
    user, setup, program, option, compiler, expected
):
    pytest.importorskip("Cython")
    program(compiler)
    header = "#include <cuda_runtime_api.h>\nint scaled(int);\n"
    user.write(
        {"pkg/op.pyx": CYTHON, "pkg/scaled.h": header, "pkg/numbers.pxd": "cdef enum:\n SEVEN = 7"}
    )
    extension = """GPUExtension("pkg.op", ["pkg/op.pyx", "src/op.cu"], include_dirs=["my include"],
        components=["cudart"], directives={"cdivision": True}, extra_compile_args=["-O0", "-g0"])"""
    env = without_toolkits(user, program) if option == "--stub" else {}
    setup(extension, option, **env)
    assert answer(user) == expected
    assert "gpumake cython" not in setup(extension, option, **env)
    user.write({"pkg/numbers.pxd": "cdef enum:\n SEVEN = 8"})
    assert "gpumake cython" in setup(extension, option, **env)


def test_find_gives_the_programs_json(user):
    code = (
        "import dataclasses, gpumake, json; print(json.dumps(dataclasses.asdict(gpumake.find())))"
    )
    printed = user("sh", "-c", "gpumake find --json 2>/dev/null")
    assert json.loads(user.python(code)) == json.loads(printed)
    unmet = user.python("import gpumake; gpumake.find('cudart>=99')", status=1)
    assert "Error: gpumake: cudart>=99: found" in unmet
