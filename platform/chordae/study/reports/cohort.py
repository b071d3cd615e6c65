"""The section on who is in the cohort."""

from collections.abc import Sequence

import pandas as pd

from chordae.cohort.flow import FlowStep
from chordae.evaluation.baseline_table import one_row_per_patient
from chordae.report import formatting as text
from chordae.report.blocks import Block, Section, Table
from chordae.report.cohort import baseline_table, flow_table, usage_table
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.metrics import Metrics
from chordae.tasks.report import Report
from chordae.tasks.scores import Scores
from chordae.tasks.task import Target


def cohort_section(
    evaluation: Evaluation,
    covariates: Sequence[str],
    flow: Sequence[FlowStep] = (),
    examinations: pd.DataFrame | None = None,
    usage: Sequence[FlowStep] = (),
) -> Section:
    """`examinations` also has the patients who were only trained on, and their labels."""
    frame = evaluation.predictions.frame
    rows = frame[(frame["variant"] == evaluation.variants[0]) & frame["split"].isin(evaluation.splits)]
    blocks: list[Block] = [flow_table(flow, evaluation.predictions.unit)] if flow else []
    blocks += [usage_table(usage, evaluation.predictions.unit)] if usage else []
    blocks.append(_counts(evaluation, rows))
    if covariates:
        blocks += _baselines(evaluation, covariates, rows if examinations is None else examinations)
    return Section("Cohort", blocks)


def _labels(evaluation: Evaluation, rows: pd.DataFrame) -> dict[Target, str]:
    """The targets whose truth is a column of the rows, with its name."""
    columns = {target: Scores.of(target).truth_column for target in evaluation.predictions.targets}
    return {target: column for target, column in columns.items() if column in rows}


def _counts(evaluation: Evaluation, rows: pd.DataFrame) -> Table:
    splits, targets = sorted(evaluation.splits), evaluation.predictions.targets
    parts = [rows[rows["split"] == split] for split in splits]
    cells = [
        ["Patients", *(text.count(part["patient_id"].nunique()) for part in parts)],
        [
            f"{Report.of(targets[0]).row_noun(evaluation).capitalize()}s",
            *(text.count(Metrics.of(targets[0]).cases(part)) for part in parts),
        ],
    ]
    for target, column in _labels(evaluation, rows).items():
        report = Report.of(target)
        for name in report.counted_outcomes():
            shares = (_share(report.outcomes(part[column].dropna()), name, part) for part in parts)
            cells.append([f"{target.name}: {name}", *shares])
        known = [part.dropna(subset=column) for part in parts]
        summaries = [report.summary(part[column], part["patient_id"].nunique()) for part in known]
        cells += [[f"{target.name}: {name}", *(each[name] for each in summaries)] for name in summaries[0]]
        if rows[column].hasnans:
            unknown = (text.count(part[column].isna().sum()) for part in parts)
            cells.append([f"{target.name}: unknown, so left out", *unknown])
    return Table(["", *(split.capitalize() for split in splits)], cells, "What was evaluated.")


def _share(outcomes: pd.Series, name: str, rows: pd.DataFrame) -> str:
    """That of one patient would show their label."""
    patients = rows["patient_id"][outcomes.index]
    several = len(patients) > 1 and (patients != patients.iloc[0]).any()
    return text.share((outcomes == name).sum(), len(outcomes)) if several else text.ABSENT


def _baselines(evaluation: Evaluation, covariates: Sequence[str], rows: pd.DataFrame) -> list[Table]:
    patients, labels = one_row_per_patient(rows), _labels(evaluation, rows)
    groupings = {" by split": patients["split"].str.capitalize()} if len(evaluation.splits) > 1 else {}
    for target, column in labels.items() if len(labels) == 1 else ():
        if (outcomes := Report.of(target).outcomes(patients[column])) is not None:
            groupings[f" by {target.name}"] = outcomes
    once = f" Each patient counts once, by the {evaluation.predictions.unit} whose identifier sorts first."
    scope = once if len(patients) < len(rows) else ""
    return [
        baseline_table(patients[group.notna()], covariates, group.dropna(), f"Patients{name}.{scope}")
        for name, group in (groupings or {"": pd.Series("All", patients.index)}).items()
    ]
