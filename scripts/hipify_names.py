#!/usr/bin/env python3
"""Writes src/hipify/names.def from src/hipify/names.rules and the vendors' headers.

    scripts/hipify_names.py --cuda INCLUDE_DIR... --hip 5.2=INCLUDE_DIR 6.3=INCLUDE_DIR...

A name enters the table only if a CUDA header declares it, and gets a HIP name only if a rule leads
to one that a HIP header declares. The oldest release given stands for all earlier ones.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "src/hipify"
NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
TOKEN = re.compile(
    r"#[ \t]*define[ \t]+(\w+)(?:\\\n|[^\n])*|#[^\n]*|\([\w\s]*\*\s*(\w+)\)\s*\(|\w+|[()]"
)
# HIP's headers for NVIDIA, and its tracing tables, name things that AMD's HIP does not have.
NOT_HIP = re.compile(r"nvcc_detail|nvidia|backend/cub/|hip_prof_str|hip_api_trace|_nvcc\.h")
HEADING = """\
// Written by scripts/hipify_names.py from names.rules and the vendors' headers. Do not edit.
// NAME(CUDA's, HIP's, the first HIP release with it: 502 is 5.2). NEAR is the same for a HIP name
// that is close but not equal in meaning, and LACKS(CUDA's) has none. A leading dot marks a member
// of the device properties.
"""


@dataclass
class Rules:
    """The sections of names.rules."""

    headers: list[str] = field(default_factory=list)
    public: list[str] = field(default_factory=list)
    private: list[str] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    exceptions: list[str] = field(default_factory=list)


def read_rules() -> Rules:
    rules = Rules()
    section: list[str] = []
    for line in (FOLDER / "names.rules").read_text().splitlines():
        if line.startswith("["):
            section = getattr(rules, line.strip("[]"))
        elif line and not line.startswith("#"):
            section.append(line)
    return rules


def any_of(lines: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(word for line in lines for word in line.split()))


def code_of(header: Path) -> str:
    code = NOT_CODE.sub(" ", header.read_text(encoding="latin-1"))
    # Two declarations hide in macros: hipRAND's states, and the driver API's versioned entries.
    code = re.sub(r"^DEFINE_HIPRAND_STATE\((\w+)", r"\1 \1_t (", code, flags=re.MULTILINE)
    return code + "\n" + " ".join(re.findall(r"\bcu[A-Z]\w+_v\d\b", code))


def declared(code: str) -> Iterator[str]:
    """Macros, and names outside parentheses, which leaves out the names of parameters."""
    depth = 0
    for token in TOKEN.finditer(code):
        text = token[0]
        if token[1] or (token[2] and depth == 0):
            yield token[1] or token[2]
        if text[0] == "(":
            depth += 1
        elif text == ")":
            depth = max(0, depth - 1)
        elif depth == 0 and text[0] != "#":
            yield text


def device_properties(code: str) -> set[str]:
    body = re.search(
        r"struct[\w\s]* (?:cudaDeviceProp|hipDeviceProp_t)\s*\{(.*?)\}", code, re.DOTALL
    )
    return {"." + name for name in re.findall(r"(\w+)\s*[\[;]", body[1])} if body else set()


def cuda_names(folders: list[Path], rules: Rules) -> set[str]:
    wanted, public, private = map(any_of, (rules.headers, rules.public, rules.private))
    names: set[str] = set()
    for folder in folders:
        for header in folder.rglob("*"):
            if wanted.fullmatch(header.name) and header.is_file():
                code = code_of(header)
                names |= {*declared(code), *device_properties(code)}
    return {name for name in names if public.fullmatch(name) and not private.fullmatch(name)}


def hip_names(releases: list[str]) -> dict[str, int]:
    """Each name in the newest release, with the first release that has it: 502 for 5.2."""
    by_release: dict[int, set[str]] = defaultdict(set)
    for release in releases:
        version, folder = release.split("=", 1)
        major, minor = map(int, version.split("."))
        for header in Path(folder).rglob("*.h*"):
            if header.is_file() and not NOT_HIP.search(str(header.relative_to(folder))):
                code = code_of(header)
                by_release[100 * major + minor] |= {*declared(code), *device_properties(code)}
    since: dict[str, int] = {}
    for number in sorted(by_release, reverse=True):
        since.update(dict.fromkeys(by_release[number], number if number > min(by_release) else 0))
    return {name: since[name] for name in by_release[max(by_release)]}


def fold(name: str) -> str:
    return name.replace("_", "").lower()


class Namer:
    """Makes the table's row for a CUDA name."""

    def __init__(self, rules: Rules, hip: dict[str, int]) -> None:
        self.hip = hip
        self.folded = {fold(name): name for name in sorted(hip)}
        lines = rules.exceptions + rules.rules
        self.rules = [(re.compile(old), new) for old, new in map(str.split, lines)]
        self.used: set[re.Pattern[str]] = set()

    def row(self, name: str) -> str:
        for pattern, template in self.rules:
            match = pattern.fullmatch(name)
            if not match:
                continue
            guess = match.expand(template.lstrip("?~"))
            found = self.folded.get(fold(guess), "") if "~" in template else guess
            if template == "-" or found in self.hip:
                self.used.add(pattern)
            if template == "-":
                break
            if found in self.hip:
                kind = "NEAR" if "?" in template else "NAME"
                needed = found != name or self.hip[found]
                return f"{kind}({name}, {found}, {self.hip[found]})\n" if needed else ""
        return f"LACKS({name})\n"


def retired_names(rules: Rules, hip: dict[str, int]) -> set[str]:
    names: set[str] = set()
    for pattern, template in map(str.split, rules.retired):
        names |= {
            match.expand(template) for match in map(re.compile(pattern).fullmatch, hip) if match
        }
    return names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda", nargs="+", type=Path, required=True, metavar="DIR")
    parser.add_argument("--hip", nargs="+", required=True, metavar="VERSION=DIR")
    args = parser.parse_args()
    rules = read_rules()
    hip = hip_names(args.hip)
    namer = Namer(rules, hip)
    names = cuda_names(args.cuda, rules) | retired_names(rules, hip)
    (FOLDER / "names.def").write_text(HEADING + "".join(map(namer.row, sorted(names))))
    for pattern, _ in namer.rules:
        if pattern not in namer.used:
            print(f"names.rules: {pattern.pattern} never leads to a HIP name", file=sys.stderr)


if __name__ == "__main__":
    main()
