"""What echo-hmil adds to the report: the paper's Figure 4, its Tables 5 and 6, and the out-of-set flag."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.evaluation.comparison import compare
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.rare_values import POOLING, pool_rare
from chordae.evaluation.results import Evaluation, Group
from chordae.evaluation.subgroups import levels
from chordae.report import formatting as text
from chordae.report.blocks import Chart, Paragraph, Section, Table
from chordae.report.style import MUTED, PALETTE, panels
from chordae.study.stages.evaluate import Findings
from chordae.tasks.comparison import Side, pair_models
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae_pipelines.echo_hmil.params import ABNORMAL

_FULL_COVERAGE = 4  # views, as in Table 6


@dataclass(frozen=True)
class _Measure:
    heading: str
    label: str
    metric: str


def sections(findings: Findings) -> list[Section]:
    study, label = findings.study, findings.study.data.labels[0]
    classes = study.data.classes.get(label, ())
    triage = ABNORMAL if classes else label
    measures = [_Measure("Triage AUROC", triage, "auroc")]
    columns = ["patient_id", "exam_id", "variant", "split", f"y_{triage}", f"p_{triage}"]
    if classes:
        measures += [_Measure("Accuracy", label, "accuracy"), _Measure("Macro-F1", label, "macro_f1")]
        columns += [f"y_{label}", f"call_{label}", *(f"p_{label}_{name}" for name in classes)]
    test = findings.predictions[findings.predictions["split"] == TEST]
    strata = _strata(findings.acquisition, test).join(test[list(study.evaluate.by)])
    plan = EvaluationOptions(by=list(strata), bootstrap=study.evaluate.bootstrap, seed=study.evaluate.seed)
    evaluation = evaluate(Predictions.of(test[columns].join(strata)), plan)
    main = findings.predictions[findings.predictions["variant"] == MAIN]
    return [
        _threshold_section(main, triage, findings.operating[triage].threshold),
        _ablation_section(evaluation, list(study.variants), measures),
        _strata_section(evaluation, measures),
        _unfamiliar_section(main[main["split"] == TEST], triage, findings.operating[triage].threshold),
    ]


def threshold_curve(
    y: np.ndarray, score: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sensitivity and specificity, where a score that reaches the threshold is called positive."""
    missed, cleared = (np.searchsorted(np.sort(own), thresholds) / len(own) for own in (score[y], score[~y]))
    return 1 - missed, cleared


def _threshold_section(rows: pd.DataFrame, triage: str, threshold: float) -> Section:
    # A fixed grid, so that the chart holds no patient's own score.
    thresholds = np.union1d(np.linspace(0, 1, 201), [threshold])

    def draw(figure: Figure) -> None:
        grid = panels(figure, ["Validation, where τ was chosen", "Test"], sharey=True)
        for axes, split in zip(grid, (DEVELOPMENT, TEST), strict=True):
            own = rows[rows["split"] == split]
            curves = threshold_curve(
                own[f"y_{triage}"].to_numpy(bool), own[f"p_{triage}"].to_numpy(), thresholds
            )
            for name, curve, colour in zip(("Sensitivity", "Specificity"), curves, PALETTE, strict=False):
                axes.plot(thresholds, curve, color=colour, label=name)
            axes.axvline(threshold, color=MUTED, linestyle="--", linewidth=0.8, label=f"τ = {threshold:.3g}")
            axes.set(xlabel="Threshold on the raw score", ylim=(0, 1.02))
        grid[0].legend(loc="lower center")

    return Section(
        "Triage threshold", [Chart(draw, "Sensitivity and specificity against the threshold.", 2.8)]
    )


def _ablation_section(evaluation: Evaluation, variants: list[str], measures: list[_Measure]) -> Section:
    title = "Ablations"
    if len(variants) == 1:
        return Section(title, [])
    sides = {name: Side(name, f"the variant {name!r}", evaluation.predictions, name) for name in variants}
    labels, plan = {measure.label for measure in measures}, replace(evaluation.plan, split=TEST)
    pairs = [pair for name in variants[1:] for pair in pair_models(sides[name], sides[MAIN], plan).pairs]
    differences: dict[tuple[str, str, str], Estimate] = {}
    for each in compare([pair for pair in pairs if pair.label in labels], plan):
        differences.setdefault((each.variant_a, each.label, each.metric), each.difference)
    rows, shown = [], []
    for name in variants:
        own = [evaluation.results[Group(name, TEST, each.label)].get(each.metric) for each in measures]
        paired = [differences[name, each.label, each.metric] for each in measures if name != MAIN]
        rows.append([name, *map(text.estimate, own)])
        rows += [["minus main", *(text.estimate(each, signed=True) for each in paired)]] if paired else []
        shown += [*zip(measures, own, strict=True), *zip(measures, paired, strict=False)]
    note = "Differences are paired by patient, and their intervals are not corrected for their number. "
    footnote = text.footnote((measure.heading, figure) for measure, figure in shown)
    caption = "Each variant on the test split, end to end and at its own threshold, with 95% intervals."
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


def _strata_section(evaluation: Evaluation, measures: list[_Measure]) -> Section:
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


def _unfamiliar_section(test: pd.DataFrame, triage: str, threshold: float) -> Section:
    flagged = test[test["unfamiliar"] == 1]
    quiet = flagged[flagged[f"p_{triage}"] < threshold]
    lesions = int(quiet[f"y_{triage}"].sum())
    summary = (
        f"Flagged as unlike the training data: {len(flagged):,} of {len(test):,} test examinations. Of "
        f"those, {len(quiet):,} scored below τ and are referred all the same, and {lesions:,} of these had "
        "a lesion. Every figure of this report includes them, at their scores. The cohort holds only the "
        "model's own classes, so this measures false alarms, and not how often another disease is noticed."
    )
    return Section("Outside the closed set", [Paragraph(summary)])
