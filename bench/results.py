"""Measured figures, and the goals they are held to."""

import math
import statistics
from dataclasses import dataclass

from bench.targets import BASELINE, HAPROXY, TENANTRY


@dataclass(frozen=True)
class Metric:
    """One row of the table.

    Tenantry's ratio is to the best HAProxy set-up, or to its own figure for `against`.
    `max_ratio` or `min_ratio` bounds that ratio; `least` and `most` bound the figure itself.
    """

    title: str
    unit: str
    max_ratio: float | None = None
    min_ratio: float | None = None
    least: float | None = None
    most: float | None = None
    higher_is_better: bool = False
    against: "Metric | None" = None
    charted: bool = False

    @property
    def goal(self) -> str:
        if self.max_ratio is not None:
            return f"ratio ≤ {self.max_ratio:.2f}"
        if self.min_ratio is not None:
            return f"ratio ≥ {self.min_ratio:.2f}"
        if self.most is None:
            return ""
        return f"≤ {self.most:g} {self.unit}" if self.least is None else f"{self.least:g} to {self.most:g}"


class Results:
    def __init__(self) -> None:
        self.samples: dict[Metric, dict[str, list[float]]] = {}

    def median(self, metric: Metric, target: str) -> float | None:
        samples = self.samples.get(metric, {}).get(target)
        return statistics.median(samples) if samples else None

    def ratios(self, metric: Metric) -> list[float]:
        """One for each round. The machine's speed drifts, so only figures from the same round are compared."""
        samples = self.samples.get(metric, {})
        if metric.against:
            others = self.samples.get(metric.against, {}).get(TENANTRY, [])
        else:
            rivals = [samples[name] for name in HAPROXY if name in samples]
            others = (max if metric.higher_is_better else min)(rivals, key=statistics.median, default=[])
        return self._over(metric, others)

    def ratios_to_baseline(self, metric: Metric) -> list[float]:
        return self._over(metric, self.samples[metric].get(BASELINE, []))

    def _over(self, metric: Metric, others: list[float]) -> list[float]:
        rounds = zip(self.samples.get(metric, {}).get(TENANTRY, []), others, strict=False)
        return [ours / theirs for ours, theirs in rounds if theirs]

    def ratio(self, metric: Metric) -> float | None:
        ratios = self.ratios(metric)
        return statistics.median(ratios) if ratios else None

    def meets_goal(self, metric: Metric) -> bool | None:
        """None without a goal, or without the figures to judge it by."""
        if metric.max_ratio is not None or metric.min_ratio is not None:
            ratio = self.ratio(metric)
            return None if ratio is None else (metric.min_ratio or 0) <= ratio <= (metric.max_ratio or math.inf)
        ours = self.median(metric, TENANTRY)
        if metric.most is None or ours is None:
            return None
        return (-math.inf if metric.least is None else metric.least) <= ours <= metric.most


def spread(samples: list[float]) -> float | None:
    """Half the distance between the quartiles. None for a single sample."""
    if len(samples) < 2:
        return None
    low, _, high = statistics.quantiles(samples, method="inclusive")
    return (high - low) / 2


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
