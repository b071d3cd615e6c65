"""The page of a drift check."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version

import pandas as pd

from chordae.evaluation.drift_checks import CALIBRATION, DISCRIMINATION, PREVALENCE, DriftCheck
from chordae.operations.drift.charts import share_chart, time_chart
from chordae.operations.drift.result import DriftResult
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.report.model_card import provenance_section
from chordae.report.page import Page, Verdict
from chordae.tasks.drift import MEDIAN, Drift
from chordae.tasks.drift_observations import ACQUISITION, COVARIATES, FEATURES, SCORES

_INPUTS = {COVARIATES: "Covariates", ACQUISITION: "Acquisition", FEATURES: "Features", SCORES: "Scores"}
_SHOWN = 8  # of a group's checks


def drift_page(result: DriftResult) -> Page:
    assessment, window, counts = result.assessment, result.window, result.counts
    drifts = [Drift.of(target) for target in result.targets]
    made = sum(check.made for check in assessment.checks)
    figures = [
        ("Patients", text.count(counts["patients"])),
        ("With labels", text.count(counts["labelled_patients"])),
        ("In the reference", text.count(result.reference.patients)),
        ("Alarms", f"{len(assessment.alarms)} of {made}"),
    ]
    provenance = {
        "Model": result.model.title,
        "Model, SHA-256": result.sha256,
        "Checked at": f"{result.at:%Y-%m-%d %H:%M} UTC",
        "chordae": version("chordae"),
    }
    model = result.model.title if result.model.name else "A model"
    return Page(
        kind="Drift check",
        title=f"{model} on {window.source}{window.span.describe()}",
        synthetic=result.synthetic,
        verdict=Verdict(result.headline, window.warnings, figures, result.detail),
        sections=[
            _performance(assessment.checks, drifts),
            _inputs(assessment.checks),
            _over_time(result.timeline, drifts),
            _method(assessment.alpha, result.window.unit, drifts),
            provenance_section(provenance),
        ],
    )


def _performance(checks: Sequence[DriftCheck], drifts: Sequence[Drift]) -> Section:
    checks = [check for check in checks if check.group in (PREVALENCE, DISCRIMINATION, CALIBRATION)]
    rows: list[list[str]] = []
    for output in dict.fromkeys(check.name for check in checks):
        rows += [[output], *(_performance_row(check) for check in checks if check.name == output)]
    has_calibration = any(check.group == CALIBRATION for check in checks)
    table = Table(
        ["", "Reference", "Now", "Patients", "Corrected p", "Result"],
        rows,
        "Against the labels. The reference’s figures are out of fold.",
        _each_once(drift.calibration_note for drift in drifts if has_calibration),
    )
    return Section("Performance", [table] if rows else [])


def _performance_row(check: DriftCheck) -> list[str]:
    if not check.made:
        return [check.measure, f"Not checked: {check.note}."]
    figures = map(text.number, check.medians or (check.reference, check.current))
    return ["median" if check.medians else check.measure, *figures, *_judgement(check)]


def _inputs(checks: Sequence[DriftCheck]) -> Section:
    rows: list[Sequence[str]] = []
    alarms = []
    for group, title in _INPUTS.items():
        members = [check for check in checks if check.group == group]
        members.sort(key=lambda check: (not check.alarm, check.p if check.made else 2))
        rows += [[title]] * bool(members) + [_input_row(check) for check in members[:_SHOWN]]
        alarms += [check for check in members[: _SHOWN // 2] if check.alarm]
        if rest := members[_SHOWN:]:
            count = text.count(sum(check.alarm for check in rest), "alarm")
            rows.append([f"{len(rest)} more", f"{count} among them. See checks.csv."])
    table = Table(
        ["", "Median", "Patients with a value", "Reference", "Now", "Patients", "Corrected p", "Result"],
        rows,
        "Each variable, by the share of patients that differs most clearly from the reference.",
        text_columns=3,
    )
    chart: list[Block] = [share_chart(alarms, "The clearest alarms of each group.")] if alarms else []
    return Section("Inputs and scores", [*chart, table] if rows else [])


def _input_row(check: DriftCheck) -> list[str]:
    if not check.made:
        return [check.name, f"Not checked: {check.note}."]
    medians = " → ".join(f"{median:.3g}" for median in check.medians) if check.medians else ""
    shares = (text.percent(share, 0) for share in (check.reference, check.current))
    return [check.name, medians, check.measure.removeprefix("share: "), *shares, *_judgement(check)]


def _judgement(check: DriftCheck) -> list[str]:
    state = "ALARM" if check.alarm else check.state
    return [text.count(check.patients), text.p_value(check.p_adjusted), state]


def _over_time(timeline: pd.DataFrame, drifts: Sequence[Drift]) -> Section:
    captions = {MEDIAN: "Medians, before any calibration."}
    captions |= {measure: words for drift in drifts for measure, words in drift.captions.items()}
    charts = [
        time_chart(rows, f"{captions[str(measure)]} The dashed line is the reference.")
        for measure, rows in timeline.groupby("measure", sort=False)
        if rows["period"].nunique() > 1
    ]
    lead = Paragraph(
        "By the time of acquisition or, where that is unknown, of scoring. A period with too few patients "
        "has no point. These figures raise no alarm, and their intervals are not corrected."
    )
    return Section("Over time", [lead, *charts] if charts else [])


def _method(alpha: float, unit: str, drifts: Sequence[Drift]) -> Section:
    sentences = (
        f"Each patient counts once, by one {unit} that is drawn by lot. Shares of patients are "
        "compared by Fisher’s exact test.",
        *(drift.tests for drift in drifts),
        "The p-values are corrected for all the checks together, so that where nothing has changed, at most "
        f"{alpha * 100:g}% of reports raise any alarm. A change that is significant, but too small to "
        "matter, is “slight”. “Steady” means that no change was found, which in few patients says little.",
    )
    return Section("Method", [Paragraph(_each_once(sentences))])


def _each_once(sentences: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, sentences)))
