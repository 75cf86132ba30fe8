"""Cuts a program into parts that compile quickly, so that repeated layers become equal parts.

A statement's cost is about the number of nodes that it adds to a function's graph, with more for each
product or reduction: planning a long chain of those is what first meets clang's limit on constant evaluation.
These are only heuristics. Parts share a function if they print the same.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from ..program.graph import MARK, Graph, Statement, Tensor

FUNCTION_SIZE = 500
HEAVY = 20  # the least cost of a product or a norm
SMALLEST_LAYER = 60  # in cost
LONGEST_LAYER = 400  # in statements
PRICE_OF_A_TENSOR = 12  # that crosses a cut
PRICE_OF_A_CHAIN = 40  # of operations that would have fused


def ordered(graph: Graph, outputs: Sequence[Tensor]) -> tuple[list[Statement], int]:
    """The statements that matter. First come those that prepare values for many layers, and their number."""
    needed = graph.ancestors(y.origin for y in outputs)
    live = [each for each in graph.statements if each in needed]
    # How many products lie before each statement, and before each of its readers.
    depths: dict[Statement, int] = {}
    read_at: dict[Statement, set[int]] = defaultdict(set)
    for each in live:
        depth = max((depths[earlier] for earlier in graph.before(each)), default=0)
        depths[each] = depth + (each.cost >= HEAVY)
        for earlier in graph.before(each):
            read_at[earlier].add(depth)
    early = graph.ancestors(each for each in live if depths[each] == 0 and len(read_at[each]) > 1)
    reads = {each for each in live if each.kind == "read" and not graph.before(each)}
    return sorted(live, key=lambda each: (each not in reads, each not in early)), len(early | reads)


class Cutter:
    def __init__(
        self, statements: Sequence[Statement], outputs: Sequence[Tensor], prelude: int, size: int
    ) -> None:
        self.statements, self.size = statements, size
        self.costs = list(accumulate((each.cost for each in statements), initial=0))
        place = {each: k for k, each in enumerate(statements)}
        # For each statement: its form, and how far back each operand was made.
        self.forms = [hash(self.form_of(each)) for each in statements]
        self.distances = [
            [k - place[x.origin] if x.origin else len(statements) for x in each.reads]
            for k, each in enumerate(statements)
        ]
        readers: dict[Tensor, set[int]] = defaultdict(set)
        for k, each in enumerate(statements):
            for x in each.reads:
                readers[x].add(k)
        self.last_read = {x: max(places) for x, places in readers.items()}
        self.last_read |= dict.fromkeys(outputs, len(statements))
        self.prices = [0] * (len(statements) + 1)
        for x, places in readers.items():
            if x.origin is None:
                continue
            made, last = place[x.origin], max(places)
            far = last - made > LONGEST_LAYER // 3 or (
                made < prelude and len(places) > 2 and last - made > 30
            )
            for k in range(made + 1, made + 1 if far else last + 1):
                self.prices[k] += PRICE_OF_A_TENSOR
            if places == {made + 1} and statements[last].cost < HEAVY:
                self.prices[last] += PRICE_OF_A_CHAIN

    @staticmethod
    def form_of(statement: Statement) -> tuple[object, ...]:
        operands = ((x.type.onnx, x.rank, x.value is None) for x in statement.reads)
        return MARK.sub(lambda mark: mark[1], statement.code), *operands

    def cost(self, start: int, end: int) -> int:
        return self.costs[end] - self.costs[start]

    def repeats(self, limits: dict[int, int]) -> Iterator[tuple[int, list[int]]]:
        """Each length, with the starts of equal runs so long. `limits` has how far a start may reach."""
        groups = [list(limits)]
        for length in range(1, LONGEST_LAYER + 1):
            refined: dict[object, list[int]] = defaultdict(list)
            for number, group in enumerate(groups):
                for start in (k for k in group if k + length <= limits[k]):
                    last = start + length - 1
                    inner = (distance if distance < length else 0 for distance in self.distances[last])
                    refined[number, self.forms[last], *inner].append(start)
            groups = [group for group in refined.values() if group[-1] - group[0] >= length]
            yield from ((length, group) for group in groups)

    def worth(self, starts: Sequence[int], length: int) -> tuple[int, int]:
        """Of sharing these runs. Of two ways that save as much, the later keeps a layer's ending with it."""
        price = sum(self.prices[k] for k in {*starts, *(start + length for start in starts)})
        return self.cost(starts[0], starts[0] + length) * (len(starts) - 1) - price, starts[0]

    def with_like_results(self, starts: Sequence[int], length: int) -> list[int]:
        """The largest set of runs of which the same values are needed later."""
        alike = defaultdict(list)
        for start in starts:
            made = (x for each in self.statements[start : start + length] for x in each.results)
            alike[tuple(self.last_read.get(x, 0) >= start + length for x in made)].append(start)
        return max(alike.values(), key=len)

    def best_repeat(self, ranges: Sequence[range]) -> list[range]:
        offers = []
        for length, group in self.repeats({k: each.stop for each in ranges for k in each}):
            starts, cost = [-length], self.cost(group[0], group[0] + length)
            for start in group:
                if start >= starts[-1] + length and self.prices[start] + self.prices[start + length] < cost:
                    starts.append(start)
            if len(starts) > 2 and cost >= SMALLEST_LAYER:
                offers.append((self.worth(starts[1:], length), starts[1:], length))
        best: tuple[tuple[int, int], list[int], int] = (0, len(self.costs)), [], 0
        for hope, starts, length in sorted(offers, reverse=True):
            if hope < best[0]:
                break
            starts = self.with_like_results(starts, length)
            best = max(best, (self.worth(starts, length), starts, length))
        return [range(start, start + best[2]) for start in best[1]]

    def within_size(self, whole: range) -> list[int]:
        """The offsets at which to cut."""
        cuts = [whole.start]
        while (rest := self.cost(cuts[-1], whole.stop)) > self.size and whole.stop - cuts[-1] > 1:
            start, share = cuts[-1], rest / -(-rest // self.size)
            fitting = [k for k in range(start + 1, whole.stop) if self.cost(start, k) <= self.size]
            offers = [(self.prices[k] + abs(self.cost(start, k) - share) / 5, k) for k in fitting]
            cuts.append(min(offers)[1] if offers else start + 1)
        return [k - whole.start for k in (*cuts, whole.stop)]

    def parts(self) -> list[range]:
        fixed = [range(k, k + 1) for k, each in enumerate(self.statements) if each.at_once]
        while True:
            ends = [0, *(k for each in sorted(fixed, key=min) for k in (each.start, each.stop))]
            free = [
                range(a, b)
                for a, b in zip(ends[::2], [*ends[1::2], len(self.statements)], strict=True)
                if a < b
            ]
            # A small model is left whole.
            layers = self.best_repeat(free) if 3 * self.costs[-1] > self.size else []
            for alike in [layers] if layers else [[each] for each in free]:
                cuts = list(pairwise(self.within_size(alike[0])))
                fixed += [range(each.start + a, each.start + b) for each in alike for a, b in cuts]
            if not layers:
                return sorted(fixed, key=min)


def cut(graph: Graph, outputs: Sequence[Tensor], size: int) -> list[list[Statement]]:
    statements, prelude = ordered(graph, outputs)
    return [statements[each.start : each.stop] for each in Cutter(statements, outputs, prelude, size).parts()]
