"""CUDA and HIP builds from Python. All knowledge of toolkits is the gpumake program's."""

import os

from gpumake._find import Compiler, Component, Driver, Gpu, Toolchain, find
from gpumake._program import Error, program

SCONS_TOOLPATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "scons")

__all__ = [
    "SCONS_TOOLPATH",
    "Compiler",
    "Component",
    "Driver",
    "Error",
    "Gpu",
    "Toolchain",
    "find",
    "program",
]
