"""The page of a drift check."""

from collections.abc import Sequence
from importlib.metadata import version

from chordae.evaluation.drift_checks import CALIBRATION, DISCRIMINATION, PREVALENCE, Check
from chordae.operations.drift.charts import share_chart, time_chart
from chordae.operations.drift.result import DriftResult
from chordae.operations.drift.timeline import MEDIAN
from chordae.report import formatting as text
from chordae.report.blocks import Block, Paragraph, Section, Table
from chordae.report.model_card import provenance_section
from chordae.report.page import Page, Verdict
from chordae.tasks.binary.drift_checks import AUROC, INTERCEPT
from chordae.tasks.observations import ACCURACY, ACQUISITION, COVARIATES, FEATURES, SCORES

_INPUTS = {COVARIATES: "Covariates", ACQUISITION: "Acquisition", FEATURES: "Features", SCORES: "Scores"}
_SHOWN = 8  # of a group's checks
_TIME_CAPTIONS = {
    MEDIAN: "Medians, before any calibration.",
    PREVALENCE: "Prevalence.",
    AUROC: "AUROC.",
    INTERCEPT: "The calibration intercept, which is negative where risks are too high.",
}


def drift_page(findings: DriftResult) -> Page:
    assessment, window, counts = findings.assessment, findings.window, findings.counts
    made = sum(check.made for check in assessment.checks)
    figures = [
        ("Patients", text.count(counts["patients"])),
        ("With labels", text.count(counts["labelled_patients"])),
        ("In the reference", text.count(findings.reference.patients)),
        ("Alarms", f"{len(assessment.alarms)} of {made}"),
    ]
    provenance = {
        "Model": findings.model.title,
        "Model, SHA-256": findings.sha256,
        "Checked at": f"{findings.at:%Y-%m-%d %H:%M} UTC",
        "chordae": version("chordae"),
    }
    model = findings.model.title if findings.model.name else "A model"
    return Page(
        kind="Drift check",
        title=f"{model} on {window.source}{window.span.describe()}",
        synthetic=findings.synthetic,
        verdict=Verdict(findings.headline, window.warnings, figures, findings.detail),
        sections=[
            _performance(assessment.checks),
            _inputs(assessment.checks),
            _over_time(findings),
            _method(assessment.alpha),
            provenance_section(provenance),
        ],
    )


def _performance(checks: Sequence[Check]) -> Section:
    own = [check for check in checks if check.group in (PREVALENCE, DISCRIMINATION, CALIBRATION)]
    rows: list[list[str]] = []
    for output in dict.fromkeys(check.name for check in own):
        rows.append([output])
        for check in (check for check in own if check.name == output):
            figures = [
                *map(text.number, check.medians or (check.reference, check.current)),
                *_judgement(check),
            ]
            rows.append(
                [
                    "median" if check.medians else check.measure,
                    *(figures if check.made else [f"Not checked: {check.note}."]),
                ]
            )
    table = Table(
        ["", "Reference", "Now", "Patients", "Corrected p", "Result"],
        rows,
        "Against the labels. The reference’s figures are out of fold.",
        "Calibration is of the risks that the model gives out: ideally an intercept of 0 and a slope of 1. "
        "Sensitivity is at its threshold."
        if any(check.group == CALIBRATION for check in own)
        else "",
    )
    return Section("Performance", [table] if rows else [])


def _inputs(checks: Sequence[Check]) -> Section:
    rows: list[Sequence[str]] = []
    alarms = []
    for group, title in _INPUTS.items():
        own = [check for check in checks if check.group == group]
        own.sort(key=lambda check: (not check.alarm, check.p if check.made else 2))
        rows += [[title]] * bool(own) + [_input_row(check) for check in own[:_SHOWN]]
        alarms += [check for check in own[: _SHOWN // 2] if check.alarm]
        if rest := own[_SHOWN:]:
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


def _input_row(check: Check) -> list[str]:
    if not check.made:
        return [check.name, f"Not checked: {check.note}."]
    medians = " → ".join(f"{median:.3g}" for median in check.medians) if check.medians else ""
    shares = (text.percent(share, 0) for share in (check.reference, check.current))
    return [check.name, medians, check.measure.removeprefix("share: "), *shares, *_judgement(check)]


def _judgement(check: Check) -> list[str]:
    return [
        text.count(check.patients),
        text.p_value(check.p_adjusted),
        "ALARM" if check.alarm else check.state,
    ]


def _over_time(findings: DriftResult) -> Section:
    reference = findings.reference
    outcomes = reference.outcomes.items()
    scores = reference.distributions[SCORES] | reference.distributions[ACCURACY]
    levels = {
        MEDIAN: {name: own.median for name, own in scores.items() if own.median is not None},
        PREVALENCE: {
            name: own.prevalence.count / own.prevalence.of for name, own in outcomes if own.prevalence.of
        },
        AUROC: {name: own.auroc.value for name, own in outcomes if own.auroc},
        INTERCEPT: dict.fromkeys(reference.outcomes, 0.0),
    }
    charts = [
        time_chart(
            rows, levels[str(measure)], f"{_TIME_CAPTIONS[str(measure)]} The dashed line is the reference."
        )
        for measure, rows in findings.timeline.groupby("measure", sort=False)
        if rows["period"].nunique() > 1
    ]
    lead = Paragraph(
        "By the time of acquisition or, where that is unknown, of scoring. A period with too few patients "
        "has no point. These figures raise no alarm, and their intervals are not corrected."
    )
    return Section("Over time", [lead, *charts] if charts else [])


def _method(alpha: float) -> Section:
    method = (
        "Each patient counts once, by one examination that is drawn by lot. Shares of patients are "
        "compared by Fisher’s exact test, AUROCs by DeLong’s and calibration by Wald’s. The p-values are "
        "corrected for all the checks together, so that where nothing has changed, at most "
        f"{alpha * 100:g}% of reports raise any alarm. A change that is significant, but too small to "
        "matter, is “slight”. “Steady” means that no change was found, which in few patients says little."
    )
    return Section("Method", [Paragraph(method)])
