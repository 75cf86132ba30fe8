"""Fails if a public function has neither a row in table.py nor a reason. Usage: coverage_check.py INCLUDE"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from table import TABLE, WITHOUT_A_ROW

NOT_NAMES = {"requires", "decltype", "noexcept", "sizeof", "static_assert", "operator", "alignas"}


def headers_behind(include: Path, name: str, found: dict[str, str]) -> dict[str, str]:
    if name not in found:
        found[name] = (include / name).read_text()
        for other in re.findall(r"#include <(einloom/.*)>", found[name]):
            headers_behind(include, other, found)
    return found


def declarations(text: str) -> Iterator[tuple[list[str], str]]:
    """The namespaces around each declaration that is in no class or function, and its text up to any brace.
    Parentheses are emptied."""
    text = re.sub(
        r"""//.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|^#(?:.*\\\n)*.*""", "", text, flags=re.MULTILINE
    )
    spaces: list[str] = []
    head, depth = "", 0
    for token in re.findall(r"[(){};]|[^(){};]+", text):
        if depth != 0:
            depth += (token in "({") - (token in ")}")
        elif token == "(":
            head, depth = head + "()", 1
        elif token == "}":
            spaces.pop()
        elif token not in "{;":
            head += token
        elif token == "{" and (space := re.search(r"\bnamespace\s*([\w:]*)\s*$", head)):
            spaces.append(space[1])
            head = ""
        else:
            yield "::".join(spaces).split("::"), head
            head, depth = "", int(token == "{")


def public_functions(text: str) -> Iterator[str]:
    for spaces, head in declarations(text):
        if spaces[0] != "einloom" or "detail" in spaces:
            continue
        # The other objects are tags and constants.
        object_type = r"[^=]*" if spaces[-1] == "nn" else "auto"
        function_object = re.search(rf"inline constexpr {object_type}\s(\w+)\s*(=|$)", head)
        called = [name for name in re.findall(r"(?<![:\w])(\w+)\(\)", head) if name not in NOT_NAMES]
        is_other = re.search(r"\b(using|concept)\b|\(\)\s*->\s*\w+<|inline constexpr [^(]*=", head)
        if function_object or (called and not is_other):
            yield "::".join([*spaces[1:], function_object[1] if function_object else called[-1]])


def main() -> int:
    headers = headers_behind(Path(sys.argv[1]), "einloom/nn.hpp", {})
    public = {name for text in headers.values() for name in public_functions(text)}
    tested = {name for family in TABLE for row in family.rows for name in row.functions}
    excused = {name for names in WITHOUT_A_ROW.values() for name in names.split()}
    problems = [f"{name} needs a row in table.py, or a reason" for name in sorted(public - tested - excused)]
    problems += [f"{name} is excused, but is no public function" for name in sorted(excused - public)]
    print(*problems, f"{len(public & tested)} of {len(public)} public functions have a row", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
