"""What the benchmarks that compare runs share: the order of a round, and the verdict on a ratio."""

import math
import random
import statistics
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")


def shuffled(items: Iterable[Item]) -> list[Item]:
    """So that no run always follows the same one, nor keeps step with other work on the machine."""
    order = list(items)
    random.shuffle(order)
    return order


def student_975(freedom: int) -> float:
    """Abramowitz and Stegun 26.7.5, at 97.5%. It is within 1% from two degrees of freedom."""
    terms = [1.959964, 2.372271, 2.822499, 2.555850, 1.589534]
    return sum(term / math.pow(freedom, power) for power, term in enumerate(terms))


class Interval(NamedTuple):
    low: float
    mean: float
    high: float

    def verdict(self, most: float) -> str:
        return "met" if self.high <= most else "missed" if self.low > most else "undecided"

    def text(self, form: str = ".3g") -> str:
        return f"{self.mean:{form}} ({self.low:{form}} to {self.high:{form}})"


def mean_interval(values: list[float]) -> Interval:
    """With Student's 95% interval, which needs three values or more."""
    mean, count = statistics.mean(values), len(values)
    if count < 3:
        return Interval(-math.inf, mean, math.inf)
    margin = student_975(count - 1) * statistics.stdev(values) / math.sqrt(count)
    return Interval(mean - margin, mean, mean + margin)


def ratio_interval(ratios: Iterable[float]) -> Interval:
    """The same for the geometric mean."""
    return Interval(*map(math.exp, mean_interval([math.log(ratio) for ratio in ratios])))


def share_interval(parts: list[float], wholes: list[float]) -> Interval:
    """The ratio of two means, for paired values too noisy to be divided one by one."""
    whole = statistics.mean(wholes)
    share = statistics.mean(parts) / whole
    return mean_interval([share + (a - share * b) / whole for a, b in zip(parts, wholes)])
