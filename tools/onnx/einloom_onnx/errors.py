"""The ways in which a conversion fails."""

from collections.abc import Sequence
from dataclasses import dataclass


class ConversionError(Exception):
    """A file or an option is wrong. The message is for the user."""


class Unsupported(Exception):
    """One node or input cannot be converted, unless perhaps the model's `inputs` become constants."""

    def __init__(self, reason: str, inputs: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.inputs = tuple(inputs)


@dataclass(frozen=True)
class Problem:
    subject: str  # an operator, or an input
    reason: str
    place: str  # the node's name
    inputs: tuple[str, ...] = ()


class Refusal(ConversionError):
    """Lists all that a model has and the converter lacks."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(problems)
        places: dict[str, list[str]] = {}
        for problem in problems:
            places.setdefault(f"{problem.subject}: {problem.reason}", []).append(problem.place)
        lines = ["the model cannot be converted, and nothing was written:"]
        for text, (first, *others) in places.items():
            more = f" and {len(others)} more" if others else ""
            lines.append(printable(f"  {text} (at '{first}'{more})" if first else f"  {text}", 1000))
        super().__init__("\n".join(lines))


def printable(text: str, limit: int = 200) -> str:
    """Text from a model, made safe for a terminal."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:limit])
    return shown + "..." * (len(text) > limit)
