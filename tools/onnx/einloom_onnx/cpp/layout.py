"""Breaks long lines of C++."""

WIDTH = 110


def _breaks(line: str) -> list[tuple[int, int]]:
    """The depth and place of each space after a comma or an operator, outside strings and comments."""
    found, depth, quoted = [], 0, False
    for k, c in enumerate(line):
        quoted ^= c == '"'
        if not quoted and line.startswith("//", k):
            break
        if not quoted:
            depth += (
                (c in "({[")
                - (c in ")}]")
                + 2 * ((c == "<" and line[k - 1] != " ") - (c == ">" and line[k - 1] != " "))
            )
            if c == " " and line[:k].strip() and line[k - 1] in ",+*/={":
                found.append((depth + (line[k - 1] == "="), k))
    return found


def wrapped(text: str, indent: int = 0) -> list[str]:
    lines = []
    for given in text.split("\n"):
        line = " " * indent + given
        margin, start = " " * (len(line) - len(line.lstrip()) + 4), 0
        breaks, lead = _breaks(line), ""
        while len(lead) + len(line) - start > WIDTH:
            room = WIDTH - len(lead)
            fitting = [(-depth, k) for depth, k in breaks if room // 2 < k - start <= room]
            later = [k for _, k in breaks if k - start > room]
            if not fitting and not later:
                break
            end = max(fitting)[1] if fitting else later[0]
            lines.append(lead + line[start:end])
            lead, start = margin, end + 1
        lines.append(lead + line[start:])
    return lines
