"""Group the columns of a table into the paper's metric sets, by column name."""

from collections.abc import Iterable

from jitrisk.research.dataset.layout import JIT_METRICS, VERSION_PREFIXES


def select_metric_sets(columns: Iterable[str]) -> dict[str, list[str]]:
    """Return the columns of each non-empty metric set.

    If there are several sets, their union is added under their joined names, such as `jit_static_pmd`.
    """
    metric_sets: dict[str, list[str]] = {"jit": [], "static": [], "pmd": []}
    for column in columns:
        if column in JIT_METRICS or column.startswith("kamei_"):
            metric_sets["jit"].append(column)
        elif column.startswith(VERSION_PREFIXES):
            metric_sets["pmd" if "_PMD_" in column.upper() else "static"].append(column)
        elif column.upper().endswith("_WD"):  # WD is the density of PMD warnings.
            metric_sets["pmd"].append(column)
    metric_sets = {name: members for name, members in metric_sets.items() if members}
    if len(metric_sets) > 1:
        metric_sets["_".join(metric_sets)] = [*members for members in metric_sets.values()]
    return metric_sets
