"""What lung-mil adds to the report: the paper's Tables II and IV, and the clinical selection."""

import math

import pandas as pd

from chordae.evaluation.estimate import FEW_PATIENTS, percentile
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.study.report_inputs import ReportInputs
from chordae.tables.reading import read_table
from chordae.tasks.scores import Scores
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
    by_label = [
        _benchmark_section(findings, Scores.of(each), f": {each.name}" * (len(targets) > 1))
        for each in targets
    ]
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


def _benchmark_section(findings: ReportInputs, label: Scores, suffix: str) -> Section:
    """Which encoder and which normaliser matter, and whether the cohort can tell."""
    title, study = f"Encoders and normalisers{suffix}", findings.study
    inputs = study.recipe({}).model.model_dump()["inputs"]
    if findings.grid is None or inputs == "clinical":
        return Section(title, [])
    grid = _named_cells(findings, findings.grid)
    benchmark = Benchmark.of(grid, label, study.evaluate.bootstrap, study.evaluate.seed)
    patients = grid.groupby(label.truth_column)["patient_id"].nunique()
    caveat = (
        f"All cells were scored out of fold on the same {grid['patient_id'].nunique():,} development "
        "patients, with every other searched parameter at its default. The best of many cells flatters "
        "itself. Intervals resample patients and do not retrain the heads"
        + (
            f", and with under {FEW_PATIENTS} patients in a class they are somewhat narrow."
            if patients.min() < FEW_PATIENTS
            else "."
        )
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
    spread = encoder_spread(benchmark, normaliser)
    resolution = (
        f"Between two encoders this cohort resolves {text.number(spread.resolution)} at 80% power. "
        if math.isfinite(spread.resolution)
        else ""
    )
    verdict = (
        "The encoders do differ" if spread.p < _LEVEL else "This cohort cannot tell these encoders apart"
    )
    return [
        Paragraph(
            f"With {_NAMES[normaliser].lower()} features, the {len(benchmark.encoders)} encoders span "
            f"{text.number(spread.span)} in AUROC, from {spread.worst} to {spread.best}. {resolution}"
            f"{verdict}: equal encoders would span as much with p = {text.p_value(spread.p)}."
        )
    ]


def _cell_table(benchmark: Benchmark, note: str) -> Table:
    columns = [benchmark.normalisers.index(name) for name in _NAMES if name in benchmark.normalisers]
    header = ["Encoder", *(_NAMES[benchmark.normalisers[column]] for column in columns)]
    rows = [
        [
            encoder,
            *(f"{text.number(areas[column])} ± {text.number(deviations[column], 2)}" for column in columns),
        ]
        for encoder, areas, deviations in zip(
            benchmark.encoders, benchmark.observed, benchmark.fold_deviation, strict=True
        )
    ]
    if {"standardise", "none"} <= set(benchmark.normalisers):
        header.append("Standardised − raw")
        for row, gain, resampled in zip(rows, *benchmark.gains("standardise", "none"), strict=True):
            row.append(text.estimate(percentile(gain, resampled), signed=True))
    return Table(
        header, rows, "Development AUROC of the pooled scores, ± its standard deviation over folds.", note
    )


def _normaliser_table(benchmark: Benchmark) -> list[Block]:
    rows = [
        [
            f"{_NAMES[contrast.first]} against {_NAMES[contrast.second].lower()}",
            f"{contrast.ahead} of {len(benchmark.encoders)}",
            text.p_value(contrast.sign_p),
            text.estimate(contrast.mean_gain, signed=True),
            text.p_value(contrast.p),
            text.p_value(contrast.p_holm),
        ]
        for contrast in normaliser_contrasts(benchmark)
    ]
    header = ["Comparison", "Ahead", "Sign test", "Mean AUROC difference", "p", "p, Holm"]
    note = (
        "The sign test only describes: it takes the encoders for independent, though they share their "
        "patients. The interval and p come from a paired bootstrap of those patients."
    )
    return [Table(header, rows, "Normalisers, paired within each encoder.", note)] if rows else []
