"""`el::scan`, whose step is a lambda inside one statement."""

import re
from collections.abc import Callable, Sequence

from .graph import MARK, Tensor, listed

Step = Callable[[list[Tensor], list[Tensor]], tuple[Sequence[Tensor], Sequence[Tensor]]]


def scan(step: Step, carries: Sequence[Tensor], xs: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    """The last carries and the stacked results, of `step(carries, slices of xs)`."""
    graph, depth = xs[0].graph, xs[0].graph.depth
    states = [Tensor(graph, x.type, x.shape) for x in carries]
    slices = [Tensor(graph, x.type, x.shape[1:]) for x in xs]

    def group(tensors: Sequence[Tensor]) -> str:
        return f"el::tuple({listed(tensors)})" if tensors else "el::_"

    with graph.nested() as statements:
        following, ys = step(states, slices)
        if [(x.type, x.rank) for x in following] != [(x.type, x.rank) for x in carries]:
            raise ValueError("a step changes the type or the rank of its state")
        result = graph.add("step", f"return el::tuple({group(following)}, {group(ys)});", [])
    needed = graph.ancestors([result])
    body = [each for each in statements if each in needed and each is not result]
    used = {x for each in (*body, result) for x in each.reads}
    lines = [
        f"auto {x} = std::get<{k}>({name}{depth});"
        for name, tensors in (("c", states), ("x", slices))
        for k, x in enumerate(tensors)
        if x in used
    ]
    for each in body:
        lines.append(
            f"auto {f'[{listed(each.results)}]' if each.unpacks else each.results[0]} = {each.code};"
        )
    local = [*states, *slices, *(x for each in body for x in each.results)]
    names = {str(x.serial): f"{'stuv'[depth]}{k}" for k, x in enumerate(local)}

    def rename(mark: re.Match[str]) -> str:
        return names.get(mark[2], mark[0]) if mark[1] == "t" else mark[0]

    text = MARK.sub(rename, "\n".join(["", *lines, result.code])).replace("\n", "\n  ")
    parameters = listed(
        f"auto {name}{depth}" if used.intersection(tensors) else "auto"
        for name, tensors in (("c", states), ("x", slices))
    )
    code = f"onnx::flattened(el::scan([&]({parameters}) {{{text}\n}}, {group(carries)}, {group(xs)}))"
    types = [(x.type, x.shape) for x in carries] + [(y.type, (xs[0].shape[0], *y.shape)) for y in ys]
    results = graph.add(
        "scanned", code, types, 40 + 2 * sum(each.cost for each in body), unpacks=True
    ).results
    return results[: len(carries)], results[len(carries) :]
