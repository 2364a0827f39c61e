"""`gpumake find --json` as typed objects."""

from __future__ import annotations

import os
from dataclasses import dataclass, fields
from typing import Any, Literal

from gpumake._program import ask


@dataclass(frozen=True)
class Compiler:
    path: str
    version: str | None


@dataclass(frozen=True)
class Component:
    found: bool
    version: str | None
    code: int | None
    revision: str | None
    include_dirs: list[str]
    libraries: list[str]
    cflags: list[str]
    libs: list[str]
    source: str
    searched: list[str]


@dataclass(frozen=True)
class Gpu:
    name: str
    arch: str | None
    platform: Literal["cuda", "hip"]


@dataclass(frozen=True)
class Driver:
    version: str | None
    cuda: str | None
    problem: str | None


@dataclass(frozen=True)
class Toolchain:
    """With nothing installed, `platform` and `root` are None and there are no components."""

    platform: Literal["cuda", "hip"] | None
    root: str | None
    version: str | None
    layout: str | None
    reason: str | None
    bitcode: str | None
    compiler: Compiler | None
    components: dict[str, Component]
    gpus: list[Gpu]
    driver: Driver
    warnings: list[str]


def _known(kind: Any, values: dict[str, Any]) -> Any:
    return kind(**{field.name: values[field.name] for field in fields(kind)})


def find(
    *requirements: str,
    platform: Literal["cuda", "hip"] | None = None,
    root: str | os.PathLike[str] | None = None,
) -> Toolchain:
    """The toolchain with the named components, or with all if none is named.

    Raises Error if a requirement, such as "cudnn>=8", is unknown or not met.
    """
    report, _ = ask("find", requirements, "--json", platform=platform, root=root)
    report.update(
        compiler=report["compiler"] and _known(Compiler, report["compiler"]),
        components={name: _known(Component, c) for name, c in report["components"].items()},
        gpus=[_known(Gpu, gpu) for gpu in report["gpus"]],
        driver=_known(Driver, report["driver"]),
    )
    toolchain: Toolchain = _known(Toolchain, report)
    return toolchain
