"""The stencils section: einloom's default schedules beside Halide and the other peers."""

from driver import comparison, report
from driver.build import Build
from driver.native import Harness
from driver.settings import EVERY_ROW, PEER_NAMES, Settings

SUBJECT = comparison.Subject(
    modules="stencils",
    files="stencils_",
    groups=("stencils_listed", "stencils_own"),
    peers=tuple(PEER_NAMES),
    share=True,
)


def run(build: Build, settings: Settings) -> report.Section:
    rows = [] if settings.rows == EVERY_ROW else Harness(build, []).select(SUBJECT.groups, settings.rows)
    if rows or settings.rows == EVERY_ROW:
        build.configure(f"-DEINLOOM_BENCH_STENCILS={','.join(row.name for row in rows)}")
    return comparison.run(SUBJECT, build, settings)
