"""Explains one changed file's rank, as terminal text, Markdown or JSON."""

from collections.abc import Mapping, Sequence
lazy from difflib import get_close_matches

from jitrisk.diff.chunks import OPERATION_WEIGHT
from jitrisk.errors import JitriskError
from jitrisk.features.metrics import METRICS
from jitrisk.models.chunk_scorer import EXPOSURE_POWER, SUM_POWER
from jitrisk.models.scorer import ModelSummary
from jitrisk.named_tuple import NamedTuple
from jitrisk.ranking.commit_details import FixDetail
from jitrisk.ranking.evidence.records import CoChange, EarlierFix
from jitrisk.ranking.messages import format_reason, limit_subject
from jitrisk.ranking.results import ExcludedFile, RankedFile, Ranking
from jitrisk.reporters import messages
from jitrisk.reporters.console import Console
from jitrisk.reporters.json import format_document, serialize_chunk, serialize_file, serialize_ranking
from jitrisk.reporters.markdown_escaping import escape_prose, format_code_span
from jitrisk.text import escape_invalid_bytes, format_count, sanitize_line

_COLUMN_TITLES = ("Metric", "Value", "Percentile", "Weight", "Share")
_SCORE_TITLE = "Score"
_MAX_BAR_COLUMNS = 20
_RESERVED_BAR_COLUMNS = 6
_MIN_METRIC_NAME_COLUMNS = 10
_WHOLE_CHANGE_KEYS = ("files", "plan", "start", "commits", "set_aside")
"""The keys of a ranking's JSON that the explanation of one file omits."""


type FixDetails = Mapping[str, FixDetail]


class _EvidenceItem(NamedTuple):
    text: str
    details: Sequence[str] = ()
    """Untrusted text, shown beneath `text`."""
    line: int | None = None
    """The line of the file that the terminal links to."""


class ScoreFactor(NamedTuple):
    """One metric's contribution to a file's score."""

    metric: str
    value: float
    percentile: float
    """The percentile of `value` in the window, oriented so that higher is riskier."""
    weight: float
    """The metric's weight, normalized over the metrics that the file has."""
    share: float
    """`weight * percentile`, as a fraction of its sum over all factors."""


def index_files_by_path(ranking: Ranking) -> dict[str, RankedFile | ExcludedFile]:
    """Return the changed files by new path and by old path. A new path takes precedence."""
    files: list[RankedFile | ExcludedFile] = [*ranking.files, *ranking.excluded_files]
    return {file.old_path: file for file in files if file.old_path} | {file.path: file for file in files}


def find_changed_file(ranking: Ranking, candidate_paths: Sequence[str]) -> RankedFile | ExcludedFile:
    """Return the changed file for the first of `candidate_paths` that is a file's new or old path.

    Raise JitriskError, with a suggestion if there is a similar path, if none matches.
    """
    files_by_path = index_files_by_path(ranking)
    for path in candidate_paths:
        if path in files_by_path:
            return files_by_path[path]

    requested_path = candidate_paths[0]
    suggestions = [
        path
        for path in files_by_path
        if path.endswith("/" + candidate_paths[-1]) or path.startswith(requested_path + "/")
    ]
    suggestions = suggestions or get_close_matches(requested_path, files_by_path, n=1, cutoff=0.85)
    hint = (
        f"Did you mean '{suggestions[0]}'?" if suggestions else "Name a RANGE that changes it, or --worktree."
    )
    comparison = messages.format_comparison(ranking)
    raise JitriskError(f"'{requested_path}' is not among the changed files ({comparison}). {hint}")


def compute_score_factors(model: ModelSummary, file: RankedFile) -> list[ScoreFactor]:
    """Return the factors of `file` in descending order of share. A critical file without chunks has none."""
    # The paper's models score quality, which is the complement of risk.
    percentiles = {
        metric: score if model.scores_chunks else 1 - score
        for metric, score in file.assessment.score.metric_scores.items()
    }
    total_weight = sum(model.weights[metric] for metric in percentiles) or 1
    contributions = {metric: model.weights[metric] * percentile for metric, percentile in percentiles.items()}
    total_contribution = sum(contributions.values()) or 1
    factors = [
        ScoreFactor(
            metric=metric,
            value=file.assessment.score.metric_values[metric],
            percentile=percentile,
            weight=model.weights[metric] / total_weight,
            share=contributions[metric] / total_contribution,
        )
        for metric, percentile in percentiles.items()
    ]
    return sorted(factors, key=lambda factor: -factor.share)


def render_json(ranking: Ranking, file: RankedFile | ExcludedFile) -> str:
    document = serialize_ranking(ranking._replace(files=(), plan=(), excluded_files=()))
    for key in _WHOLE_CHANGE_KEYS:
        del document[key]
    if isinstance(file, ExcludedFile):
        document |= {"path": escape_invalid_bytes(file.path), "set_aside": file.reason}
    else:
        document |= serialize_file(file) | {
            "set_aside": None,
            "score": file.assessment.score.aggregate,
            "factors": [_serialize_factor(factor) for factor in compute_score_factors(ranking.model, file)],
            "plan": [serialize_chunk(chunk) for chunk in ranking.plan if chunk.path == file.path],
        }
    return format_document(document)


def _serialize_factor(factor: ScoreFactor) -> dict[str, object]:
    return {
        "metric": factor.metric,
        "value": factor.value,
        "percentile": factor.percentile,
        "weight": factor.weight,
        "share": factor.share,
    }


def render_markdown(ranking: Ranking, file: RankedFile | ExcludedFile, fix_details: FixDetails) -> str:
    summary = "<br>".join(map(escape_prose, _format_summary(ranking, file)))
    blocks = [f"### {format_code_span(file.path)}", summary]
    if isinstance(file, RankedFile):
        for title, items in _list_evidence(ranking, file, fix_details).items():
            blocks += [f"**{title}**", "\n".join(map(_render_markdown_item, items))]
        if factors := compute_score_factors(ranking.model, file):
            formula = escape_prose(_format_formula(ranking.model, file))
            blocks += [f"**{_SCORE_TITLE}**", _render_markdown_table(factors), formula]
    return "\n\n".join(blocks) + "\n"


def _render_markdown_item(item: _EvidenceItem) -> str:
    return "\n".join(
        [f"- {escape_prose(item.text)}", *(f"  - {format_code_span(line)}" for line in item.details)]
    )


def render_terminal(
    ranking: Ranking, file: RankedFile | ExcludedFile, fix_details: FixDetails, console: Console
) -> str:
    lines = [console.apply_style(sanitize_line(file.path), "bold")]
    for sentence in _format_summary(ranking, file):
        lines += console.wrap_text(sanitize_line(sentence))
    if isinstance(file, ExcludedFile):
        return "\n".join(lines) + "\n"

    for title, items in _list_evidence(ranking, file, fix_details).items():
        lines += ["", console.apply_style(title, "bold")]
        for item in items:
            if item.line:
                link = console.format_link(
                    sanitize_line(f"{file.path}:{item.line}"), ranking.root, file.path, item.line
                )
                lines.append(f"  {link}  {sanitize_line(item.text)}")
            else:
                # Hanging indent: two columns on the first line, and four on the others.
                first_line, *other_lines = console.wrap_text(sanitize_line(item.text), 4)
                lines += [first_line[2:], *other_lines]
            for detail in item.details:
                lines += console.wrap_text(sanitize_line(detail), 4, "dim")
    if factors := compute_score_factors(ranking.model, file):
        lines += ["", console.apply_style(_SCORE_TITLE, "bold"), *_render_terminal_table(factors, console)]
        lines += ["", *console.wrap_text(_format_formula(ranking.model, file))]
    return "\n".join(lines) + "\n"


def _format_summary(ranking: Ranking, file: RankedFile | ExcludedFile) -> list[str]:
    scope = f"Ranked: {messages.format_comparison(ranking)}."
    if file.old_path:
        scope += f" Renamed from `{file.old_path}`."
    if isinstance(file, ExcludedFile):
        return [f"Excluded, so it has no rank: {file.reason}.", scope]
    level = "too little history for a risk level"
    if file.percentile is not None:
        window = format_count(ranking.model.window_size, "file change")
        level = f"{file.level} risk, riskier than {int(100 * file.percentile)}% of the last {window}"
    if file.critical:
        level = f"a critical path; {level}"
    rank = f"File {file.rank:,} of {len(ranking.files):,} to read: {level}."
    # Earlier fixes and missing files have sections of their own.
    reasons = [
        format_reason(reason)
        for reason in file.reason_records
        if not isinstance(reason, EarlierFix | CoChange)
    ]
    return [rank, f"Why: {'; '.join(reasons)}.", scope] if reasons else [rank, scope]


def _format_factor_cells(factor: ScoreFactor) -> list[str]:
    value = f"{factor.value:,.2f}".rstrip("0").rstrip(".")
    percentages = [f"{fraction:.0%}" for fraction in (factor.percentile, factor.weight, factor.share)]
    return [METRICS[factor.metric].description, value, *percentages]


def _render_bars(factors: list[ScoreFactor], character: str, max_length: int) -> list[str]:
    """Return a bar for each factor's share, scaled so that the first factor's has `max_length` characters."""
    largest_share = factors[0].share or 1
    return [character * round(max_length * factor.share / largest_share) for factor in factors]


def _render_markdown_table(factors: list[ScoreFactor]) -> str:
    bars = _render_bars(factors, "█", _MAX_BAR_COLUMNS)
    rows = [[*_COLUMN_TITLES, ""], [":--", *["--:"] * 4, ":--"]]
    rows += [[*_format_factor_cells(factor), bar] for factor, bar in zip(factors, bars, strict=True)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _render_terminal_table(factors: list[ScoreFactor], console: Console) -> list[str]:
    """Return the factors as a table with bars. On a narrow console, the bars shrink and then the names."""
    rows = [list(_COLUMN_TITLES), *map(_format_factor_cells, factors)]
    name_width, *number_widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    # Two spaces follow each column. The metric name and the bar share the remaining width.
    flexible_width = console.width - sum(number_widths) - 2 * len(_COLUMN_TITLES)
    name_width = max(_MIN_METRIC_NAME_COLUMNS, min(name_width, flexible_width - _RESERVED_BAR_COLUMNS))
    bar_width = max(1, min(_MAX_BAR_COLUMNS, flexible_width - name_width))

    header, *factor_lines = (
        "  ".join([name[:name_width].ljust(name_width), *map(str.rjust, numbers, number_widths, strict=True)])
        for name, *numbers in rows
    )
    bars = _render_bars(factors, console.bar_character, bar_width)
    lines = [f"{line}  {bar}".rstrip() for line, bar in zip(factor_lines, bars, strict=True)]
    return [console.apply_style(header, "dim"), *lines]


def _format_formula(model: ModelSummary, file: RankedFile) -> str:
    score = file.assessment.score
    if not model.scores_chunks:
        return f"Risk {file.risk:.3g} = 1 - quality score {score.aggregate:.3g}."
    max_risk = max(score.unit_risks, default=0)
    exposure = (max_risk / score.aggregate) ** (1 / EXPOSURE_POWER)
    units = format_count(len(score.unit_risks), "part")
    return (
        f"Risk {file.risk:.2f} = ({sum(score.unit_risks):.2f} in {units}) ^ {SUM_POWER}. "
        f"The riskiest has {max_risk:.2f} = exposure {exposure:.1f} ^ {EXPOSURE_POWER} "
        f"x context {score.aggregate:.3f}. "
        f"Exposure counts the distinct identifiers in the new code, {OPERATION_WEIGHT} for each call, "
        "assignment, comparison, return or branch, and a little for what is deleted. "
        "Context is the weighted product of that part's percentiles, above."
    )


def format_earlier_fix(fix: EarlierFix) -> str:
    relation = "undone by this change" if fix.undone else f"to {messages.format_fix_scope(fix)}"
    return f'{fix.date} {fix.id[:10]} {relation}: "{limit_subject(fix.subject)}"'


def _list_evidence(
    ranking: Ranking, file: RankedFile, fix_details: FixDetails
) -> dict[str, list[_EvidenceItem]]:
    """Return the items of each nonempty evidence section, by section title."""
    evidence = file.evidence
    fix_items = []
    for fix in evidence.fixes:
        details = messages.format_fix_detail(fix_details[fix.id]) if fix.id in fix_details else []
        fix_items.append(_EvidenceItem(format_earlier_fix(fix), details))
    reasons_by_location = {
        chunk.location: chunk.reason_records for chunk in ranking.plan if chunk.path == file.path
    }
    location_items = []
    for location in evidence.locations:
        reasons = [reason for reason in reasons_by_location[location] if not isinstance(reason, EarlierFix)]
        text = "; ".join([messages.format_chunk_location(location), *map(format_reason, reasons)])
        location_items.append(_EvidenceItem(text, line=location.start))
    sections = {
        "Earlier fixes": fix_items,
        "Riskiest chunks": location_items,
        "Did not change": [
            _EvidenceItem(format_reason(co_change)) for co_change in evidence.missing_co_changes
        ],
        "Who knows it": [
            _EvidenceItem(f"{author.name} ({format_count(author.commit_count, 'commit')})")
            for author in evidence.authors
        ],
    }
    return {title: items for title, items in sections.items() if items}
