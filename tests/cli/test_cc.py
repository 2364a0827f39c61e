"""`gpumake cc` with the real compilers of both vendors."""

import json
import random
import shlex
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from trees import write

pytestmark = pytest.mark.slow

KERNEL = """
extern __device__ int twice(int);
__global__ void kernel(int *out) { *out = twice(21); }
extern "C" int answer(int launch) { if (launch) kernel<<<1, 1>>>(0); return 42; }
"""
HELPER = "__device__ int bias; __device__ int twice(int x) { return 2 * x + bias; }\n"
ALONE = KERNEL.replace("extern __device__ int twice(int);", HELPER)
MAIN = """#include <stdio.h>
int answer(int);
int main(void) { int new = answer(0); printf("%d", new); }
"""
PARALLEL = """#include <thread>
int count() {
    int n = 0;
#pragma omp parallel num_threads(3)
#pragma omp atomic
    n++;
    std::thread([] {}).join();
    return n;
}
"""


class Compiler:
    def __init__(self, gpumake, arch, env):
        self.gpumake, self.arch, self.env = gpumake, arch, env
        self.folder = gpumake.folder
        self.is_nvidia = arch.startswith("sm_")
        write(self.folder, {"k.cu": KERNEL, "h.cu": HELPER, "alone.cu": ALONE, "main.c": MAIN})

    def __call__(self, line, *more, arch=True, status=0):
        choice = [f"--offload-arch={self.arch}"] if arch else []
        return self.gpumake("cc", *choice, *shlex.split(line), *more, env=self.env, status=status)

    def run(self, *command):
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def start(self, program):
        return subprocess.check_output([self.folder / program], env={}, text=True)

    def section(self, file, name):
        with open(self.folder / file, "rb") as stream:
            return ELFFile(stream).get_section_by_name(name).data()

    def has_linked_kernel(self, file):
        """Whether the file has machine code for the architecture, with the helper's variable."""
        code = self.section(file, ".nv_fatbin" if self.is_nvidia else ".hip_fatbin")
        number = int.from_bytes(code[44:48], "little")  # in the header of NVIDIA's first image
        suits = self.arch == f"sm_{number}" if self.is_nvidia else self.arch.encode() in code
        return suits and b"_Z6kernelPi" in code and b"bias" in code


@pytest.fixture
def cc(request, gpumake, program, prefix):
    """The driver for one toolchain: nvcc, cuda12, clang15 (Debian's hipcc's) or clang19."""
    if request.param == "cuda12":
        return Compiler(gpumake, "sm_90", {"GPUMAKE_ROOT": str(prefix("cuda12"))})
    program("nvcc" if request.param == "nvcc" else "hipcc")
    if request.param == "clang19":
        return Compiler(gpumake, "gfx942", {"HIP_CLANG_PATH": str(prefix("clang19") / "bin")})
    return Compiler(gpumake, "sm_90" if request.param == "nvcc" else "gfx90a", {})


def using(*toolchains):
    return pytest.mark.parametrize("cc", toolchains, indirect=True)


every_toolchain = using("nvcc", "cuda12", "clang15", "clang19")
both_vendors = using("nvcc", "clang15")


@every_toolchain
def test_a_shared_library_with_separate_device_code_and_a_program(cc):
    assert cc("-O2 -Wall -fPIC -fgpu-rdc -c k.cu h.cu").stderr == ""
    cc.run("ar", "rcs", "libh.a", "h.o")
    write(cc.folder, {"list": "\ufeff'libh.a'\r\n"})
    assert cc("-fgpu-rdc -shared k.o @list -Wl,-soname,libw.so.1 -o libw.so.1").stderr == ""
    cc("main.c libw.so.1 -Wl,-rpath,$ORIGIN -o program")
    assert cc.start("program") == "42"
    assert cc.has_linked_kernel("libw.so.1")
    headers = cc.run("readelf", "-dlW", "libw.so.1")
    assert "RWE" not in headers and "stubs" not in headers and "libcuda.so" not in headers
    assert "twice" in cc("-shared k.o -o broken.so", status=None).stderr

    # The objects say all that the link needs.
    cc.run("ar", "rcsT", "libthin.a", "h.o")
    cc("main.c k.o -L. -lthin -o thin", arch=False)
    cc("main.c -Wl,--whole-archive,libh.a,--no-whole-archive k.o -o whole", arch=False)
    cc(
        "-shared -Wl,--whole-archive,libh.a,--no-whole-archive,--no-undefined -o only.so",
        arch=False,
    )
    cc("-lib k.o h.o -o all.a", arch=False)
    cc("main.c all.a -o archived", arch=False)
    cc("-dlink k.o h.o -o device.o")
    cc("main.c k.o h.o device.o -o staged")
    for program in "thin", "whole", "archived", "staged":
        assert cc.start(program) == "42" and cc.has_linked_kernel(program)


@using("nvcc", "clang15", "clang19")
def test_what_nvcc_only_warns_of_compiles(cc):
    source = """#define UNIT "ms"
        const char *unit = "in "UNIT;
        float first(int n) { register int m = n; float all[] = {m}; return all[0]; }"""
    write(cc.folder, {"old.cu": source})
    cc("-c old.cu")


@using("clang15", "clang19")
def test_nvccs_fast_math_keeps_sums_and_infinities_for_amd(cc):
    source = "__global__ void k(float *p) { p[0] = (p[1] * p[2] + p[3]) - p[3]; }"
    write(cc.folder, {"sum.cu": source})

    def arithmetic(flags):
        cc(f"{flags} -S -emit-llvm --cuda-device-only sum.cu -o sum.ll")
        words = (cc.folder / "sum.ll").read_text().split()
        return {"fsub", "contract", "fast", "reassoc", "ninf"} & set(words)

    assert arithmetic("--use_fast_math -Xcompiler -ffast-math") == {"fsub", "contract"}
    assert arithmetic("-O2 -Xcompiler -Ofast") == {"fsub", "contract"}
    assert arithmetic("--fmad=false") == {"fsub"}
    cc("--use_fast_math -fmad=false -Xcompiler -ffast-math,-O2 alone.cu main.c -o fast")
    assert cc.start("fast") == "42"


@both_vendors
def test_one_command_with_host_features(cc):
    main = '#include <cstdio>\nint count();\nint main() { printf("%d", count()); }'
    name = "p.cu" if cc.is_nvidia else "p.hip"
    write(cc.folder, {name: PARALLEL, "main.cpp": main, "g.c": "int unused;"})
    cc("-c g.c")
    cc.run("ar", "rcs", "libg.a", "g.o")
    flags = "-fopenmp -pthread -g -O2 -flto -std=gnu++17 -Wall -Werror -Wpedantic"
    cc(f"{flags} {name} libg.a main.cpp -o p")
    assert cc.start("p") == "3"


@both_vendors
def test_host_code_calls_the_runtime(cc):
    header, api = (
        ("cuda_runtime_api.h", "cuda") if cc.is_nvidia else ("hip/hip_runtime_api.h", "hip")
    )
    call = f"puts({api}GetErrorName({api}Success))"
    text = f"#include <{header}>\n#include <stdio.h>\nint main() {{ {call}; }}"
    write(cc.folder, {"calls.c": text, "plain.c": "int main() {}"})
    cc("calls.c -o calls")
    assert cc.start("calls") == f"{api}Success\n"
    cc("plain.c -o plain")
    assert api not in cc.run("readelf", "-dsW", "plain")


@using("cuda12")
def test_a_shared_runtime_starts_from_a_private_prefix(cc):
    cc("alone.cu main.c -cudart shared -o program")
    assert "libcudart.so.12" in cc.run("readelf", "-d", "program") and cc.start("program") == "42"


@using("nvcc")
def test_the_object_is_plain_nvccs(cc):
    cc("-c alone.cu -O2 -fPIC -o mine.o")
    plain = ["nvcc", "-arch=sm_90", "-std=c++17", "-O2", "-Xcompiler", "-fPIC", "-c", "alone.cu"]
    cc.run(*plain, "-o", "plain.o")
    for name in ".nv_fatbin", ".text":
        assert cc.section("mine.o", name) == cc.section("plain.o", name)


@using("nvcc")
def test_compiles_come_from_the_cache_even_on_the_way_to_a_link(cc):
    for _ in range(2):
        cc("-O2 -Wall -fPIC -std=gnu++17 -MD -DA=a,b -c alone.cu")
        cc("-fgpu-rdc k.cu h.cu main.c -o program")
    counts = json.loads(cc.gpumake("cache", "stats", "--json").stdout)
    assert (counts["misses"], counts["hits"]) == (3, 3)


@using("cuda12")
def test_the_link_takes_its_architectures_from_the_objects(cc):
    cc("-dc k.cu h.cu --offload-arch=sm_80,sm_90a,sm_100f", arch=False)
    command = cc("k.o h.o -###", arch=False).stderr
    assert all(f"code={arch}" in command for arch in ("sm_80", "sm_90a", "[sm_100f"))
    cc("-dc -dlto k.cu h.cu")
    cc("main.c k.o h.o -o optimized", arch=False)
    assert cc.start("optimized") == "42"


@both_vendors
def test_macros_and_paths_arrive_intact(cc):
    draw = random.Random(5)
    texts = ["a b", "a,b", "$HOME `id` $(id)", "\\", '"', "'", '\\"']
    texts += ["".join(draw.choices(" ,\"'\\$`;#&|()[]{}<>*=~!aé", k=8)) for _ in range(40)]
    literals = ['"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in texts]
    prints = "".join(f"puts(S{i});" for i in range(len(texts)))
    source = (
        '#include <stdio.h>\n#include "one.h"\n#include <two.h>\n#ifdef GONE\n#error\n#endif\n'
        f"int main() {{ int pair[] = {{P}}; {prints}"
        'printf("%d %d", pair[1], ONE + TWO + PRE + BACK); }'
    )
    files = {"a, b/one.h": "#define ONE 1", "it's/two.h": "#define TWO 2", "p,q.h": "#define PRE 4"}
    write(cc.folder, files | {"my,dir/my source.cu": source, '"$x\\/two.h': "#define TWO 2"})
    flags = [f"-DS{i}={literal}" for i, literal in enumerate(literals)]
    flags += ["-DP=3,5", "-DGONE", "-UGONE", "-DBACK=0", "-UBACK", "-DBACK=8", "-include", "p,q.h"]
    for folder in "it's", '"$x\\':
        cc("'my,dir/my source.cu' '-Ia, b' -o 'my program'", *flags, "-isystem", folder)
        assert cc.start("my program").split("\n") == [*texts, "5 15"]


@both_vendors
def test_dependency_files_are_as_gccs(cc):
    write(cc.folder, {"src/d.cu": '#include "my h.h"\n', "src/my h.h": "", "out/": ""})

    def rule(file):
        return " ".join((cc.folder / file).read_text().replace("\\\n", "").split()).replace(
            " :", ":"
        )

    cc("-c src/d.cu -MMD -MP -o 'out/d x.o'")
    assert rule("out/d x.d").startswith("out/d\\ x.o: src/d.cu")
    assert rule("out/d x.d").endswith("src/my\\ h.h:")
    cc("-c src/d.cu -Wp,-MD,named.d -MT one -MQ 't$o'")
    assert rule("named.d").startswith("one t$$o: src/d.cu") and (cc.folder / "d.o").exists()
    assert "my\\ h.h" in cc("-MM src/d.cu").stdout


@both_vendors
def test_errors_keep_the_compilers_status_and_leave_nothing(cc):
    write(cc.folder, {"bad.cu": "__global__ void k() { nonsense; }", "tmp/": ""})
    cc.env["TMPDIR"] = str(cc.folder / "tmp")
    for line in "bad.cu main.c -o program", "-fsyntax-only bad.cu":
        result = cc(line, status=None)
        assert result.returncode in (1, 2) and "nonsense" in result.stderr
    assert not (cc.folder / "program").exists() and not list(cc.folder.glob("tmp/gpumake-cc*"))


@using("nvcc")
def test_objects_of_both_vendors_are_refused(cc, program):
    program("hipcc")
    cc("-c h.cu -o nvidia.o")
    cc("-c h.cu -o amd.o --offload-arch=gfx90a", arch=False)
    assert "different vendors" in cc("nvidia.o amd.o", arch=False, status=1).stderr
    assert "hold hip code" in cc("amd.o", status=1).stderr


@both_vendors
def test_a_link_for_an_architecture_that_the_objects_lack_fails(cc):
    cc("-dc k.cu h.cu")
    other = "sm_80" if cc.is_nvidia else "gfx908"
    result = cc(f"main.c k.o h.o --offload-arch={other}", arch=False, status=None)
    assert result.returncode != 0 and other in result.stderr


@using("nvcc")
def test_headers_are_precompiled_as_by_gcc(cc):
    write(cc.folder, {"a.hpp": "int a();", "b.txt": "int b();"})
    cc("a.hpp")
    cc("-x c++-header b.txt -o b.gch")
    assert (cc.folder / "a.hpp.gch").exists() and (cc.folder / "b.gch").exists()


@using("nvcc")
def test_a_link_too_long_for_a_command_line(cc):
    cc("-c main.c alone.cu")
    cc.run("ar", "rcs", "empty.a")
    write(cc.folder, {"many": f"{'./' * 1000}empty.a\n" * 1500})
    cc("main.o alone.o @many -o program")
    assert cc.start("program") == "42"


PROJECTS = {
    "cmake": (
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C CXX)\n"
            "add_library(w SHARED k.cu h.cu)\nadd_executable(program main.c)\n"
            "set_source_files_properties(k.cu h.cu\n"
            'PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xcuda")\n'
            "target_link_libraries(program w)\n"
        },
        "cmake -S . -B b -G Ninja && ninja -C b && b/program",
    ),
    "meson": (
        {
            "meson.build": "project('p', 'c', 'cpp')\n"
            "w = static_library('w', 'k.cpp', 'h.cpp', cpp_args: '-xcuda')\n"
            "executable('program', 'main.c', link_with: w)\n",
            "k.cpp": KERNEL,
            "h.cpp": HELPER,
        },
        "meson setup b && ninja -C b && b/program",
    ),
    "libtool": (
        {
            "configure.ac": "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CXX\n"
            "LT_INIT([disable-static])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
            "Makefile.am": "lib_LTLIBRARIES = libw.la\nlibw_la_SOURCES = k.cpp h.cpp\n"
            "libw_la_CPPFLAGS = -xcuda\nbin_PROGRAMS = program\nprogram_SOURCES = main.c\n"
            "program_LDADD = libw.la\n",
            "k.cpp": KERNEL,
            "h.cpp": HELPER,
        },
        "autoreconf -i && ./configure && make && ./program",
    ),
}


@pytest.mark.parametrize(
    ("cc", "system"),
    [("nvcc", "cmake"), ("clang15", "meson"), ("nvcc", "libtool")],
    indirect=["cc"],
)
def test_build_systems_take_it_as_cxx(cc, program, system):
    files, script = PROJECTS[system]
    program("libtoolize" if system == "libtool" else system)
    write(cc.folder, files)
    driver = Path(cc.gpumake.path).with_name("gpumake-cc")
    env = cc.gpumake.env | {"CXX": str(driver), "CXXFLAGS": "-fgpu-rdc", "GPUMAKE_ARCH": cc.arch}
    result = subprocess.run(
        script, shell=True, cwd=cc.folder, env=env, capture_output=True, text=True
    )
    assert result.stdout.endswith("\n42"), result.stdout + result.stderr
