"""Draw results on matplotlib axes."""

import io
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from ...engine.evaluation.measures import roc
from ...engine.evaluation.results import Result, Scores
from ...engine.verdict import SPAM_SCORE
from .tables import row_name

ScoredResult = tuple[Result, Scores]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
DASHES = ("-", "--", ":", "-.")
STYLE: Any = {
    "axes.prop_cycle": cycler(linestyle=DASHES) * cycler(color=COLOURS),
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e6e6e6",
    "legend.fontsize": 8,
    "lines.linewidth": 1.4,
    "lines.markersize": 3,
    "svg.fonttype": "none",
    "svg.hashsalt": "spamctl",
    "text.parse_math": False,
}
PANEL = (4.6, 3.5)  # inches
RATES = (0.00001, 0.0001, 0.001, 0.01, 0.1, 0.5)
PERCENT = FuncFormatter(lambda rate, _: f"{100 * rate:g}")
PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


@contextmanager
def drawing(out: io.StringIO, panels: int = 1, columns: int = 2) -> Iterator[list[Axes]]:
    """Axes to draw on. The figure is then written to `out` as SVG."""
    columns = min(columns, panels)
    rows = math.ceil(panels / columns)
    with matplotlib.rc_context(STYLE):
        figure = Figure((PANEL[0] * columns, PANEL[1] * rows), layout="constrained")
        yield [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type")))


def draw_roc(axes: Axes, curves: Sequence[ScoredResult]) -> None:
    """Draw ROC curves on logit axes, as TREC does. A rate of zero lies on the edge."""
    first = curves[0][0].measures
    least_hm, least_sm = (min(0.5 / count, 0.005) for count in (first.ham, first.spam))
    for result, scored in curves:
        curve = roc(scored.scores, scored.labels)
        hm, sm = curve.hm.clip(least_hm, 0.999), curve.sm.clip(least_sm, 0.999)
        axes.plot(hm, sm, label=row_name(result))
    axes.set(xscale="logit", yscale="logit", xlabel="ham flagged, %", ylabel="spam missed, %")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(RATES)
        axis.set_major_formatter(PERCENT)
        axis.set_minor_locator(NullLocator())
    axes.set(xlim=(least_hm * 0.9, 0.5), ylim=(0.6, least_sm * 0.9))
    axes.legend(loc="lower right")


def draw_learning(axes: Axes, curves: Sequence[ScoredResult]) -> None:
    """(1−AUC)% of all the messages scored so far."""
    for result, scored in curves:
        ends = np.unique(np.linspace(0, len(scored.labels), 41).astype(int))
        ends = ends[[0 < scored.labels[:end].sum() < end for end in ends]]
        areas = [100 * roc(scored.scores[:end], scored.labels[:end]).area_above for end in ends]
        axes.plot(scored.indices[ends - 1] + 1, areas, label=row_name(result))
    axes.set(xlabel="messages", ylabel="(1-AUC)% so far")
    logarithmic_y(axes)
    axes.legend()


def draw_histogram(axes: Axes, scored: Scores) -> None:
    """Draw ham and spam scores. The outer bars also hold the most extreme 1% of scores."""
    low, high = np.quantile(scored.scores, (0.005, 0.995))
    edges = np.linspace(min(low, SPAM_SCORE - 1), max(high, SPAM_SCORE + 1), 61)
    sides = (("ham", ~scored.labels), ("spam", scored.labels))
    for (name, side), colour in zip(sides, COLOURS, strict=False):
        counts, _ = np.histogram(scored.scores[side].clip(edges[0], edges[-1]), edges)
        axes.stairs(counts, edges, fill=True, alpha=0.6, color=colour, label=name)
    axes.axvline(SPAM_SCORE, color="black", linewidth=0.8, label="threshold")
    axes.set(xlabel="score", ylabel="messages", yscale="log", ylim=(0.6, None))
    axes.yaxis.set_major_formatter(PLAIN)
    axes.yaxis.set_minor_locator(NullLocator())
    axes.legend()


def quantities(result: Result) -> dict[str, float | None]:
    found = result.measures
    return {
        "errors": found.false_positives + found.false_negatives,
        "false positives": found.false_positives,
        "false negatives": found.false_negatives,
        "(1-AUC)%": found.one_minus_auc_percent,
        "nodes": result.cost.nodes,
    }


def draw_sweep(axes: Axes, results: Sequence[Result], name: str, shown: Sequence[str]) -> None:
    """Plot `quantities` against a swept setting. A method that lacks it is a level line."""
    lines = defaultdict(list)
    for result in results:
        others = [f"{key}={value}" for key, value in result.sweep.items() if key != name]
        variant = [] if result.variant == "raw" else [result.variant]
        lines[" ".join([result.method, *others, *variant])].append(result)
    values = list(dict.fromkeys(result.sweep[name] for result in results if name in result.sweep))
    places = set_sweep_axis(axes, values)
    for (label, line), colour in zip(lines.items(), cycle(COLOURS)):
        line.sort(key=lambda result: places.get(result.sweep.get(name, ""), 0))
        for quantity, dashes in zip(shown, DASHES, strict=False):
            heights = [h for result in line if (h := quantities(result)[quantity]) is not None]
            style: Any = {"color": colour, "linestyle": dashes}
            style["label"] = f"{label}: {quantity}" if len(shown) > 1 else label
            if heights and name in line[0].sweep:
                axes.plot([places[r.sweep[name]] for r in line], heights, marker="o", **style)
            elif heights:
                axes.axhline(heights[0], **style)
    axes.set(xlabel=name, ylabel=shown[0] if len(shown) == 1 else "messages", ylim=(0, None))
    counts = shown[0] != "(1-AUC)%"
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=counts))
    usual = np.median(np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines]))
    if counts and axes.get_ylim()[1] > 10 * max(usual, 1):  # one far point would flatten the rest
        axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        axes.set_ylim(0, 1.5 * axes.get_ylim()[1])
        axes.yaxis.set_major_formatter(PLAIN)
    axes.legend()


def set_sweep_axis(axes: Axes, values: list[str]) -> dict[str, float]:
    """Where each value lies on the x axis: by size if all are numbers, else evenly."""
    try:
        places = {value: float(value) for value in values}
    except ValueError:
        places = {}
    if not places or not all(map(math.isfinite, places.values())):
        axes.set_xticks(range(len(values)), values)
        return {value: at for at, value in enumerate(values)}
    positive = [place for place in places.values() if place > 0]
    if positive and max(positive) > 50 * min(positive):
        if len(positive) == len(places):
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(min(positive))))
        axes.xaxis.set_major_formatter(PLAIN)
    return places


def logarithmic_y(axes: Axes) -> None:
    heights = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
    if heights.min() > 0 and heights.max() > 20 * heights.min():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(PLAIN)
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(bottom=0)
