"""The SCons tool: GPU sources and all links go through `gpumake cc`."""

from __future__ import annotations

import os
from typing import Any

import SCons.Action
import SCons.Defaults
import SCons.Errors
import SCons.Script
import SCons.Subst
import SCons.Tool
import SCons.Util

from gpumake._program import Error, as_words, flags, program

# SCons gives commands none of the user's variables. These say where the cache and its helpers are.
PASSED_VARIABLES = ("GPUMAKE_", "XDG_", "DISTCC_", "HOME", "TMPDIR")


def _literals(words: list[str]) -> list[Any]:
    return [SCons.Subst.Literal(word) for word in words]


def _answer(field: str, env: Any) -> list[Any]:
    """Asked only when a command is needed, so that settings may follow the tool."""
    if SCons.Script.GetOption("clean"):
        return []
    archs, components = (
        as_words(map(env.subst, env.Flatten(env.Split(env.get(name) or []))))
        for name in ("GPU_ARCHS", "GPU_COMPONENTS")
    )
    root = env.subst("$GPU_ROOT")
    try:
        value = getattr(flags(archs, components, root and env.Dir(root).abspath), field)
    except Error as error:
        raise SCons.Errors.StopError(str(error)) from None
    return _literals(value if isinstance(value, list) else [str(value)])


def _host_compiler(env: Any) -> list[Any]:
    """Unless the user chose one, the program picks a compiler that the toolkit accepts."""
    words = [word for word in env.subst("$CXX").split() if not word.startswith("-")]
    return _literals(["-ccbin", words[-1]]) if words and words[-1] != "g++" else []


def _add_sources(env: Any) -> None:
    static, shared = SCons.Tool.createObjBuilders(env)
    for suffix in (".cu", ".hip"):
        for builder, command, emitter in (
            (static, "GPUCOM", SCons.Defaults.StaticObjectEmitter),
            (shared, "SHGPUCOM", SCons.Defaults.SharedObjectEmitter),
        ):
            action = SCons.Action.Action(f"${command}", f"${command}STR", varlist=["_GPU_VERSION"])
            builder.add_action(suffix, action)
            builder.add_emitter(suffix, emitter)
    for suffix in (".cu", ".cuh", ".hip"):
        SCons.Tool.SourceFileScanner.add_scanner(suffix, SCons.Tool.CScanner)


def generate(env: Any) -> None:
    _add_sources(env)
    for name, value in os.environ.items():
        if name.startswith(PASSED_VARIABLES):
            env["ENV"].setdefault(name, value)
    for name in ("GPU_ARCHS", "GPU_COMPONENTS", "GPUFLAGS"):
        env.SetDefault(**{name: SCons.Util.CLVar()})
    env.Replace(
        GPUMAKE=SCons.Subst.Literal(program()),
        GPUCC="$GPUMAKE cc ${_gpu_answer('cc', __env__)} ${_gpu_host_compiler(__env__)} $GPUFLAGS",
        GPUCOM="$GPUCC -o $TARGET -c $CXXFLAGS $CCFLAGS $_CCCOMCOM $SOURCES",
        SHGPUCOM="$GPUCC -o $TARGET -c $SHCXXFLAGS $SHCCFLAGS $_CCCOMCOM $SOURCES",
        # Any link may meet GPU code, in a library if not in its own objects.
        LINK="$GPUCC",
        _GPU_VERSION="${_gpu_answer('version', __env__)}",
        _gpu_answer=_answer,
        _gpu_host_compiler=_host_compiler,
    )
    for variable, field in (("_CCCOMCOM", "cflags"), ("_LIBFLAGS", "libs")):
        addition = f" ${{_gpu_answer('{field}', __env__)}}"
        env[variable] = env.get(variable, "").replace(addition, "") + addition


def exists(env: Any) -> bool:
    return bool(program())
