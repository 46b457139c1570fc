"""The results as tables, the same for the terminal and for the report."""

import math
import textwrap

from msgspec import Struct

from ...engine.evaluation.methods import BOGOFILTER
from ...engine.evaluation.protocols import ONLINE
from ...engine.evaluation.results import Result, Study

SIDE_BY_SIDE = 4  # protocols; more than that are listed one under another
HOW_TAUGHT = {
    "full": "taught every message; --feedback people shows it as people really teach",
    "people": "with users who now and then move a mistake, or answer their mail",
    "nobody": "with users who never teach it, and only answer their mail",
}


class Table(Struct, frozen=True):
    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    names: int = 1  # leading columns that hold names, not numbers


def figure(value: float, digits: int = 3) -> str:
    """Write a number to so many significant digits, without an exponent."""
    places = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:.{min(max(places, 0), 6)}f}"


def with_limits(value: float, limits: tuple[float, float], joint: str = "-") -> str:
    return f"{figure(value)} ({figure(limits[0], 2)}{joint}{figure(limits[1], 2)})"


def area(result: Result) -> str:
    return with_limits(result.measures.one_minus_auc_percent, result.measures.one_minus_auc_limits)


def row_name(result: Result) -> str:
    return result.method_label + ("" if result.variant == "raw" else f" {result.variant}")


def conclusion(study: Study) -> str:
    """The first result in words. Mail that came before it could flag anything is left out."""
    result = next((one for one in study.results if one.method != BOGOFILTER), study.results[0])
    found = result.measures
    spam, ham = (
        found.spam - found.untrained_spam,
        found.ham - found.untrained + found.untrained_spam,
    )
    if not (spam and ham):
        return "There is too little mail to say how it would do once trained."
    caught = math.floor(1000 * (found.spam - found.false_negatives) / spam) / 10
    taught = HOW_TAUGHT.get(result.feedback, f"under --feedback {result.feedback}")
    if result.protocol not in ONLINE:
        taught = f"under --protocol {result.protocol}"
    return (
        f"Once trained, it would catch {caught:g}% of this spam and junk {found.false_positives:,}"
        f" of {ham:,} good messages.\nThat is {row_name(result)}, {taught}."
    )


def headline(study: Study) -> str:
    ham, spam = study.corpus.ham, study.corpus.spam
    preset = ", as published" if study.preset else ""
    return (
        f"{ham + spam:,} messages ({ham:,} ham, {spam:,} spam), digest {study.corpus.digest[:12]}; "
        f"spamctl {study.version}, seed {study.seed}{preset}"
    )


def overview(study: Study) -> Table:
    """Each method against each protocol, as in table 3 of the paper."""
    cells = {(row_name(result), result.protocol_label): area(result) for result in study.results}
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    corner = "method"
    if len(columns) > max(SIDE_BY_SIDE, len(rows)):
        cells = {(column, row): cell for (row, column), cell in cells.items()}
        rows, columns, corner = columns, rows, "protocol"
    return Table(
        "(1-AUC)% with 95% limits; lower is better",
        (corner, *columns),
        [(row, *(cells[row, column] for column in columns)) for row in rows],
    )


def errors(study: Study) -> Table:
    header = ("method", "protocol", "ham flagged", "hm%", "spam missed", "sm%", "lam%")
    rows: list[tuple[str, ...]] = [
        (
            row_name(result),
            result.protocol_label,
            f"{result.measures.false_positives:,}/{result.measures.ham:,}",
            f"{result.measures.hm_percent:.2f}",
            f"{result.measures.false_negatives:,}/{result.measures.spam:,}",
            f"{result.measures.sm_percent:.2f}",
            f"{result.measures.lam_percent:.2f}",
            f"{result.measures.sm_percent_at_hm_0_1:.2f}",
        )
        for result in study.results
    ]
    return Table("Errors by the verdict", (*header, "sm% at hm 0.1%"), rows, 2)


def costs(study: Study) -> Table:
    header = ("method", "protocol", "lessons", "messages/s", "model MB", "nodes")
    width = len(header) - all(result.cost.nodes is None for result in study.results)
    rows = [
        (
            row_name(result),
            result.protocol_label,
            f"{result.cost.lessons:,}",
            f"{result.cost.messages_per_second:,.0f}",
            figure(result.cost.model_bytes / 2**20),
            "" if result.cost.nodes is None else f"{result.cost.nodes:,.0f}",
        )[:width]
        for result in study.results
    ]
    return Table("Cost, on one core", header[:width], rows, 2)


def differences(study: Study) -> Table:
    rows: list[tuple[str, ...]] = [
        (
            f"{gap.first} - {gap.second}" + ("" if gap.variant == "raw" else f" {gap.variant}"),
            gap.protocol,
            with_limits(gap.percent, gap.limits, " to "),
            f"{gap.p_value:.3f}",
        )
        for gap in study.differences
    ]
    title = "Paired differences in (1-AUC)%; below zero the first is better"
    return Table(title, ("methods", "protocol", "difference", "p"), rows, 2)


def all_tables(study: Study) -> list[Table]:
    tables = overview(study), errors(study), differences(study), costs(study)
    return [table for table in tables if table.rows]


def as_text(study: Study) -> str:
    opening = [headline(study), *(textwrap.fill(note, 100) for note in study.notes)]
    return "\n\n".join([conclusion(study), "\n".join(opening), *map(aligned, all_tables(study))])


def aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    lines = (
        "  ".join(
            cell.ljust(width) if at < table.names else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in (table.header, *table.rows)
    )
    return "\n".join((table.title, *lines))
