"""One HTML page that needs no other file and runs no script.

Reports get shared, so nothing from a message, not even its file name, is in one unless asked for.
"""

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files

import jinja2
import numpy as np
from matplotlib.axes import Axes
from msgspec import Struct

from ...engine.evaluation.corpus import Corpus
from ...engine.evaluation.protocols import ONLINE
from ...engine.evaluation.results import Scores, Study
from ...engine.message import read
from ...engine.verdict import SPAM_SCORE
from ..terminal import printable
from . import figures
from .figures import ScoredResult
from .tables import Table, all_tables, conclusion, headline, row_name

THRESHOLDS = (-5, 0, 2, 3, 4, 5, 6, 8, 10, 15)
MISTAKES = 10  # of each kind
QUOTED = 160  # characters
MOST_CURVES = 14  # in a figure, and results shown in detail for a protocol


class Picture(Struct, frozen=True):
    title: str
    svg: str  # in base-64


class ResultDetail(Struct, frozen=True):
    name: str
    histogram: Picture
    thresholds: Table
    mistakes: Table


class ProtocolChapter(Struct, frozen=True):
    protocol: str
    pictures: list[Picture]
    details: list[ResultDetail]
    omitted: int


def render(study: Study, scores: list[Scores], quoted: Corpus | None) -> str:
    by_protocol = defaultdict(list)
    for curve in zip(study.results, scores, strict=True):
        by_protocol[curve[0].protocol_label].append(curve)
    page = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return pages.from_string(page).render(
        study=study,
        conclusion=conclusion(study).splitlines(),
        headline=headline(study),
        tables=all_tables(study),
        chapters=[chapter(name, curves, quoted) for name, curves in by_protocol.items()],
        parameters={result.method_label: result.parameters for result in study.results},
        quotes=quoted is not None,
    )


def picture(title: str, draw: Callable[[Axes], None]) -> Picture:
    with figures.drawing(svg := io.StringIO()) as (axes,):
        draw(axes)
    return Picture(title, base64.b64encode(svg.getvalue().encode()).decode())


def chapter(protocol: str, curves: list[ScoredResult], quoted: Corpus | None) -> ProtocolChapter:
    shown = curves[:MOST_CURVES]
    pictures = [picture("ROC curve, logit scale", partial(figures.draw_roc, curves=shown))]
    if curves[0][0].protocol in ONLINE:
        pictures.append(picture("Learning curve", partial(figures.draw_learning, curves=shown)))
    pictures += sweeps(curves)
    details = [
        ResultDetail(
            row_name(result),
            picture("Score histogram", partial(figures.draw_histogram, scored=scored)),
            thresholds(scored),
            mistakes(scored, quoted),
        )
        for result, scored in shown
    ]
    return ProtocolChapter(protocol, pictures, details, len(curves) - len(shown))


def sweeps(curves: list[ScoredResult]) -> Iterator[Picture]:
    results = [result for result, _ in curves]
    kinds = [("false positives", "false negatives"), ("(1-AUC)%",)]
    kinds += [("nodes",)] * any(result.cost.nodes for result in results)
    for name in dict.fromkeys(name for result in results for name in result.sweep):
        for shown in kinds:
            draw = partial(figures.draw_sweep, results=results, name=name, shown=shown)
            yield picture(f"Sweep of {name}: {' and '.join(shown)}", draw)


def thresholds(scored: Scores) -> Table:
    rows: list[tuple[str, ...]] = []
    for threshold in THRESHOLDS:
        flagged = scored.scores >= threshold
        hm, sm = flagged[scored.ready & ~scored.labels], ~flagged[scored.ready & scored.labels]
        name = f"{threshold}{' (in use)' * (threshold == SPAM_SCORE)}"
        cells = ((f"{w.sum():,}", f"{100 * w.sum() / max(len(w), 1):.2f}") for w in (hm, sm))
        rows.append((name, *next(cells), *next(cells)))
    header = "spam from", "ham flagged", "hm%", "spam missed", "sm%"
    return Table("Thresholds, once the filter was trained", header, rows)


def mistakes(scored: Scores, quoted: Corpus | None) -> Table:
    """The wrong verdicts with the most extreme scores. Some will be mislabelled mail."""
    rows = []
    for kind, spam, sign in (("ham flagged", False, -1), ("spam missed", True, 1)):
        wrong = np.flatnonzero(scored.ready & (scored.labels == spam) & (scored.flagged != spam))
        for at in wrong[np.argsort(sign * scored.scores[wrong], kind="stable")[:MISTAKES]]:
            index = int(scored.indices[at])
            about = quote(quoted, index) if quoted else ()
            rows.append((kind, *about, str(index), f"{scored.scores[at]:.1f}"))
    columns = ("source", "from", "subject", "text") if quoted else ()
    return Table("Worst mistakes", ("mistake", *columns, "index", "score"), rows, 1 + len(columns))


def quote(corpus: Corpus, index: int) -> tuple[str, ...]:
    message = read(corpus.raw(index))
    pieces = message.header(b"from"), message.header(b"subject"), message.text
    texts = (" ".join(piece[:4096].decode(errors="replace").split())[:QUOTED] for piece in pieces)
    return tuple(map(printable, (corpus.messages[index].source, *texts)))
