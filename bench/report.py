"""The table of results, for the terminal and for the docs."""

import os
import platform
import re
import statistics
import subprocess
from pathlib import Path

from bench.lab import Settings
from bench.results import Metric, Results, number, spread
from bench.targets import BASELINE, TITLES, haproxy_binary
from devtools import DevError, kafka

MARKER = "<!-- figures -->"


def _cell(results: Results, metric: Metric, target: str) -> str:
    median = results.median(metric, target)
    if median is None:
        return ""
    width = spread(results.samples[metric][target])
    return number(median) if width is None or median == 0 else f"{number(median)} ±{width / median:.0%}"


def _ratio_cell(ratios: list[float]) -> str:
    if not ratios:
        return ""
    ratio, width = statistics.median(ratios), spread(ratios)
    return f"{ratio:.2f}" if width is None else f"{ratio:.2f} ±{width:.2f}"


def table(results: Results) -> str:
    """Markdown, padded so that it also reads as plain text."""
    targets = [name for name in TITLES if any(name in samples for samples in results.samples.values())]
    ratios = {"Over baseline": results.ratios_to_baseline} if BASELINE in targets else {}
    ratios["Ratio"] = results.ratios
    rows = [["Workload", "Unit", *(TITLES[name] for name in targets), *ratios, "Goal"]]
    for metric in results.samples:
        verdict = {True: ": met", False: ": MISSED", None: ""}[results.meets_goal(metric)]
        figures = [_cell(results, metric, name) for name in targets]
        figures += [_ratio_cell(of(metric)) for of in ratios.values()]
        rows.append([metric.title, metric.unit, *figures, metric.goal + verdict])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    is_figure = [False, False, *[True] * (len(targets) + len(ratios)), False]
    rows.insert(
        1, ["-" * (width - 1) + (":" if right else "-") for width, right in zip(widths, is_figure, strict=True)]
    )
    lines = [
        " | ".join(
            (str.rjust if right else str.ljust)(cell, width)
            for cell, width, right in zip(row, widths, is_figure, strict=True)
        )
        for row in rows
    ]
    legend = (
        "Medians, ± half the distance between the quartiles. "
        "Ratio: Tenantry's figure over that of the best HAProxy set-up in the same round, "
        "or over its own in the smaller or plainer case."
    )
    return "".join(f"| {line} |\n" for line in lines) + f"\n{legend}\n"


def _conditions(settings: Settings) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    haproxy = subprocess.run([haproxy_binary(), "-v"], capture_output=True, text=True, check=True).stdout.split()[2]
    return (
        f"`./dev bench`, up to {settings.rounds} rounds of {settings.seconds:g} s, "
        f"on {len(os.sched_getaffinity(0))} cores "
        f"({model[1] if model else platform.machine()}), Linux {platform.release().split('-')[0]}, "
        f"Kafka {kafka.NEWEST} and HAProxy {haproxy.split('-')[0]}."
    )


def split_page(page: Path) -> tuple[str, str]:
    """The text before and after the figures."""
    parts = page.read_text().split(MARKER) if page.is_file() else []
    if len(parts) != 3:
        raise DevError(f"{page} must have the line {MARKER} twice, around the place for the table")
    return parts[0], parts[2]


def write_figures(page: Path, results: Results, settings: Settings) -> None:
    before, after = split_page(page)
    page.write_text(f"{before}{MARKER}\n\n{_conditions(settings)}\n\n{table(results)}\n{MARKER}{after}")
