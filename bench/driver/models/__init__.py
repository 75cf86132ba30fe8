"""The sections on whole models. Their float64 results come from PyTorch, so they do not run without it."""

import importlib

from driver import report
from driver.build import Build
from driver.settings import Settings


def run(module: str, build: Build, settings: Settings) -> report.Section:
    try:
        loaded = importlib.import_module(f"driver.models.{module}")
    except ModuleNotFoundError as reason:
        return report.Section(f"Not measured, as the Python package {reason.name} is **missing**.", [])
    section: report.Section = loaded.run(build, settings)
    return section
