"""What lung-mil adds to the report: the paper's Tables II and IV, and the clinical selection."""

import math

import pandas as pd

from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.evaluation.estimate import percentile
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.study.report_inputs import ReportInputs
from chordae.tables.reading import read_table
from chordae.tasks.task import Target
from chordae_pipelines.lung_mil.benchmark import Benchmark, encoder_spread, normaliser_contrasts

_NAMES = {
    "none": "Raw",
    "standardise": "Standardised",
    "batch_norm": "Batch norm",
    "layer_norm": "Layer norm",
}
_LEVEL = 0.05


def sections(findings: ReportInputs) -> list[Section]:
    targets = findings.study.data.targets
    by_label = [_benchmark_section(findings, each, f": {each.name}" * (len(targets) > 1)) for each in targets]
    return [*by_label, _selection_section(findings)]


def _selection_section(findings: ReportInputs) -> Section:
    title, path = "Clinical variables", findings.tables / "selection.csv"
    if not path.exists():
        return Section(title, [])
    table = read_table(path)
    shares = table.frame.assign(share=table.numbers("share")).pivot(
        index="variable", columns="variant", values="share"
    )
    chosen = shares[shares.sum(axis=1) > 0].sort_values(list(shares), ascending=False)
    rows = [[name, *(text.percent(share, 0) for share in kept)] for name, kept in chosen.iterrows()]
    caption = "How often greedy selection kept each variable, over the development folds."
    note = "Each fold selects on its own training patients. A variable that was never kept is not shown."
    return Section(title, [Table(["Variable", *shares], rows, caption, note)])


def _benchmark_section(findings: ReportInputs, target: Target, suffix: str) -> Section:
    """Which encoder and which normaliser matter, and whether the cohort can tell."""
    title, study = f"Encoders and normalisers{suffix}", findings.study
    inputs = study.recipe({}).model.model_dump()["inputs"]
    if findings.grid is None or inputs == "clinical":
        return Section(title, [])
    crossed = study.split.cross_validates
    grid = _named_cells(findings, findings.grid).assign(split=TEST if crossed else DEVELOPMENT)
    benchmark = Benchmark.of(grid, target, study.evaluate.bootstrap, study.evaluate.seed)
    if benchmark.headlines.resampled.empty:
        return Section(title, [Paragraph(f"Some cell has no {benchmark.headlines.metric.title} to compare.")])
    caveat = (
        f"All cells were scored out of fold on the same {grid['patient_id'].nunique():,} "
        f"{'' if crossed else 'development '}patients, with every other searched parameter at its default. "
        "The best of many cells flatters itself. Intervals resample patients and "
        + ("are widened for the folds’ shared training data" if crossed else "do not retrain the heads")
        + ("." if benchmark.headlines.has_enough_patients else ". With so few, they are somewhat narrow.")
    )
    if inputs != "images":
        caveat = f"Every cell also has the clinical variables (inputs: {inputs}). {caveat}"
    blocks: list[Block] = [*_spread(benchmark), _cell_table(benchmark, caveat), *_normaliser_table(benchmark)]
    return Section(title, blocks)


def _named_cells(findings: ReportInputs, grid: pd.DataFrame) -> pd.DataFrame:
    """Any further setting that the grid varies becomes part of the encoder's name."""
    default = findings.study.recipe({}).model.model_dump()
    encoder, normaliser = (grid.get(f"model.{name}", default[name]) for name in ("encoder", "normaliser"))
    for name in findings.study.search.grid:
        if name not in ("encoder", "normaliser"):
            encoder = encoder + f", {name} " + grid[f"model.{name}"].map(str)
    return grid.assign(encoder=encoder, normaliser=normaliser)


def _spread(benchmark: Benchmark) -> list[Block]:
    if len(benchmark.encoders) < 2:
        return []
    normaliser = "standardise" if "standardise" in benchmark.normalisers else benchmark.normalisers[0]
    spread, metric = encoder_spread(benchmark, normaliser), benchmark.headlines.metric
    resolved = text.number(spread.resolution, metric.digits)
    resolution = (
        f"Between two encoders this cohort resolves {resolved} at 80% power. "
        if math.isfinite(spread.resolution)
        else ""
    )
    verdict = (
        "The encoders do differ" if spread.p < _LEVEL else "This cohort cannot tell these encoders apart"
    )
    return [
        Paragraph(
            f"With {_NAMES[normaliser].lower()} features, the {len(benchmark.encoders)} encoders span "
            f"{text.number(spread.span, metric.digits)} in {metric.title}, from {spread.worst} to "
            f"{spread.best}. {resolution}{verdict}: equal encoders would span as much with "
            f"p = {text.p_value(spread.p)}."
        )
    ]


def _cell_table(benchmark: Benchmark, note: str) -> Table:
    metric, columns = benchmark.headlines.metric, {"Encoder": benchmark.encoders}
    for name in filter(benchmark.normalisers.__contains__, _NAMES):
        columns[_NAMES[name]] = [
            f"{text.number(figure, metric.digits)} ± {text.number(deviation, 2)}"
            for figure, deviation in zip(
                benchmark.figures(name)[0], benchmark.fold_deviations(name), strict=True
            )
        ]
    if {"standardise", "none"} <= set(benchmark.normalisers):
        columns["Standardised − raw"] = [
            text.estimate(percentile(*each), metric.digits, signed=True)
            for each in zip(*benchmark.differences("standardise", "none"), strict=True)
        ]
    caption = f"{metric.title} of the pooled out-of-fold scores, ± its standard deviation over folds."
    return Table(list(columns), list(map(list, zip(*columns.values(), strict=True))), caption, note)


def _normaliser_table(benchmark: Benchmark) -> list[Block]:
    metric = benchmark.headlines.metric
    rows = [
        [
            f"{_NAMES[contrast.first]} against {_NAMES[contrast.second].lower()}",
            f"{contrast.ahead} of {len(benchmark.encoders)}",
            text.p_value(contrast.sign_p),
            text.estimate(contrast.mean_difference, metric.digits, signed=True),
            text.p_value(contrast.p),
            text.p_value(contrast.p_holm),
        ]
        for contrast in normaliser_contrasts(benchmark)
    ]
    header = ["Comparison", "Ahead", "Sign test", f"Mean difference in {metric.title}", "p", "p, Holm"]
    note = (
        "The sign test only describes: it takes the encoders for independent, though they share their "
        "patients. The interval and p come from a paired bootstrap of those patients."
    )
    return [Table(header, rows, "Normalisers, paired within each encoder.", note)] if rows else []
