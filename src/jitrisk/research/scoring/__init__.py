"""Applies Weighted Quality Scoring (WQS) to any table of metrics."""

from jitrisk.research.scoring.scores import MetricSummary, Scores, score

__all__ = ["MetricSummary", "Scores", "score"]
