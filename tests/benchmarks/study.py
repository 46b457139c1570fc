"""Regenerate the tables and figures of docs/study.md, by running the commands that it shows.

    python -m tests.benchmarks.study CORPORA [PART...] [--again METHOD]...

CORPORA is a folder that holds `lingspam` and `trec07p`. Each method's run is kept in build/study,
and is repeated only if `--again` names the method (or `all`).
"""

import io
import re

from spamctl.cli.study import figures
from spamctl.cli.study.tables import area, row_name
from spamctl.engine.evaluation.variants import VARIANTS

from .pages import markdown, regenerate
from .workloads import ROOT

PICTURES = ROOT / "docs/study"

PUBLISHED = ("dmc", "ppm", "bogofilter", "lr", "svm")
TREC = "trec07p --limit 10000"
FEW = "trec07p --limit 1099 --preset paper --protocol kfold"  # the size of PU1
SIZES = {"small": "trec07p --limit 3300", "large": "trec07p --limit 18110"}
HOLDOUT = "--preset paper --protocol holdout"
CHI = "--sweep chi=0,0.5,4,16,64,256,1000,9000"
WRONG = ("errors", "false positives", "false negatives")


def by_protocol(curves):
    return markdown({(row_name(r), r.protocol_label): area(r) for r, _ in curves})


def picture(name, panels):
    """`panels` maps each title to the function that draws it."""
    with figures.drawing(svg := io.StringIO(), len(panels)) as all_axes:
        for axes, (title, draw) in zip(all_axes, panels.items(), strict=True):
            draw(axes)
            axes.set_title(title)
    (PICTURES / f"{name}.svg").write_text(re.sub(r"(\.\d\d)\d+(?=[ ,])", r"\1", svg.getvalue()))
    return f"![{'; '.join(panels)}](study/{name}.svg)"


def roc(curves, protocol="kfold"):
    return lambda axes: figures.draw_roc(axes, [c for c in curves if c[0].protocol == protocol])


def sweep(curves, name, shown):
    return lambda axes: figures.draw_sweep(axes, [result for result, _ in curves], name, shown)


def table2(run):
    columns = {
        "Ling-Spam, as published": run("lingspam --protocol kfold --preset paper", *PUBLISHED),
        "Ling-Spam, defaults": run(
            "lingspam --protocol kfold", "dmc", "ppm", "lr", "svm", "fusion"
        ),
        "In place of PU1": run(f"{FEW} --variant obfuscated", *PUBLISHED),
    }
    yield markdown({(r.method, name): area(r) for name, cs in columns.items() for r, _ in cs})
    del columns["Ling-Spam, defaults"]
    yield picture("roc-folds", {name: roc(curves) for name, curves in columns.items()})


def table3(run):
    curves = run(f"{TREC} --preset paper", *PUBLISHED)
    yield by_protocol(curves)
    protocols = "online", "kfold", "split-online", "split-batch"
    yield picture("roc-trec", {name: roc(curves, name) for name in protocols})


def table4(run):
    cells = {}
    for result, _ in run("trec07p --limit 5000 --preset paper --protocol grid", "dmc", "ppm"):
        training, testing = result.cell.split("/")
        cells[f"{result.method}, {training} order", testing] = area(result)
    yield markdown(cells, "training")


def table5(run):
    methods, variants = PUBLISHED[:3], "--variant tokenized --variant obfuscated"
    curves = [c for c in run(f"{TREC} --preset paper", *methods) if c[0].protocol != "kfold"]
    for protocols in ("online --protocol split-online", "split-batch"):
        curves += run(f"{TREC} --preset paper --protocol {protocols} {variants}", *methods)
    for name in VARIANTS:
        curves += run(f"{FEW} --variant {name}", *methods)
    yield by_protocol(sorted(curves, key=lambda curve: methods.index(curve[0].method)))


def table6(run):
    options = f"{TREC} --protocol online --protocol split-online"
    yield by_protocol(run(options, "lr", "svm", "fusion"))


def wrong(result):
    return f"{result.measures.false_positives} + {result.measures.false_negatives}"


def bayes(run):
    options = f"{HOLDOUT} --sweep lambda=1,9,99,999,1e5,1e7,1e9,1e12"
    runs = {size: run(f"{corpus} {options}", "nb") for size, corpus in SIZES.items()}
    panels = {f"Figure 1, {size}": sweep(cs, "cost_ratio", WRONG) for size, cs in runs.items()}
    yield picture("bayes", panels)


def trees(run):
    options = f"{SIZES['small']} {HOLDOUT}"
    by_chi = run(f"{options} {CHI}", "tree")
    boosted, pruned = (
        run(f"{options} --set chi={chi} --sweep ensemble=1,2,4,6,8,12,16", "tree")
        for chi in (0.5, 64)
    )
    chosen = run(f"{options} --set chi=0.5 --sweep best_of=1,2,4,6,8,10,12,16", "tree")
    panels = {
        "Figure 2": sweep(by_chi, "chi", WRONG),
        "Figure 4": sweep(chosen, "best_of", WRONG),
        "Figure 3, χ = 0.5": sweep(boosted, "ensemble", WRONG),
        "Figure 3, χ = 64": sweep(pruned, "ensemble", WRONG),
    }
    yield picture("trees", panels)


def hybrid(run):
    runs = {
        size: run(f"{corpus} {HOLDOUT} {CHI}", "tree", "hybrid") + run(f"{corpus} {HOLDOUT}", "nb")
        for size, corpus in SIZES.items()
    }
    yield markdown(
        {
            (f"{result.method}, {size}", chi): wrong(result)
            for size, curves in runs.items()
            for result, _ in curves
            for chi in ([result.sweep["chi"]] if result.sweep else CHI.split("=")[1].split(","))
        },
        "χ",
    )
    panels = {
        f"Figure {number}, {size}": sweep(curves, "chi", (quantity,))
        for number, quantity in ((5, "errors"), (6, "nodes"))
        for size, curves in runs.items()
    }
    yield picture("hybrid", panels)


if __name__ == "__main__":
    parts = table2, table3, table4, table5, table6, bayes, trees, hybrid
    regenerate(ROOT / "docs/study.md", parts, __doc__)
