"""Runs clang-tidy on the project's files in a build's compile commands.

Most of a small file's time goes to the headers that all files share. So with --together, files with the same
flags are read as one. A batch that fails is read again file by file, and only that verdict counts.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
BATCH_SIZE = 14
# These change only the object file.
IDLE_FLAG = re.compile(r"-O\d|-fPIC|-fvisibility.*|-D\w+_EXPORTS")
INCLUDE = re.compile(r'^#include (<.*>|".*")', re.MULTILINE)
CONDITIONAL = re.compile(r"^#if.*?^#endif", re.MULTILINE | re.DOTALL)
FUNCTION = re.compile(r"^[a-z][\w:<>]* (\w+)\(.*\{$", re.MULTILINE)
ALIAS = re.compile(r"^using (\w+) =", re.MULTILINE)
ANONYMOUS = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
# The name that a line declares, if the line is not indented.
DECLARED = re.compile(
    r"^(?:(?:struct|class|enum class|using|concept) (?!namespace)(\w+)[ ;]"
    r"|(?!template|namespace|using|static_assert)[\w\[].*?[ &*]([a-z_]\w*)(?:[({\[;]| =))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Source:
    path: Path
    command: tuple[str, ...]

    @cached_property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def name(self) -> str:
        return str(self.path.relative_to(CHECKOUT))

    def leading_includes(self) -> list[str]:
        """The unconditional ones that come before its code."""
        return INCLUDE.findall(CONDITIONAL.sub("", self.text).split("\nnamespace ")[0])

    def includes(self) -> list[str]:
        """The same, spelt so that any folder finds them."""
        names = self.leading_includes()
        beside = [self.path.parent / name[1:-1] for name in names]
        return [
            f'"{path}"' if name[0] == '"' and path.exists() else name
            for name, path in zip(names, beside, strict=True)
        ]

    def functions(self) -> set[str]:
        """Several programs may each define the one that their header declares."""
        return set(FUNCTION.findall(self.text))

    def private_names(self) -> set[str]:
        found = DECLARED.findall("\n".join(ANONYMOUS.findall(self.text)))
        names = {"main", "LLVMFuzzerTestOneInput", *(first or second for first, second in found)}
        names |= set(ALIAS.findall(self.text))
        # A member of the same name would be renamed only where it is declared.
        return names - set(re.findall(r"(?:[.]|->)(\w+)", self.text))

    def shares(self) -> bool:
        return "\n#define" not in self.text and not any(".cpp" in name for name in INCLUDE.findall(self.text))


def read_sources(build: Path) -> list[Source]:
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    own = {CHECKOUT / name for name in subprocess.check_output(listed, cwd=CHECKOUT, text=True).splitlines()}
    sources: dict[Path, Source] = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        path = Path(entry["file"]).resolve()
        # The emulator builds a .cu file through one that only includes it.
        if (
            path not in own
            and path.exists()
            and (wrapped := re.fullmatch(r'#include "(.*)"\n', path.read_text()))
        ):
            path = Path(wrapped[1]).resolve()
        words = shlex.split(entry["command"])
        if path in own and "nvcc" not in words[0]:
            flags = [word for word in words[: words.index("-o")] if not IDLE_FLAG.fullmatch(word)]
            sources.setdefault(path, Source(path, tuple(flags)))
    return sorted(sources.values(), key=lambda source: source.path)


def form_batches(sources: list[Source]) -> list[list[Source]]:
    groups: dict[object, list[Source]] = defaultdict(list)
    for source in sources:
        # Each top folder has its own checks.
        groups[(source.name.split("/")[0], source.command) if source.shares() else source].append(source)
    batches = []
    for group in groups.values():
        count = -(-len(group) // BATCH_SIZE)
        batches += [group[k * len(group) // count : (k + 1) * len(group) // count] for k in range(count)]
    return sorted(batches, key=lambda batch: -sum(len(source.text) for source in batch))


def joined(batch: list[Source]) -> str:
    """All the includes, and then each file's code, with a suffix on the private names that others use too."""
    parts = [
        f"#include {name}" for name in dict.fromkeys(name for source in batch for name in source.includes())
    ]
    # A renamed `main` may end without a value, and one file may shadow the names of another.
    parts += [f'#pragma clang diagnostic ignored "-W{name}"' for name in ("return-type", "shadow")]
    for k, source in enumerate(batch):
        others = {word for other in batch if other != source for word in re.findall(r"\w+", other.text)}
        code = source.text
        for name in source.leading_includes():
            code = code.replace(f"#include {name}", "")
        twins = {name for other in batch if other != source for name in other.functions()}
        for name in source.private_names() & others | source.functions() & twins:
            code = re.sub(rf"(?<![.\w/\\])(?<!::)(?<!->)(?<!include <){name}\b", f"{name}_of_file_{k}", code)
        parts += [f"// {source.name}", code]
    return "\n".join(parts)


@dataclass(frozen=True)
class Tidy:
    folder: Path
    checks: str

    def run(self, path: Path, model: Source, *options: str) -> subprocess.CompletedProcess[str]:
        command = ["clang-tidy", "--quiet", f"--checks={self.checks}", *options, str(path)]
        flags = [*model.command[1:], "-x", "c++"]
        return subprocess.run([*command, "--", *flags], capture_output=True, text=True, check=False)

    def alone(self, source: Source) -> bool:
        result = self.run(source.path, source)
        if result.returncode:
            print(f"FAILED: {source.name}\n{result.stdout}{result.stderr}", flush=True)
        return result.returncode == 0

    def together(self, number: int, batch: list[Source]) -> bool:
        path = self.folder / f"batch_{number}.cpp"
        path.write_text(joined(batch), encoding="utf-8")
        settings = subprocess.check_output(
            ["clang-tidy", "--dump-config", str(batch[0].path), "--"], text=True
        )
        result = self.run(path, batch[0], f"--config={settings}")
        if result.returncode:
            print(
                f"{path} is read again, file by file:", *result.stdout.splitlines()[:12], sep="\n", flush=True
            )
        return result.returncode == 0

    def passes(self, number: int, batch: list[Source]) -> bool:
        start = time.monotonic()
        clean = len(batch) > 1 and self.together(number, batch)
        failures = [] if clean else [source for source in batch if not self.alone(source)]
        print(f"{time.monotonic() - start:4.0f} s", *(source.name for source in batch), flush=True)
        return not failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("--files", default=".", help="a regular expression for the files to read")
    parser.add_argument("--checks", default="", help="added to those of .clang-tidy")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--together", action="store_true")
    arguments = parser.parse_args()

    sources = [source for source in read_sources(arguments.build) if re.search(arguments.files, source.name)]
    if not sources:
        parser.error(f"no file matches '{arguments.files}'")
    batches = form_batches(sources) if arguments.together else [[source] for source in sources]
    tidy = Tidy(arguments.build, arguments.checks)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(tidy.passes, range(len(batches)), batches))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
