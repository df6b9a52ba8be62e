"""Draw box plots of a study, like the paper's Figures 1 and 2."""

from typing import BinaryIO

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jitrisk.research.studies.results import ModelResult, Study
from jitrisk.research.studies.statistics import compute_median

_COMPARISON_COLORS = frozendict(better="#0072b2", worse="#d55e00")
_PAPER_COLOR = "#009e73"


def plot_study(stream: BinaryIO, image_format: str, study: Study) -> None:
    """Write an image with one panel per project and plotted measure to `stream`."""
    panels: dict[tuple[str, str], list[ModelResult]] = {}
    for result in study.results:
        if result.measure in study.plotted_measures and not result.variant:
            panels.setdefault((result.project, result.measure), []).append(result)
    column_count = len(study.plotted_measures) if len(study.plotted_measures) > 1 else len(panels)
    row_count = len(panels) // column_count
    figure = Figure(figsize=(max(3.2 * column_count, 9), 2.1 * row_count + 1.2), layout="constrained")
    grid = figure.subplots(row_count, column_count, squeeze=False, sharey=row_count == 1)
    for axes, ((project, measure), results) in zip(grid.flat, panels.items(), strict=True):
        axes.set_title(f"{project}: {measure}", fontsize=10)
        _draw_panel(axes, results)
    legend = [
        *(
            Line2D([], [], color=color, label=f"{comparison} than WQS")
            for comparison, color in _COMPARISON_COLORS.items()
        ),
        Line2D([], [], color="grey", linestyle="--", label="WQS's median"),
        Line2D(
            [], [], color=_PAPER_COLOR, linestyle="", marker="D", label="the paper's figure, if comparable"
        ),
    ]
    figure.legend(handles=legend, loc="outside lower center", ncols=len(legend), frameon=False)
    with rc_context({"svg.hashsalt": "jitrisk"}):
        figure.savefig(stream, format=image_format, dpi=110)


def _draw_panel(axes: Axes, results: list[ModelResult]) -> None:
    for position, result in enumerate(results):
        line_style = {"color": _COMPARISON_COLORS.get(result.versus_wqs, "black")}
        axes.boxplot(
            result.fold_values[~np.isnan(result.fold_values)],
            positions=[position],
            widths=0.6,
            showfliers=False,
            boxprops=line_style,
            whiskerprops=line_style,
            capprops=line_style,
            medianprops={**line_style, "linewidth": 2},
        )
        if result.comparable:
            axes.plot(position, result.paper_value, "D", color=_PAPER_COLOR, markersize=4, zorder=3)
        if result.model == "WQS":
            axes.axhline(compute_median(result.fold_values), color="grey", linestyle="--", linewidth=0.8)
    axes.set_xticks(range(len(results)), [result.model for result in results])
    axes.tick_params(labelsize=8)
