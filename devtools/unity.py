"""Sorts a library's source files into groups that can be compiled as one, since headers cost more than our code.

Prints a group's number for each file given. Files whose private names would clash or be shadowed get different numbers.
"""

import re
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from devtools import ROOT

# Larger groups would save little more, and each edit recompiles its whole group.
MOST_FILES = 12

UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
# clang-format starts a line with a declaration only at namespace scope.
TYPE = re.compile(r"^(?:struct|class|enum class|enum|concept|using(?= \w+ =)) (\w+)\b(?!;)", re.MULTILINE)
FUNCTION_OR_VARIABLE = re.compile(r"^(?!using |namespace )[\w\[][^(={\n]*[ *&](\w+)(?:[({\[;]| =)", re.MULTILINE)
VARIABLE = re.compile(r"^(?!using |namespace )\w[^(={\n]*[ *&](\w+)(?:[{\[;]| =)", re.MULTILINE)
# A name after a type, at any depth.
LOCAL = re.compile(r"[\w>][&*]* (\w+)(?: [=:]|[;,)({])")
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def declared_in(text: str) -> set[str]:
    return {*TYPE.findall(text), *FUNCTION_OR_VARIABLE.findall(text)}


@cache
def included_by(file: Path) -> frozenset[str]:
    """The names that the project's headers bring into the file."""
    headers = [ROOT / name for name in INCLUDE.findall(file.read_text()) if (ROOT / name).exists()]
    return frozenset().union(*(declared_in(header.read_text()) | included_by(header) for header in headers))


@dataclass(frozen=True)
class Source:
    private: set[str]
    included: frozenset[str]
    variables: set[str]  # the private ones, which a local in another file would shadow
    local_names: set[str]
    opens_scope: bool  # a `using` or a kernel header brings in names that its text does not show

    @classmethod
    def read(cls, file: Path) -> "Source":
        text = file.read_text()
        unnamed = "".join(UNNAMED_NAMESPACE.findall(text))
        opens_scope = re.search(r"^(using (enum|namespace (?!.*literals;))|#include <linux/)", text, re.MULTILINE)
        variables, local_names = set(VARIABLE.findall(unnamed)), set(LOCAL.findall(text))
        return cls(declared_in(unnamed), included_by(file), variables, local_names, opens_scope is not None)

    def fits_with(self, other: "Source") -> bool:
        clashes = self.private & (other.private | other.included) or other.private & self.included
        shadows = self.variables & other.local_names or other.variables & self.local_names
        return not (clashes or shadows or self.opens_scope or other.opens_scope)


def group_numbers(files: list[Path]) -> list[int]:
    groups: list[list[Source]] = [[] for _ in files]
    numbers = []
    for source in map(Source.read, files):
        fits = (len(group) < MOST_FILES and all(map(source.fits_with, group)) for group in groups)
        numbers.append(next(number for number, fit in enumerate(fits) if fit))
        groups[numbers[-1]].append(source)
    return numbers


if __name__ == "__main__":
    print(*group_numbers([Path(name) for name in sys.argv[1:]]), sep=";", end="")
