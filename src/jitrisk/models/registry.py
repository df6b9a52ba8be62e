"""Maps the name of a model to its `Scorer`."""

from collections.abc import Callable, Iterable

from jitrisk.features.metrics import RequiredMetrics
from jitrisk.models.chunk_scorer import ChunkScorer
from jitrisk.models.scorer import Scorer
from jitrisk.settings import Settings
from jitrisk.storage.cache import Cache
lazy from jitrisk.models.paper_scorer import PaperScorer

_SCORER_FACTORIES: dict[str, Callable[[Settings, Cache | None], Scorer]] = {
    "wqs": lambda settings, cache: ChunkScorer(settings.model, settings.metrics, cache),
    "paper": lambda settings, _: PaperScorer(settings.model, is_weighted=True),
    "qs": lambda settings, _: PaperScorer(settings.model, is_weighted=False),
}


def create_scorer(settings: Settings, cache: Cache | None = None) -> Scorer:
    """Return the scorer that `settings.model` names. It may store fitted models in `cache`."""
    return _SCORER_FACTORIES[settings.model](settings, cache)


def merge_required_metrics(scorers: Iterable[Scorer]) -> RequiredMetrics:
    """Return the metrics that one window must hold to serve all of `scorers`."""
    chunk_metrics: list[str] = []
    file_metrics: list[str] = []
    for scorer in scorers:
        chunk_metrics += scorer.required_metrics.chunk_metrics
        file_metrics += scorer.required_metrics.file_metrics
    return RequiredMetrics(tuple(dict.fromkeys(chunk_metrics)), tuple(dict.fromkeys(file_metrics)))
