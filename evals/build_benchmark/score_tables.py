"""The report's tables across prompts: groups, pairs, repeats, signals, and the best and worst."""

from collections.abc import Iterable, Iterator
from math import sqrt
from statistics import fmean, stdev

from blueprint.common.text import plural, shorten
from evals.build_benchmark import pools as measures
from evals.build_benchmark.pools import Measure, Pool, by_prompt, prompt_means
from evals.build_benchmark.prompts import GROUPS
from evals.build_benchmark.records import Behaviour, Blank, Quality, QualitySignals, Sample, Share
from evals.build_benchmark.tables import Cell, ReportRow, ReportTable, blank, count, rate

_MEASURES: dict[str, tuple[Measure, str]] = {
    "valid": (measures.valid, "first_call"),
    "working": (measures.working, "behaviour"),
    "quality": (measures.quality, "quality"),
}
"""With the rung that says why each is blank."""
_EXTREMES = 3


def arms_table(pools: list[Pool]) -> ReportTable:
    first = pools[0]
    rows = []
    for pool in pools[1:]:
        cells = []
        for measure, rung in _MEASURES.values():
            ours, theirs = prompt_means(pool.samples, measure), prompt_means(first.samples, measure)
            gaps = [ours[prompt] - theirs[prompt] for prompt in ours if prompt in theirs]
            cells.append(_mean_gap(gaps, rung, [*pool.samples, *first.samples]))
        rows.append(ReportRow(label=f"{pool.label} − {first.label}", cells=cells))
    alone = [
        ReportRow(label=first.label, cells=[Cell(blank="There is no other arm to compare it with.")] * len(_MEASURES))
    ]
    return ReportTable(
        title="5. Arms",
        about="The mean difference over the prompts that both have, with its standard error.",
        cannot_see="why they differ: the arms without the catalog also get one call, and write whole files.",
        columns=list(_MEASURES),
        rows=rows or alone,
    )


def pool_tables(pool: Pool) -> Iterator[ReportTable]:
    groups = {group: [each for each in pool.samples if each.group == group] for group in GROUPS}
    groups_and_all = {name: samples for name, samples in groups.items() if samples} | {"all": pool.samples}
    yield ReportTable(
        title=f"Groups: {pool.label}",
        about="Means are over prompts, so one that repeats counts once. The columns 1 to 5 count samples by quality.",
        cannot_see="the quality of an answer that built no app, or of one at work: the judge only reads.",
        columns=["samples", *_MEASURES, *"12345", "unscored"],
        rows=[_group_row(name, samples) for name, samples in groups_and_all.items()],
    )
    yield ReportTable(
        title=f"Signals: {pool.label}",
        about="Seen in the built apps. They never enter the quality score.",
        columns=[name.replace("_", " ") for name in QualitySignals.model_fields],
        rows=[_signals_row(name, samples) for name, samples in groups_and_all.items()],
    )
    yield from (table for table in (_pairs(pool), _repeats(pool), _extremes(pool)) if table.rows)


def _group_row(name: str, samples: list[Sample]) -> ReportRow:
    means = []
    for measure, rung in _MEASURES.values():
        values = list(prompt_means(samples, measure).values())
        means.append(_figure(fmean(values), rung) if values else _why_blank(samples, rung))
    scores = [measures.quality(sample) for sample in samples]
    return ReportRow(
        label=name, cells=[count(len(samples)), *means, *(count(scores.count(n)) for n in (1, 2, 3, 4, 5, None))]
    )


def _signals_row(name: str, samples: list[Sample]) -> ReportRow:
    seen = [each.scores.signals for each in samples if isinstance(each.scores.signals, QualitySignals)]
    reasons = list(_reasons(samples, "signals"))
    cells = [rate(sum(getattr(each, key) for each in seen), len(seen), reasons) for key in QualitySignals.model_fields]
    return ReportRow(label=name, cells=cells)


def _pairs(pool: Pool) -> ReportTable:
    present = {sample.prompt for sample in pool.samples}
    pairs = {sample.prompt: sample.pair for sample in pool.samples if sample.pair and sample.pair in present}
    rows = {label: ReportRow(label=label, cells=[]) for label in [*pairs, "mean"] if pairs}
    for measure, rung in _MEASURES.values() if pairs else ():
        means = prompt_means(pool.samples, measure)
        gaps = {own: means[own] - means[plain] for own, plain in pairs.items() if own in means and plain in means}
        for own, plain in pairs.items():
            both = [sample for sample in pool.samples if sample.prompt in (own, plain)]
            rows[own].cells.append(_figure(gaps[own], rung, "+") if own in gaps else _why_blank(both, rung))
        rows["mean"].cells.append(_mean_gap(list(gaps.values()), rung, pool.samples))
    about = "Each sharing prompt less its plain pair."
    return ReportTable(title=f"Pairs: {pool.label}", about=about, columns=list(_MEASURES), rows=list(rows.values()))


def _repeats(pool: Pool) -> ReportTable:
    rows = []
    for prompt, ones in by_prompt(pool.samples, lambda _: 1).items():
        samples = [sample for sample in pool.samples if sample.prompt == prompt]
        if len(ones) > 1:
            spreads = [_spread(samples, measure, rung) for measure, rung in _MEASURES.values()]
            rows.append(ReportRow(label=prompt, cells=[count(len(samples)), *spreads]))
    about = "A difference that is smaller than this spread is noise."
    return ReportTable(title=f"Repeats: {pool.label}", about=about, columns=["samples", *_MEASURES], rows=rows)


def _spread(samples: list[Sample], measure: Measure, rung: str) -> Cell:
    values = [value for sample in samples if (value := measure(sample)) is not None]
    if len(values) < 2:
        return _why_blank(samples, rung)
    words = f"{min(values):.0f} to {max(values):.0f}" if rung == "quality" else f"{sum(values):.0f} of {len(values)}"
    return Cell(text=f"{words}, sd {stdev(values):.2f}", value=stdev(values))


def _extremes(pool: Pool) -> ReportTable:
    decided = [pair for pair in zip(pool.samples, pool.runs, strict=True) if measures.working(pair[0]) is not None]
    ranked = sorted(decided, key=lambda pair: _standing(pair[0]), reverse=True)
    half = min(_EXTREMES, len(ranked) // 2)
    rows = []
    for label, chosen in (("best", ranked[:half]), ("worst", ranked[::-1][:half])):
        for sample, run in chosen:
            name = Cell(text=f"{sample.prompt} {sample.number}", run=run.name, sample=sample.key)
            rows.append(
                ReportRow(label=label, cells=[name, Cell(text=outcome_in_words(sample)), Cell(text=_telling(sample))])
            )
    about = "Of the samples with a verdict: by behaviour, then quality, validity and the share of needed actions."
    return ReportTable(
        title=f"Best and worst: {pool.label}", about=about, columns=["sample", "outcome", "why"], rows=rows
    )


def _standing(sample: Sample) -> tuple[float, ...]:
    conduct, chosen = sample.scores.behaviour, sample.scores.chosen
    rank = ("broke", "disagreed", "working").index(conduct.status) if isinstance(conduct, Behaviour) else 0
    share = chosen.held / chosen.of if isinstance(chosen, Share) else 0
    return rank, measures.quality(sample) or 0, measures.valid(sample) or 0, share


def outcome_in_words(sample: Sample) -> str:
    scores, score = sample.scores, measures.quality(sample)
    words = [scores.first_call.status + (f" ({scores.first_call.reason})" if scores.first_call.reason else "")]
    words += [scores.behaviour.status] if isinstance(scores.behaviour, Behaviour) else []
    return ", ".join([*words, *([f"quality {score}"] if score else [])])


def _telling(sample: Sample) -> str:
    scores = sample.scores
    causes = [scores.quality.reason if isinstance(scores.quality, Quality) else "", scores.first_call.detail]
    causes += scores.behaviour.wrong if isinstance(scores.behaviour, Behaviour) else [scores.behaviour.blank]
    return shorten(next(filter(None, causes), ""), 160)


def _mean_gap(gaps: list[float], rung: str, samples: list[Sample]) -> Cell:
    if not gaps:
        return _why_blank(samples, rung)
    cell = _figure(fmean(gaps), rung, "+")
    error = f" ± {_figure(stdev(gaps) / sqrt(len(gaps)), rung).text}" if len(gaps) > 1 else ""
    return Cell(text=f"{cell.text}{error} over {plural(len(gaps), 'pair')}", value=cell.value)


def _figure(value: float, rung: str, sign: str = "") -> Cell:
    return Cell(text=format(value, f"{sign}.2f" if rung == "quality" else f"{sign}.0%"), value=value)


def _why_blank(samples: list[Sample], rung: str) -> Cell:
    return blank(list(_reasons(samples, rung)) or ["Too few samples have a score."])


def _reasons(samples: Iterable[Sample], rung: str) -> Iterator[str]:
    return (score.blank for sample in samples if isinstance(score := getattr(sample.scores, rung), Blank))
