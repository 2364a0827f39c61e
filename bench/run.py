"""Runs the named benchmark suites, or all of them, and prints their tables."""

import importlib
import sys
from pathlib import Path


def main(names: list[str]) -> None:
    known = sorted(p.stem.removeprefix("suite_") for p in Path(__file__).parent.glob("suite_*.py"))
    if unknown := set(names) - set(known):
        raise SystemExit(f"no suite {', '.join(unknown)}; there are: {', '.join(known)}")
    for name in names or sorted(known, key=lambda name: name != "launcher"):
        print(f"\n## {name}\n", flush=True)
        importlib.import_module(f"suite_{name}").run()


if __name__ == "__main__":
    main(sys.argv[1:])
