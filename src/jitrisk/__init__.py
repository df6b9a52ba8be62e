"""Tells you which parts of a change to read first, and why."""

# These load on first use, so that the hook never imports pandas, and `--version` never imports numpy.
lazy import jitrisk.wqs as wqs
lazy from jitrisk.api import rank
lazy from jitrisk.errors import JitriskError
lazy from jitrisk.ranking.results import Ranking
lazy from jitrisk.research.scoring import score

__version__ = "0.2.0"
__all__ = ["JitriskError", "Ranking", "__version__", "rank", "score", "wqs"]
