"""The contractions section: einloom beside the BLAS libraries and the other peers, and the FMA peak."""

from collections.abc import Iterator, Mapping

from driver import comparison, openblas, report
from driver.build import Build
from driver.chart import thread_count
from driver.comparison import Results, fastest_peer
from driver.settings import PEER_NAMES, Settings
from driver.timing import PEAK

PLAIN_PRODUCT = "matmul"


def shares_of_peak(results: Mapping[int, Results]) -> Iterator[str]:
    for threads, rows in results.items():
        for row, times in rows:
            if row.name == PLAIN_PRODUCT:
                peak = times.seconds[PEAK]
                shares = [
                    f"{PEER_NAMES[name]} {peak / times.seconds[name]:.0%}"
                    for name in ("einloom", fastest_peer(times))
                    if name in times.seconds
                ]
                rate = report.figure(row.flops / peak, 1e-9)
                yield (
                    f"On {thread_count(threads)} the FMA peak is {rate} Gflop/s. "
                    f"Shares of it in the plain product: {', '.join(shares)}."
                )


def gains(one: Results, two: Results) -> str:
    lines = []
    for (row, serial), (_, parallel) in zip(one, two, strict=True):
        best = fastest_peer(parallel) or ""
        figures = [
            report.ratio(serial.seconds.get(name), parallel.seconds.get(name)) for name in ("einloom", best)
        ]
        limit = report.ratio(serial.limit, parallel.limit)
        lines.append([row.title, PEER_NAMES.get(best, report.NO_VALUE), *figures, limit])
    header = ["row", "fastest peer on 2 threads", "einloom's gain", "that peer's gain", "the limit's gain"]
    return report.table(header, lines, text_columns=2)


def summary(results: Mapping[int, Results]) -> list[str]:
    parts = list(shares_of_peak(results))
    if 1 in results and 2 in results:
        parts += ["Each gain is the time on one thread over that on two.", gains(results[1], results[2])]
    return ["### The peak, and the second thread", *parts] if parts else []


SUBJECT = comparison.Subject(
    modules="contractions",
    files="contractions_",
    groups=("contractions_listed", "contractions_own"),
    peers=("einloom", "eigen", "numpy", "torch", "onnxruntime"),
    limit="limit",
    share="share of limit",
    rows_variable="EINLOOM_BENCH_CONTRACTIONS",
    summary=summary,
)


def run(build: Build, settings: Settings) -> report.Section:
    section = comparison.run(SUBJECT, build, settings)
    openblas.set_threads(1)
    return section
