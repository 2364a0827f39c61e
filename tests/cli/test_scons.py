import pytest
from installed import MAIN, PROJECT, dynamic_tags, sections

pytestmark = pytest.mark.slow


@pytest.fixture
def scons(user, program):
    def run(lines, *words, **options):
        start = """\
import gpumake
env = Environment(tools=["default", "gpumake"], toolpath=[gpumake.SCONS_TOOLPATH])
env["GPU_ARCHS"] = ["sm_90"]
"""
        user.write({"SConstruct": start + lines})
        return user(program("scons"), "-Q", *words, **options)

    user.write(PROJECT)
    return run


def test_headers_are_scanned_and_the_launcher_is_used(user, scons):
    lines = 'env.Program("app", ["main.c", "kernel.cu"], CPPPATH=["my include"])'
    user.write({"factor.cuh": "#include <inner.cuh>\n"})
    for factor, counts in ((2, (1, 0)), (3, (2, 0)), (2, (2, 1))):
        user.write({"my include/inner.cuh": f"#define FACTOR {factor}\n"})
        scons(lines)
        assert (user("./app"), user.counts()) == (str(7 * factor), counts)
    assert "is up to date" in scons(lines)
    assert "kernel.cu" in scons(f'env["GPU_ARCHS"] = "sm_80 sm_90"\n{lines}')


@pytest.mark.parametrize(
    "arch, suffix, section", [("sm_90", "cu", ".nv_fatbin"), ("gfx90a", "hip", ".hip_fatbin")]
)
@pytest.mark.parametrize("library", ["StaticLibrary", "SharedLibrary"])
def test_libraries_with_separate_device_code(user, scons, program, arch, suffix, section, library):
    program("hipcc" if suffix == "hip" else "nvcc")
    start = "#include <hip/hip_runtime.h>\n" if suffix == "hip" else ""
    kernel = """\
__device__ int helper(int);
__global__ void k(int *p) { *p = helper(*p); }
extern "C" int scaled(int x) { return x * FACTOR; }
"""
    helper = "__device__ int helper(int x) { return x + 1; }\n"
    user.write({f"k.{suffix}": start + kernel, f"helper.{suffix}": start + helper})
    lines = f"""\
env.Replace(GPU_ARCHS="{arch}", GPUFLAGS=["-fgpu-rdc"], CPPDEFINES={{"FACTOR": 3}})
env.{library}("lib/k", Glob("[kh]*.{suffix}", exclude="kernel.cu"))
env.Program("app", "main.c", LIBS="k", LIBPATH="lib", RPATH=env.Literal("\\\\$$ORIGIN/lib"))
"""
    scons(lines, "-j2")
    assert user("./app") == "21"
    assert section in sections(user.folder / ("app" if "Static" in library else "lib/libk.so"))
    assert "$ORIGIN/lib" in dynamic_tags(user.folder / "app", "runpath")[0]


def test_openmp_and_run_paths_are_ordinary_flags(user, scons):
    kernel = """\
#include <omp.h>
extern "C" int scaled(int x) {
    int sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
    sum += x;
    return sum;
}
"""
    user.write({"kernel.cu": kernel})
    scons("""\
env.Append(CCFLAGS=["-fopenmp", "-O2", "-Wall"], CXXFLAGS="-std=c++17")
env.Append(LINKFLAGS=["-fopenmp", "-Wl,-rpath,/opt/a,-rpath,/opt/b"])
env.Program("app", ["main.c", "kernel.cu"])
""")
    assert user("./app") == "21"
    assert "/opt/a:/opt/b" in dynamic_tags(user.folder / "app", "runpath")[0]


def test_components_reach_host_sources(user, scons):
    code = user.needs("cufft")["code"]
    main = """\
#include <cufftw.h>
#include <cufft.h>
int scaled(int v) { fftw_free(fftw_malloc(8)); cufftGetVersion(&v); return v; }
"""
    user.write({"main.c": main + MAIN})
    scons('env.Program("app", "main.c", GPU_COMPONENTS=["cufft", "cufftw"])')
    assert user("./app") == str(code)


def test_an_appended_text_is_split(scons):
    output = scons('env.Append(GPU_COMPONENTS="cudart cuda")\nenv.Program("app", "main.c")', "-n")
    assert "-lcudart" in output and "-lcuda" in output.split()


@pytest.mark.parametrize("name, message", [("cufoo", "unknown comp"), ("cudart>=99", "found 1")])
def test_a_component_that_cannot_be_had_stops_the_build(user, scons, name, message):
    output = scons(f'env["GPU_COMPONENTS"] = "{name}"\nenv.Object("kernel.cu")', status=2)
    assert message in output and name in output and "Traceback" not in output
    assert user.counts() == (0, 0)


def test_cleaning_needs_no_toolkit(user, scons):
    lines = 'env["GPU_COMPONENTS"] = "cudart"\nenv.Program("app", ["main.c", "kernel.cu"])'
    scons(lines)
    assert "/nonexistent" in scons(lines, status=2, GPUMAKE_ROOT="/nonexistent")
    scons(lines, "-c", GPUMAKE_ROOT="/nonexistent")
    assert not [*user.folder.glob("*.o"), *user.folder.glob("app")]


def test_the_package_still_works_after_its_tool_is_loaded(scons):
    output = scons("""\
env.Tool("gpumake")
Environment(tools=["gpumake"], toolpath=[gpumake.SCONS_TOOLPATH])
import gpumake as again
assert again.Error is gpumake.Error
print("platform", again.find().platform)
""")
    assert "platform cuda" in output
