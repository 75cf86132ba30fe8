"""Configures and builds the C++ half of the benchmarks."""

import json
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


class Build:
    def __init__(self, folder: Path, jobs: int, skip: bool = False) -> None:
        """With `skip`, whatever was last built in `folder` is used."""
        self.folder = folder
        self.programs = folder / "bench"
        self.jobs = jobs
        self.skip = skip
        self.configure()
        if not (self.programs / "build.json").exists():
            sys.exit(f"Nothing has been built in {folder}.")
        facts = json.loads((self.programs / "build.json").read_text())
        self.compiler = " ".join([facts["compiler"], *facts["flags"].split()])
        # For what the driver compiles itself.
        self.compiler_program: str = facts["program"]
        self.flags: list[str] = [*facts["flags"].split(), *facts["openmp"].split()]
        # Empty if there is no MPI.
        self.mpiexec: str = facts["mpiexec"]
        self.include_folders = list(dict.fromkeys(filter(None, facts["include_folders"].split(";"))))
        # Only the C++ peers that were found.
        self.versions: dict[str, str] = {name: text for name, text in facts["versions"].items() if text}

    def configure(self, *definitions: str) -> None:
        self._cmake("--preset", "bench", "-B", str(self.folder), "--log-level=WARNING", *definitions)

    def make(self, *targets: str) -> None:
        self._cmake("--build", str(self.folder), "--parallel", str(self.jobs), "--target", *targets)

    def _cmake(self, *arguments: str) -> None:
        if self.skip:
            return
        if subprocess.run(["cmake", *arguments], cwd=CHECKOUT, stdout=sys.stderr, check=False).returncode:
            sys.exit("The benchmarks did not build.")
