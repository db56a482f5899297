"""The chart for the docs: a panel of bars for each workload's CPU cost."""

from html import escape

from bench.results import Metric, Results, number
from bench.targets import TENANTRY, TITLES

COLUMNS = 2
PANEL_WIDTH, PANEL_HEIGHT = 440, 142
MARGIN, HEADING_HEIGHT = 20, 66
LABEL_WIDTH, LONGEST_BAR, ROW_HEIGHT = 118, 240, 23
INK, MUTED, OURS, THEIRS = "#1f2328", "#59636e", "#0b6bcb", "#b4bcc6"


def _text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def _panel(results: Results, metric: Metric) -> list[str]:
    samples = results.samples[metric]
    scale = LONGEST_BAR / max(max(values) for values in samples.values())
    shapes = [
        f'<text y="0" font-size="13"><tspan font-weight="bold">{escape(metric.title)}</tspan>'
        f'<tspan dx="8" font-size="12" fill="{MUTED}">{escape(metric.unit)}</tspan></text>'
    ]
    for row, name in enumerate(name for name in TITLES if name in samples):
        top, median = 12 + row * ROW_HEIGHT, results.median(metric, name) or 0
        low, high = (LABEL_WIDTH + scale * pick(samples[name]) for pick in (min, max))
        colour, weight = (OURS, 'font-weight="bold"') if name == TENANTRY else (THEIRS, "")
        shapes += [
            _text(LABEL_WIDTH - 8, top + 13, TITLES[name], f'text-anchor="end" {weight}'),
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{scale * median:.1f}" height="17" fill="{colour}"/>',
            f'<path d="M{low:.1f} {top + 8.5}H{high:.1f}" stroke="{INK}"/>',
            _text(high + 6, top + 13, number(median), weight),
        ]
    return shapes


def svg(results: Results) -> str:
    metrics = [metric for metric in results.samples if metric.charted]
    width = COLUMNS * PANEL_WIDTH + MARGIN
    height = HEADING_HEIGHT + MARGIN - PANEL_HEIGHT * (-len(metrics) // COLUMNS) - ROW_HEIGHT
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        f' font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(MARGIN, 30, "The proxy's CPU time: shorter is better", 'font-size="17" font-weight="bold"'),
        _text(MARGIN, 50, "Bars are medians; lines span the rounds. Each panel has its own scale.", f'fill="{MUTED}"'),
    ]
    for index, metric in enumerate(metrics):
        row, column = divmod(index, COLUMNS)
        x, y = MARGIN + column * PANEL_WIDTH, HEADING_HEIGHT + MARGIN + row * PANEL_HEIGHT
        shapes += [f'<g transform="translate({x} {y})">', *_panel(results, metric), "</g>"]
    return "\n".join([*shapes, "</svg>\n"])
