"""The autotuner's sections: what five minutes gain, and how many runs the cost model saves."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import geometric_mean

from driver import peers, report
from driver.build import Build
from driver.native import keep_freed_memory
from driver.settings import Settings
from driver.tuning import variants
from driver.tuning.problems import PROBLEMS, Problem
from driver.tuning.trial import Trial

BUDGET = ("--budget", "300")
FEW_RUNS, MANY_RUNS = 16, 64
DEFAULT, HALIDE = "default", "halide_auto"
Times = dict[str, float]


def compare(
    build: Build, settings: Settings, searches: Mapping[str, Sequence[str]], halide: peers.Peer | None = None
) -> Iterator[tuple[Problem, dict[str, variants.Search], Times]]:
    """For each kernel: the searches with those options, and the times of their results and of the default."""
    keep_freed_memory()
    build.make("einloom-tune")
    threads = max(settings.threads)
    for problem in PROBLEMS:
        if not settings.rows.search(problem.name):
            continue
        found = {name: variants.search(build, problem, threads, name, *own) for name, own in searches.items()}
        trial = Trial(problem)
        arrays = [*trial.inputs, *trial.outputs]
        headers = {DEFAULT: None, **{name: each.header for name, each in found.items()}}
        kernels = {
            name: variants.compiled(build, problem, own, arrays, threads) for name, own in headers.items()
        }
        if halide:
            (kernels[HALIDE],) = halide.kernels(problem.name, arrays, threads)
        yield problem, found, trial.times(kernels, settings.rounds)


def mean_ratio(rows: Sequence[Times], name: str, base: str) -> str:
    if not rows or any(name not in times or base not in times for times in rows):
        return report.NO_VALUE
    return f"**{geometric_mean(times[name] / times[base] for times in rows):.2f}**"


def failures(problem: Problem, times: Times, names: Sequence[str]) -> list[str]:
    return [f"{problem.name}, {name}, differs from float64" for name in names if name not in times]


def run_gains(build: Build, settings: Settings) -> report.Section:
    asked = [HALIDE] if HALIDE in settings.peers else []
    halide = peers.load(asked, "tuning").get(HALIDE)
    lines, rows, wrong = [], [], []
    for problem, found, times in compare(build, settings, {"tuned": BUDGET}, halide):
        ratios = [report.ratio(times.get("tuned"), times.get(base)) for base in (DEFAULT, HALIDE)]
        figures = [report.figure(times.get(name), 1e3) for name in ("tuned", DEFAULT, HALIDE)]
        # A search that comes from its record prints no rate.
        rate = str(found["tuned"].rate or report.NO_VALUE)
        lines.append([problem.name, problem.size, *ratios, *figures, rate])
        rows.append(times)
        wrong += failures(problem, times, ["tuned", DEFAULT])
    means = [mean_ratio(rows, "tuned", base) for base in (DEFAULT, HALIDE)]
    lines.append(["geometric mean", "", *means, "", "", "", ""])
    header = [
        "kernel",
        "size",
        "/ default",
        "/ Adams2019",
        "tuned",
        "default",
        "Adams2019",
        "scored a second",
    ]
    conditions = report.conditions(build.compiler, asked, {HALIDE: halide.VERSION} if halide else {})
    return report.Section(f"{conditions}\n\n{report.table(header, lines, text_columns=2)}", wrong)


def run_against_random(build: Build, settings: Settings) -> report.Section:
    searches = {
        "model": (*BUDGET, "--runs", str(FEW_RUNS)),
        "random": ("--budget", "1200", "--runs", str(MANY_RUNS), "--search", "random"),
    }
    lines, rows, wrong = [], [], []
    for problem, _, times in compare(build, settings, searches):
        lines.append(
            [problem.name, *(report.ratio(times.get(name), times.get(DEFAULT)) for name in searches)]
        )
        rows.append(times)
        wrong += failures(problem, times, [*searches, DEFAULT])
    lines.append(["geometric mean", *(mean_ratio(rows, name, DEFAULT) for name in searches)])
    header = ["kernel", f"the model, {FEW_RUNS} runs", f"at random, {MANY_RUNS} runs"]
    table = report.table(header, lines, text_columns=1)
    return report.Section(f"{report.conditions(build.compiler)}\n\n{table}", wrong)
