"""Small trees in the shape of real installs, on a machine that has nothing else."""

import json
import shutil
import subprocess
import sysconfig

MULTIARCH = sysconfig.get_config_var("MULTIARCH")
CPU = MULTIARCH.split("-")[0]
TARGET = f"targets/{CPU}-linux"
SITE = "lib/python3.12/site-packages"


def write(root, files):
    """A value is a file's text, or "-> TARGET" for a link. A name ending in / is a folder."""
    for name, text in files.items():
        path = root / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if text.startswith("-> "):
            path.symlink_to(text[3:])
        elif not name.endswith("/"):
            path.write_text(text)
            path.chmod(0o755)
    return root


def below(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def defines(prefix, version, patch="PATCH"):
    parts = zip(["MAJOR", "MINOR", patch], version.split("."), strict=True)
    return "".join(f"#define {prefix}_{name} {value}\n" for name, value in parts)


def printing(text):
    return f"#!/bin/sh\necho '{text}'\n"


def nvcc(version):
    return printing(f"Cuda compilation tools, release {version}, V{version}.52")


def gcc(major):
    return printing(f"g++ (Debian {major}.2.0-1) {major}.2.0\nFree Software Foundation, Inc.")


def cuda(version, include=f"{TARGET}/include", lib=f"{TARGET}/lib", compiler="bin/nvcc"):
    major, minor = map(int, version.split("."))
    code = major * 1000 + minor * 10
    files = {
        f"{include}/cuda.h": f"#define CUDA_VERSION {code}\n",
        f"{include}/cuda_runtime_api.h": f"#define CUDART_VERSION  {code}\n",
        f"{lib}/libcudart.so.{version}.52": "",
        f"{lib}/libcudart.so": f"-> libcudart.so.{version}.52",
        f"{lib}/stubs/libcuda.so": "",
        "nvvm/libdevice/libdevice.10.bc": "",
    }
    return files | ({compiler: nvcc(version)} if compiler else {})


def hip(version, include="include", lib="lib"):
    return {
        f"{include}/hip/hip_version.h": defines("HIP_VERSION", version),
        f"{lib}/libamdhip64.so.{version}": "",
        f"{lib}/libamdhip64.so": f"-> libamdhip64.so.{version}",
    }


def bitcode(folder):
    return below(folder, {"ocml.bc": "", "oclc_isa_version_90a.bc": ""})


def rocm(release, version, llvm="lib/llvm", device_libs="amdgcn/bitcode", **folders):
    return {
        ".info/version": f"{release}-66\n",
        "bin/hipcc": "#!/bin/sh\n",
        f"{llvm}/bin/clang++": printing("AMD clang version 18.0.0git"),
        **hip(version, **folders),
        **bitcode(device_libs),
    }


def amd_gpus(*targets):
    nodes = {"0/properties": "simd_count 0\ngfx_target_version 0\n"}
    for number, target in enumerate(targets, 1):
        nodes[f"{number}/properties"] = f"simd_count 440\ngfx_target_version {target}\n"
    return below("sys/class/kfd/kfd/topology/nodes", nodes)


DRIVER = r"""
#include <signal.h>
#include <string.h>
#include <unistd.h>
int cuDriverGetVersion(int *version) { *version = CUDA; return 0; }
int cuInit(unsigned flags) { return INIT; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Card One"); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) {
    *value = which == 75 ? SM / 10 : SM % 10;
    return 0;
}
int nvmlInit_v2(void) { return INIT; }
int nvmlSystemGetCudaDriverVersion_v2(int *version) { *version = CUDA; return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { return 0; }
int nvmlDeviceGetName(void *device, char *name, unsigned n) { strcpy(name, "Managed"); return 0; }
int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor) {
    *major = SM / 10, *minor = SM % 10;
    return 0;
}
"""


class Machine:
    """Runs gpumake with `root` standing for /, and with no toolchain variables."""

    def __init__(self, gpumake):
        self.gpumake = gpumake
        self.root = gpumake.folder / "machine"
        write(self.root, {"usr/bin/g++": gcc(12), "usr/bin/git": f"-> {shutil.which('git')}"})
        kept = ("GPUMAKE_", "XDG_CONFIG", "ASAN_", "UBSAN_")
        gpumake.env = {k: v for k, v in gpumake.env.items() if k.startswith(kept)}
        gpumake.env |= {
            "GPUMAKE_SYSTEM_ROOT": str(self.root),
            "PATH": str(self.root / "usr/bin"),
            "HOME": str(self.root / "home"),
            "TMPDIR": str(gpumake.folder),
        }

    def install(self, folder, files):
        return write(self.root / folder, files)

    def driver(self, sm=90, cuda=13000, init="0", name="libcuda.so.1", folder="driver"):
        """Builds a stand-in for NVIDIA's library, and shows a device."""
        library = self.install(folder, {"driver.c": DRIVER}) / name
        macros = [f"-DSM={sm}", f"-DCUDA={cuda}", f"-DINIT={init}"]
        command = ["gcc", "-shared", "-fPIC", *macros, "driver.c", "-o", name]
        subprocess.run(command, cwd=library.parent, check=True)
        if folder == "driver":
            self.install("dev", {"nvidiactl": ""})
            self.gpumake.env["LD_LIBRARY_PATH"] = str(library.parent)

    def __call__(self, *args, status=0, **env):
        return self.gpumake(*args, status=status, env={k: str(v) for k, v in env.items()})

    def find(self, *args, status=0, **env):
        return json.loads(self("find", "--json", *args, status=status, **env).stdout)

    def problems(self, *args, **env):
        """What doctor says, as {id: "severity: message => fix"}."""
        report = json.loads(self("doctor", "--json", *args, status=None, **env).stdout)
        return {p["id"]: "{severity}: {message} => {fix}".format(**p) for p in report["problems"]}
