"""The stencils section: einloom's default schedules beside Halide and the other peers."""

from driver import comparison, report
from driver.build import Build
from driver.settings import PEER_NAMES, Settings

SUBJECT = comparison.Subject(
    modules="stencils",
    files="stencils_",
    groups=("stencils_listed", "stencils_own"),
    peers=tuple(PEER_NAMES),
    share="share of copy",
    rows_variable="EINLOOM_BENCH_STENCILS",
)


def run(build: Build, settings: Settings) -> report.Section:
    return comparison.run(SUBJECT, build, settings)
