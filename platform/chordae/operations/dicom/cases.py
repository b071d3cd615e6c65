"""Each scored examination, with all that its model says of it."""

from collections.abc import Iterator
from pathlib import Path

from chordae.model.chunked_scoring import caption_for, input_notes
from chordae.model.file_scoring import ScoredFiles
from chordae.model.method import Examinations
from chordae.model.optional.findings import HasFindings, HasMaskFiles, MaskFile, ScoredCase
from chordae.model.optional.warnings import prediction_warnings
from chordae.model.saved import SavedModel
from chordae.tasks.excluded_rows import LEARNT_FROM
from chordae.tasks.findings import Finding, Findings


def scored_cases(model: SavedModel, scored: ScoredFiles) -> Iterator[ScoredCase]:
    if (cohort := scored.cohort) is None:
        return
    tables = {name: table for name, table in scored.tables.items() if "exam_id" in table}
    places = {name: table.groupby("exam_id").indices for name, table in tables.items()}
    for _, row in scored.predictions[~scored.unscored].drop_duplicates("exam_id").iterrows():
        own = cohort.where(cohort.examinations["exam_id"] == row["exam_id"])
        rows = {name: table.iloc[places[name].get(row["exam_id"], [])] for name, table in tables.items()}
        yield ScoredCase(Examinations(own, {}, model.data), row, rows)


def findings_of(model: SavedModel, case: ScoredCase) -> list[Finding]:
    method = model.ensemble.method
    findings = [Finding(each.name, list(Findings.of(each).values(case.row))) for each in model.targets]
    findings += method.findings(case) if isinstance(method, HasFindings) else ()
    return [finding for finding in findings if finding.values]


def mask_files_of(model: SavedModel, case: ScoredCase, pictures: Path | None) -> list[MaskFile]:
    method = model.ensemble.method
    return list(method.mask_files(case, pictures)) if pictures and isinstance(method, HasMaskFiles) else []


def comments_on(model: SavedModel, case: ScoredCase, scored: ScoredFiles) -> list[str]:
    """What `predict` would say if it were given this examination alone, and nothing of any other."""
    row = scored.predictions.loc[[case.row.name]]
    exams = scored.manifest.text("exam_id")[scored.excluded.index]
    learnt = row[LEARNT_FROM].eq(1).any()
    return [
        caption_for(synthetic=model.synthetic) + " Nobody has verified this report.",
        *(f"{cause}." for cause in scored.excluded[(exams == case.row["exam_id"]).to_numpy()]),
        *input_notes(model, case.examination.cohort),
        *prediction_warnings(model.ensemble.method, row),
        *(f"{name}: {fitted.warning}" for name, fitted in model.calibrators.items() if fitted.warning),
        *["The model learnt from this patient, so its results may be too good."] * bool(learnt),
    ]
