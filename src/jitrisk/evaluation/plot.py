"""Plot the backtest's curves of defects found against review effort."""

from typing import BinaryIO

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from jitrisk.evaluation.backtest_measures import RankerEvaluator, build_rankers
from jitrisk.evaluation.effort_measures import EFFORT_BUDGET

# Each ranker's color and line style. The Okabe-Ito palette is distinguishable with color blindness.
_LINE_STYLES = {
    "jitrisk": ("#0072B2", "-"),
    "path_order": ("#000000", "--"),
    "most_lines": ("#D55E00", "-"),
    "fewest_lines": ("#E69F00", "--"),
    "recent_fixes": ("#009E73", "-"),
    "paper": ("#CC79A7", "-."),
    "qs": ("#56B4E9", "-."),
}


def plot_effort_curves(stream: BinaryIO, image_format: str, table: pd.DataFrame) -> None:
    """Write an image with the effort curve of each ranker in `table` to `stream`."""
    figure = Figure(figsize=(7, 5.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, scores in build_rankers(table).items():
        evaluator = RankerEvaluator(table, scores)
        color, line_style = _LINE_STYLES[name]
        line_width, z_order = (2.6, 3) if name == "jitrisk" else (1.2, 2)
        label = f"{name.replace('_', ' ')}: {evaluator.measure()['recall_20']:.0%}"
        axes.plot(
            *evaluator.compute_curve(), line_style, color=color, lw=line_width, zorder=z_order, label=label
        )
    axes.plot([0, 1], [0, 1], ":", color="grey", lw=1, label=f"chance: {EFFORT_BUDGET:.0%}")
    axes.axvline(EFFORT_BUDGET, color="grey", lw=0.6)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Reading effort spent", ylabel="Defective file changes found")
    axes.set_title(
        f"{table['buggy'].sum():,.0f} defective among {len(table):,} source file changes", loc="left"
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(
        title=f"Found at {EFFORT_BUDGET:.0%} of effort", loc="lower right", frameon=False, alignment="left"
    )
    figure.savefig(stream, format=image_format)
