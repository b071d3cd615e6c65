"""What echo-hmil adds to the report: the paper's Figure 4, its Tables 5 and 6, and the out-of-set flag."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.rare_values import POOLING, pool_rare
from chordae.evaluation.results import Group, Results
from chordae.evaluation.subgroups import levels
from chordae.report import formatting as text
from chordae.report.blocks import Chart, Paragraph, Section, Table
from chordae.report.style import MUTED, PALETTE, panels
from chordae.study.report_inputs import ReportInputs
from chordae.tasks.binary.scores import operating_points
from chordae.tasks.scores import Scores
from chordae_pipelines.echo_hmil.method import EchoMethod
from chordae_pipelines.echo_hmil.params import is_triage

_FULL_COVERAGE = 4  # views, as in Table 6


@dataclass(frozen=True)
class _Measure:
    heading: str
    label: str
    metric: str


def sections(findings: ReportInputs) -> list[Section]:
    test = findings.predictions[findings.predictions["split"] == TEST]
    strata = _strata(findings.acquisition, test).join(test[list(findings.study.evaluate.by)])
    return (_of_triage if is_triage(findings.study.data) else _of_plain_head)(findings, test, strata)


def _of_plain_head(findings: ReportInputs, test: pd.DataFrame, strata: pd.DataFrame) -> list[Section]:
    """Each label by its task's headline metric."""
    evaluation = findings.evaluate(test.assign(**strata), by=list(strata))
    headlines = {
        label: evaluation.results[Group(MAIN, TEST, label)].headline for label in findings.study.data.labels
    }
    measures = [_Measure(f"{label}: {each.title}", label, each.name) for label, each in headlines.items()]
    flagged = test["unfamiliar"][test["variant"] == MAIN]
    summary = (
        f"Flagged as unlike the training data: {flagged.sum():,} of {len(flagged):,} test examinations. "
        "Every figure of this report includes them, at their scores."
    )
    return [
        _ablation_section(findings, evaluation, measures, "Each variant on the test split"),
        _strata_section(evaluation, measures),
        Section("Unfamiliar examinations", [Paragraph(summary)]),
    ]


def _of_triage(findings: ReportInputs, test: pd.DataFrame, strata: pd.DataFrame) -> list[Section]:
    targets = EchoMethod.predicts(findings.study.data)
    triage, diagnosis = Scores.of(targets[0]), Scores.of(targets[-1])
    measures = [_Measure("Triage AUROC", triage.target.name, "auroc")]
    columns = ["patient_id", "exam_id", "variant", "split", triage.truth_column, *triage.score_columns]
    if diagnosis != triage:
        label = diagnosis.target.name
        measures += [_Measure("Accuracy", label, "accuracy"), _Measure("Macro-F1", label, "macro_f1")]
        columns += [diagnosis.truth_column, diagnosis.call_column, *diagnosis.score_columns]
    if cross_validates := findings.study.split.cross_validates:
        columns += ["fold", triage.call_column]
    evaluation = findings.evaluate(test[columns].join(strata), by=list(strata))
    main = findings.predictions[findings.predictions["variant"] == MAIN]
    main = main.assign(lesion=main[triage.truth_column], score=main[triage.score_columns[0]])
    threshold = operating_points(findings.calibrators)[triage.target.name].threshold
    # In cross-validation, each fold has a threshold of its own, and the table holds its calls.
    called = main[triage.call_column] == 1 if cross_validates else main["score"] >= threshold
    subject = "Each variant on the test split, end to end and at its own threshold"
    return [
        *([] if cross_validates else [_threshold_section(main.dropna(subset="lesion"), threshold)]),
        _ablation_section(findings, evaluation, measures, subject),
        _strata_section(evaluation, measures),
        _unfamiliar_section(main.assign(called=called)[main["split"] == TEST]),
    ]


def threshold_curve(
    y: np.ndarray, score: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sensitivity and specificity, where a score that reaches the threshold is called positive."""
    missed, cleared = (
        np.searchsorted(np.sort(part), thresholds) / len(part) for part in (score[y], score[~y])
    )
    return 1 - missed, cleared


def _threshold_section(rows: pd.DataFrame, threshold: float) -> Section:
    # A fixed grid, so that the chart holds no patient's own score.
    thresholds = np.union1d(np.linspace(0, 1, 201), [threshold])

    def draw(figure: Figure) -> None:
        grid = panels(figure, ["Validation, where τ was chosen", "Test"], sharey=True)
        for axes, split in zip(grid, (DEVELOPMENT, TEST), strict=True):
            cases = rows[rows["split"] == split]
            curves = threshold_curve(cases["lesion"].to_numpy(bool), cases["score"].to_numpy(), thresholds)
            for name, curve, colour in zip(("Sensitivity", "Specificity"), curves, PALETTE, strict=False):
                axes.plot(thresholds, curve, color=colour, label=name)
            axes.axvline(threshold, color=MUTED, linestyle="--", linewidth=0.8, label=f"τ = {threshold:.3g}")
            axes.set(xlabel="Threshold on the raw score", ylim=(0, 1.02))
        grid[0].legend(loc="lower center")

    return Section(
        "Triage threshold", [Chart(draw, "Sensitivity and specificity against the threshold.", 2.8)]
    )


def _ablation_section(
    findings: ReportInputs, evaluation: Any, measures: list[_Measure], subject: str
) -> Section:
    title, variants = "Ablations", list(findings.study.variants)
    if len(variants) == 1:
        return Section(title, [])
    rows, shown, differences = [], [], findings.differences(evaluation)
    for name in variants:
        figures = [evaluation.results[Group(name, TEST, each.label)].get(each.metric) for each in measures]
        paired = [differences[name, each.label, each.metric] for each in measures if name != MAIN]
        rows.append([name, *map(text.estimate, figures)])
        rows += [["minus main", *(text.estimate(each, signed=True) for each in paired)]] if paired else []
        shown += [*zip(measures, figures, strict=True), *zip(measures, paired, strict=False)]
    note = "Differences are paired by patient, and their intervals are not corrected for their number. "
    footnote = text.footnote((measure.heading, figure) for measure, figure in shown)
    caption = f"{subject}, with 95% intervals."
    return Section(
        title, [Table(["Variant", *(each.heading for each in measures)], rows, caption, note + footnote)]
    )


def _strata(acquisition: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Those of Table 6 that vary. Image quality is not in the files: it is a column of `evaluate.by`."""
    facts, median = acquisition.loc[rows["exam_id"]].set_axis(rows.index), acquisition["recordings"].median()
    device = levels(facts.reindex(columns=["device"])["device"].astype("str"))

    def halves(counts: pd.Series, bound: float) -> np.ndarray:
        return np.where(counts >= bound, f"{bound:g} or more", f"under {bound:g}")

    strata = pd.DataFrame(
        {
            "Scanner": pool_rare(device, rows["patient_id"]).astype("str"),
            "Views recorded": halves(facts["views"], _FULL_COVERAGE),
            "Clips recorded": halves(facts["recordings"], median),
        }
    )
    return strata.loc[:, strata.nunique() > 1]


def _strata_section(evaluation: Results, measures: list[_Measure]) -> Section:
    shown: list[tuple[str, Estimate]] = []
    rows, heading = [], ALL
    for group, result in evaluation.subgroups(Group(MAIN, TEST, measures[0].label)).items():
        rows += [[group.subgroup]] if heading != (heading := group.subgroup) else []
        start = [group.level, text.count(result.n)]
        if result.withheld:
            rows.append([*start, f"No figures: {result.withheld}"])
            continue
        figures = {
            each.heading: evaluation.results[replace(group, label=each.label)].get(each.metric)
            for each in measures
        }
        rows.append([*start, *map(text.estimate, figures.values())])
        shown += figures.items()
    header, caption = (
        ["", "n", *(each.heading for each in measures)],
        "The test split by acquisition, with 95% intervals.",
    )
    note = f"{POOLING} {text.footnote(shown)}".strip()
    return Section("Acquisition strata", [Table(header, rows, caption, note)] if rows else [])


def _unfamiliar_section(test: pd.DataFrame) -> Section:
    flagged = test[test["unfamiliar"] == 1]
    quiet = flagged[~flagged["called"]]
    lesions = int(quiet["lesion"].sum())
    summary = (
        f"Flagged as unlike the training data: {len(flagged):,} of {len(test):,} test examinations. Of "
        f"those, {len(quiet):,} scored below τ and are referred all the same, and {lesions:,} of these had "
        "a lesion. Every figure of this report includes them, at their scores. The cohort holds only the "
        "model's own classes, so this measures false alarms, and not how often another disease is noticed."
    )
    return Section("Outside the closed set", [Paragraph(summary)])
