"""Configures and builds the C++ half of the benchmarks."""

import json
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


class Build:
    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder = folder
        self.programs = folder / "bench"
        self.jobs = jobs
        self._cmake("--preset", "bench", "-B", str(folder), "--log-level=WARNING")
        facts = json.loads((self.programs / "build.json").read_text())
        self.compiler = " ".join([facts["compiler"], *facts["flags"].split()])
        self.include_folders = list(dict.fromkeys(filter(None, facts["include_folders"].split(";"))))
        # Only the C++ peers that were found.
        self.versions: dict[str, str] = {name: text for name, text in facts["versions"].items() if text}

    def make(self, *targets: str) -> None:
        self._cmake("--build", str(self.folder), "--parallel", str(self.jobs), "--target", *targets)

    @staticmethod
    def _cmake(*arguments: str) -> None:
        if subprocess.run(["cmake", *arguments], cwd=CHECKOUT, stdout=sys.stderr, check=False).returncode:
            sys.exit("The benchmarks did not build.")
