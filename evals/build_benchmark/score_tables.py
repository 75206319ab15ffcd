"""The report's tables across prompts: groups, pairs, repeats, signals, and the best and worst."""

from collections.abc import Iterator
from math import sqrt
from statistics import fmean, stdev

from blueprint.common.text import plural, shorten
from evals.build_benchmark.pools import QUALITY, VALID, WORKING, Measure, Pool, samples_by_prompt
from evals.build_benchmark.prompts import GROUPS
from evals.build_benchmark.records import Behaviour, Blank, Quality, QualitySignals, Sample, Share
from evals.build_benchmark.tables import Cell, ReportRow, ReportTable, blank, count, rate_of

_MEASURES = (VALID, WORKING, QUALITY)
_COLUMNS = [measure.name for measure in _MEASURES]
_EXTREMES = 3


def arms_table(pools: list[Pool]) -> ReportTable:
    first = pools[0]
    rows = [
        ReportRow(label=f"{pool.label} − {first.label}", cells=[_gap(pool, first, measure) for measure in _MEASURES])
        for pool in pools[1:]
    ]
    alone = Cell(blank="There is no other arm to compare it with.")
    return ReportTable(
        title="5. Arms",
        about="The mean difference over the prompts that both have, with its standard error.",
        cannot_see="why they differ: the arms without the catalog also get one call, and write whole files.",
        columns=_COLUMNS,
        rows=rows or [ReportRow(label=first.label, cells=[alone] * len(_MEASURES))],
    )


def pool_tables(pool: Pool) -> Iterator[ReportTable]:
    groups = {group: [each for each in pool.samples if each.group == group] for group in GROUPS}
    groups_and_all = {name: samples for name, samples in groups.items() if samples} | {"all": pool.samples}
    yield ReportTable(
        title=f"Groups: {pool.label}",
        about="Means are over prompts, so one that repeats counts once. The columns 1 to 5 count samples by quality.",
        cannot_see="the quality of an answer that built no app, or of one at work: the judge only reads.",
        columns=["samples", *_COLUMNS, *"12345", "unscored"],
        rows=[_group_row(name, samples) for name, samples in groups_and_all.items()],
    )
    yield ReportTable(
        title=f"Signals: {pool.label}",
        about="Seen in the built apps. They never enter the quality score.",
        columns=[name.replace("_", " ") for name in QualitySignals.model_fields],
        rows=[
            ReportRow(label=name, cells=[rate_of(samples, "signals", key, True) for key in QualitySignals.model_fields])
            for name, samples in groups_and_all.items()
        ],
    )
    yield from (table for table in (_pairs(pool), _repeats(pool), _extremes(pool)) if table.rows)


def _gap(pool: Pool, other: Pool, measure: Measure) -> Cell:
    ours = measure.by_prompt(pool.samples)
    theirs = measure.by_prompt(other.samples)
    gaps = [ours[prompt] - theirs[prompt] for prompt in ours if prompt in theirs]
    return _mean_gap(gaps, measure, [*pool.samples, *other.samples])


def _group_row(name: str, samples: list[Sample]) -> ReportRow:
    cells = [count(len(samples))]
    for measure in _MEASURES:
        means = measure.by_prompt(samples).values()
        cells.append(_figure(fmean(means), measure) if means else _why_blank(samples, measure))
    scores = [QUALITY.of(sample) for sample in samples]
    return ReportRow(label=name, cells=cells + [count(scores.count(score)) for score in (1, 2, 3, 4, 5, None)])


def _pairs(pool: Pool) -> ReportTable:
    present = {sample.prompt for sample in pool.samples}
    pairs = {sample.prompt: sample.pair for sample in pool.samples if sample.pair and sample.pair in present}
    rows = {label: ReportRow(label=label, cells=[]) for label in [*pairs, "mean"]}
    for measure in _MEASURES:
        means = measure.by_prompt(pool.samples)
        gaps = {own: means[own] - means[plain] for own, plain in pairs.items() if own in means and plain in means}
        for own, plain in pairs.items():
            both = [sample for sample in pool.samples if sample.prompt in (own, plain)]
            rows[own].cells.append(_figure(gaps[own], measure, "+") if own in gaps else _why_blank(both, measure))
        rows["mean"].cells.append(_mean_gap(list(gaps.values()), measure, pool.samples))
    shown = list(rows.values()) if pairs else []
    about = "Each sharing prompt less its plain pair."
    return ReportTable(title=f"Pairs: {pool.label}", about=about, columns=_COLUMNS, rows=shown)


def _repeats(pool: Pool) -> ReportTable:
    rows = [
        ReportRow(label=prompt, cells=[count(len(samples)), *(_spread(samples, measure) for measure in _MEASURES)])
        for prompt, samples in samples_by_prompt(pool.samples).items()
        if len(samples) > 1
    ]
    about = "A difference that is smaller than this spread is noise."
    return ReportTable(title=f"Repeats: {pool.label}", about=about, columns=["samples", *_COLUMNS], rows=rows)


def _spread(samples: list[Sample], measure: Measure) -> Cell:
    values = measure.values(samples)
    if len(values) < 2:
        return _why_blank(samples, measure)
    words = f"{min(values):.0f} to {max(values):.0f}" if measure is QUALITY else f"{sum(values):.0f} of {len(values)}"
    return Cell(text=f"{words}, sd {stdev(values):.2f}", value=stdev(values))


def _extremes(pool: Pool) -> ReportTable:
    decided = [pair for pair in zip(pool.samples, pool.runs, strict=True) if WORKING.of(pair[0]) is not None]
    ranked = sorted(decided, key=lambda pair: _rank(pair[0]), reverse=True)
    half = min(_EXTREMES, len(ranked) // 2)
    rows = []
    for label, chosen in (("best", ranked[:half]), ("worst", ranked[::-1][:half])):
        for sample, run in chosen:
            name = Cell(text=f"{sample.prompt} {sample.number}", run=run.name, sample=sample.key)
            cells = [name, Cell(text=outcome_in_words(sample)), Cell(text=_main_cause(sample))]
            rows.append(ReportRow(label=label, cells=cells))
    about = "Of the samples with a verdict: by behaviour, then quality, validity and the share of needed actions."
    columns = ["sample", "outcome", "why"]
    return ReportTable(title=f"Best and worst: {pool.label}", about=about, columns=columns, rows=rows)


def _rank(sample: Sample) -> tuple[float, ...]:
    behaviour = sample.scores.behaviour
    chosen = sample.scores.chosen
    rank = ("broke", "disagreed", "working").index(behaviour.status) if isinstance(behaviour, Behaviour) else 0
    share = chosen.held / chosen.of if isinstance(chosen, Share) else 0
    return rank, QUALITY.of(sample) or 0, VALID.of(sample) or 0, share


def outcome_in_words(sample: Sample) -> str:
    scores = sample.scores
    score = QUALITY.of(sample)
    words = [scores.first_call.status + (f" ({scores.first_call.reason})" if scores.first_call.reason else "")]
    words += [scores.behaviour.status] if isinstance(scores.behaviour, Behaviour) else []
    return ", ".join([*words, *([f"quality {score}"] if score else [])])


def _main_cause(sample: Sample) -> str:
    scores = sample.scores
    causes = [scores.quality.reason if isinstance(scores.quality, Quality) else "", scores.first_call.detail]
    causes += scores.behaviour.wrong if isinstance(scores.behaviour, Behaviour) else [scores.behaviour.blank]
    return shorten(next(filter(None, causes), ""), 160)


def _mean_gap(gaps: list[float], measure: Measure, samples: list[Sample]) -> Cell:
    if not gaps:
        return _why_blank(samples, measure)
    cell = _figure(fmean(gaps), measure, "+")
    error = f" ± {_figure(stdev(gaps) / sqrt(len(gaps)), measure).text}" if len(gaps) > 1 else ""
    return Cell(text=f"{cell.text}{error} over {plural(len(gaps), 'pair')}", value=cell.value)


def _figure(value: float, measure: Measure, sign: str = "") -> Cell:
    return Cell(text=format(value, f"{sign}.2f" if measure is QUALITY else f"{sign}.0%"), value=value)


def _why_blank(samples: list[Sample], measure: Measure) -> Cell:
    scores = [getattr(sample.scores, measure.rung) for sample in samples]
    return blank([score.blank for score in scores if isinstance(score, Blank)] or ["Too few samples have a score."])
