"""The loops section: the blur under each way to place its first pass."""

from driver import report, variants
from driver.build import Build
from driver.native import Harness, keep_freed_memory
from driver.settings import Settings

TITLES = {
    "unscheduled": "the default",
    "inlined": "inlined",
    "whole": "a whole temporary",
    "overlapped": "overlapped tiles",
    "sliding": "the same tiles, with a sliding window",
}


def run(build: Build, settings: Settings) -> report.Section:
    keep_freed_memory()
    blur = variants.Variants("blur", TITLES, base="unscheduled")
    return variants.run(blur, Harness(build, ["loops"]), settings, report.conditions(build.compiler))
