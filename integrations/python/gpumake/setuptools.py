"""GPU extensions for setuptools:

setup(ext_modules=[GPUExtension("wave", ["wave.pyx", "step.cu"])],
      cmdclass={"build_ext": build_ext})
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from setuptools import Extension
from setuptools.command.build_ext import build_ext as _build_ext
from setuptools.errors import CompileError, LinkError, PlatformError

from gpumake._mirror import Mirror
from gpumake._program import Error, Flags, as_words, flags
from gpumake._steps import Stamp, run

__all__ = ["GPUExtension", "build_ext"]

_GPU_SUFFIXES = (".cu", ".hip")
_STUB = Flags("stub", "", None, [], [], [])


class GPUExtension(Extension):
    """An Extension whose sources may be C, C++, Cython, CUDA and HIP.

    `archs`, such as ["sm_90"] or "gfx90a", also pick the vendor. `components` are libraries to
    link, such as "cufft" or "cudnn>=9". `directives` are Cython's. The rest is as for Extension,
    and `extra_compile_args` are the options of `gpumake cc`.
    """

    def __init__(
        self,
        name: str,
        sources: Iterable[str | os.PathLike[str]],
        *args: Any,
        archs: str | Iterable[str] | None = None,
        components: str | Iterable[str] | None = None,
        directives: Mapping[str, object] | None = None,
        annotate: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(name, [os.fspath(source) for source in sources], *args, **options)
        self.archs = as_words(archs)
        self.components = as_words(components)
        self.directives = dict(directives or {})
        self.annotate = annotate


def _options_of(command: list[str]) -> list[str]:
    """What follows the program's name, which may be several words, as in `ccache gcc`."""
    return list(itertools.dropwhile(lambda word: not word.startswith("-"), command))


def _each(option: str, *lists: Iterable[object]) -> list[str]:
    return [f"{option}{value}" for value in itertools.chain(*lists)]


def _host_compiler() -> list[str]:
    names = [word for word in shlex.split(os.environ.get("CXX", "")) if not word.startswith("-")]
    return ["-ccbin", names[-1]] if names else []


class _Module:
    """The steps that make one extension."""

    def __init__(self, command: build_ext, ext: GPUExtension) -> None:
        self.command = command
        self.ext = ext
        self.flags = command.flags_for(ext)
        self.cc = ["cc", *self.flags.cc, *_host_compiler()]
        self.folder = Path(command.build_temp, ext.name)
        self.placed: Callable[[Path], Path] = (
            command.mirror.find if self.flags.platform == "hip" else Path
        )
        self.sources = [
            Path(source)
            for source in dict.fromkeys(map(str, ext.sources))
            if not (command.stub and source.endswith(_GPU_SUFFIXES))
        ]

    def searched(self, folders: Iterable[Path]) -> list[Path]:
        """An untranslated folder follows its translation, for the files that were not taken."""
        return list(dict.fromkeys(each for path in folders for each in (self.placed(path), path)))

    def output_for(self, source: Path, suffix: str) -> Path:
        parts = ["__" if part == ".." else part for part in Path(os.path.relpath(source)).parts]
        output = Path(f"{self.folder.joinpath(*parts)}{suffix}")
        output.parent.mkdir(parents=True, exist_ok=True)
        return output

    def make(self, output: Path, source: Path, words: list[str]) -> None:
        """The launcher knows best whether a GPU source has changed, so it is always asked."""
        stamp = Stamp(output, [words, self.flags])
        if self.command.force or source.suffix in _GPU_SUFFIXES or not stamp.is_current():
            stamp.begin()
            run(words, CompileError, source)
            stamp.finish()

    def cythonize(self, source: Path) -> Path:
        ext = self.ext
        is_cxx = ext.language == "c++" or re.search(
            rb"^\W*#\s*distutils:\s*language\s*=\s*c\+\+", source.read_bytes(), re.MULTILINE
        )
        output = self.output_for(source, ".cpp" if is_cxx else ".c")
        toolkit = [f"--platform={self.flags.platform}", f"--root={self.flags.root}"]
        words = [
            *["cython", f"--python={sys.executable}", "--depfile", f"--output={output}"],
            *(["--stub"] if self.command.stub else toolkit),
            *(f"--directive={name}={value}" for name, value in ext.directives.items()),
            *_each("--include=", ext.include_dirs),
            *(["--annotate"] if ext.annotate else []),
            *["--", str(source), f"--module-name={self.command.get_ext_fullname(ext.name)}"],
        ]
        self.make(output, source, words)
        return output

    def default_options(self, source: Path) -> list[str]:
        compiler = self.command.compiler
        for_cxx = getattr(compiler, "compiler_so_cxx", compiler.compiler_so)  # from setuptools 72.2
        options = _options_of(compiler.compiler_so if source.suffix == ".c" else for_cxx)
        if self.command.debug:
            return [*options, "-g"]
        # Python's own -g would keep the launcher from using a precompiled header.
        return [word for word in options if word != "-g" or source.suffix not in _GPU_SUFFIXES]

    def compile(self, source: Path) -> Path:
        ext, compiler = self.ext, self.command.compiler
        if not source.is_file():
            raise CompileError(f"{source}: no such file")
        output = self.output_for(source, ".o")
        actual = self.cythonize(source) if source.suffix == ".pyx" else self.placed(source)
        macros = [*compiler.macros, *ext.define_macros, *((name,) for name in ext.undef_macros)]
        words = [
            *self.cc,
            *self.default_options(actual),
            *(
                f"-U{m[0]}" if len(m) == 1 else f"-D{m[0]}={1 if m[1] is None else m[1]}"
                for m in macros
            ),
            *_each("-iquote", self.searched([source.parent] if actual != source else [])),
            *_each("-I", self.searched(map(Path, ext.include_dirs)), compiler.include_dirs),
            *self.flags.cflags,
            *ext.extra_compile_args,
            *([] if source.suffix in _GPU_SUFFIXES else ["-MD", "-MF", f"{output}.dep"]),
            *["-c", str(actual), "-o", str(output)],
        ]
        self.make(output, source, words)
        return output

    def link(self, objects: Iterable[Path]) -> None:
        ext, compiler = self.ext, self.command.compiler
        output = Path(self.command.get_ext_fullpath(ext.name))
        output.parent.mkdir(parents=True, exist_ok=True)
        run_paths = [*ext.runtime_library_dirs, *compiler.runtime_library_dirs]
        words = [
            *self.cc,
            *_options_of(compiler.linker_so),
            *map(str, [*objects, *compiler.objects, *ext.extra_objects]),
            *_each("-L", ext.library_dirs, compiler.library_dirs),
            *(word for path in run_paths for word in ("-Xlinker", f"-rpath={path}")),
            *_each("-l", self.command.get_libraries(ext), compiler.libraries),
            *self.flags.libs,
            *ext.extra_link_args,
            *["-o", str(output)],
        ]
        run(words, LinkError, output)


class build_ext(_build_ext):
    """Builds each GPUExtension with gpumake, and other extensions as usual."""

    user_options = [
        *_build_ext.user_options,
        ("gpu-archs=", None, "the GPU architectures, in place of each extension's own"),
        ("stub", None, "build with no toolkit, and leave out the GPU sources"),
    ]
    boolean_options = [*_build_ext.boolean_options, "stub"]

    def initialize_options(self) -> None:
        super().initialize_options()
        self.gpu_archs: str | None = None
        self.stub = os.environ.get("GPUMAKE_STUB", "0") not in ("", "0")
        self._started: dict[str, tuple[_Module, list[Future[Path]]]] = {}

    def flags_for(self, ext: GPUExtension) -> Flags:
        archs = as_words(self.gpu_archs or os.environ.get("GPUMAKE_ARCH")) or ext.archs
        try:
            return _STUB if self.stub else flags(archs, ext.components, None)
        except Error as error:
            raise PlatformError(str(error)) from None

    @functools.cached_property
    def mirror(self) -> Mirror:
        sources = [source for ext in self.extensions for source in ext.sources]
        return Mirror(Path(self.build_temp, "hip-sources"), sources)

    def _start(self, ext: GPUExtension) -> None:
        module = _Module(self, ext)
        objects = [self._pool.submit(module.compile, source) for source in module.sources]
        self._started[ext.name] = module, objects

    def build_extensions(self) -> None:
        """The sources of all extensions compile side by side, while each is linked in its turn."""
        jobs = self.parallel if type(self.parallel) is int else 0
        self._pool = ThreadPoolExecutor(jobs or len(os.sched_getaffinity(0)))
        # A subclass may change an extension in build_extension, and then none can start early.
        is_settled = type(self).build_extension is build_ext.build_extension
        try:
            for ext in self.extensions if is_settled else []:
                if isinstance(ext, GPUExtension):
                    # If this fails it is tried again in its turn, where it may be optional.
                    with contextlib.suppress(PlatformError, CompileError):
                        self._start(ext)
            super().build_extensions()
        finally:
            self._pool.shutdown(cancel_futures=True)

    def build_extension(self, ext: Extension) -> None:
        if not isinstance(ext, GPUExtension):
            super().build_extension(ext)
            return
        if ext.name not in self._started:
            self._start(ext)
        module, objects = self._started.pop(ext.name)
        module.link([each.result() for each in objects])
