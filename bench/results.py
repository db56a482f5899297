"""Measured figures, and the goals they are held to."""

import math
import statistics
from dataclasses import dataclass

from bench.targets import HAPROXY, TENANTRY


@dataclass(frozen=True)
class Metric:
    """One row of the table.

    Tenantry's ratio is to the best HAProxy set-up, or to its own figure for `against`.
    `max_ratio` bounds that ratio; `least` and `most` bound the figure itself.
    """

    title: str
    unit: str
    max_ratio: float | None = None
    least: float | None = None
    most: float | None = None
    higher_is_better: bool = False
    against: "Metric | None" = None
    charted: bool = False

    @property
    def goal(self) -> str:
        if self.max_ratio is not None:
            return f"ratio ≤ {self.max_ratio:.2f}"
        if self.most is None:
            return ""
        return f"≤ {self.most:g} {self.unit}" if self.least is None else f"{self.least:g} to {self.most:g}"


class Results:
    def __init__(self) -> None:
        self.samples: dict[Metric, dict[str, list[float]]] = {}

    def median(self, metric: Metric, target: str) -> float | None:
        samples = self.samples.get(metric, {}).get(target)
        return statistics.median(samples) if samples else None

    def ratio(self, metric: Metric) -> float | None:
        if metric.against:
            baseline = self.median(metric.against, TENANTRY)
        else:
            rivals = [median for name in HAPROXY if (median := self.median(metric, name)) is not None]
            baseline = (max if metric.higher_is_better else min)(rivals, default=None)
        ours = self.median(metric, TENANTRY)
        return ours / baseline if ours is not None and baseline else None

    def meets_goal(self, metric: Metric) -> bool | None:
        """None without a goal, or without the figures to judge it by."""
        if metric.max_ratio is not None:
            ratio = self.ratio(metric)
            return None if ratio is None else ratio <= metric.max_ratio
        ours = self.median(metric, TENANTRY)
        if metric.most is None or ours is None:
            return None
        return (-math.inf if metric.least is None else metric.least) <= ours <= metric.most


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
