"""SZZ labelling: find the defect-inducing changes of a repository from its git history alone."""

from jitrisk.history.szz.fixes import GAP_DAYS, IDS, KEYWORDS, TRAILERS, FixRules
from jitrisk.history.szz.labeller import Blame, Defect, SzzLabels, label_commits, list_commits

__all__ = [
    "GAP_DAYS",
    "IDS",
    "KEYWORDS",
    "TRAILERS",
    "Blame",
    "Defect",
    "FixRules",
    "SzzLabels",
    "label_commits",
    "list_commits",
]
