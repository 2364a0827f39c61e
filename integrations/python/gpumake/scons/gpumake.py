"""The SCons tool `gpumake`.

SCons files a tool in sys.modules under the tool's name, which is also the package's. This gives
the name back. SCons restores sys.path afterwards.
"""

import importlib
import sys
from pathlib import Path

del sys.modules["gpumake"]
sys.path.insert(0, str(Path(__file__).parents[2]))
_tool = importlib.import_module("gpumake._scons")
generate, exists = _tool.generate, _tool.exists
