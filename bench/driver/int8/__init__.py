"""The int8 section: products of bytes, weight-only products, and MiniLM with int8 linear layers."""

import importlib

from driver import report
from driver.build import Build
from driver.int8 import products
from driver.native import keep_freed_memory
from driver.settings import Settings


def run(build: Build, settings: Settings) -> report.Section:
    keep_freed_memory()
    versions = dict(build.versions)
    parts = [products.run(build, settings, versions)]
    try:
        parts.append(importlib.import_module("driver.int8.minilm").run(build, settings))
    except ModuleNotFoundError as reason:
        parts.append(
            report.Section(f"MiniLM needs the Python package {reason.name}, which is **missing**.", [])
        )
    asked = [name for name in ("einloom", *products.PEERS) if name in settings.peers]
    texts = [report.conditions(build.compiler, asked, versions), *(part.text for part in parts if part.text)]
    return report.Section("\n\n".join(texts), [failure for part in parts for failure in part.failures])
