"""External validation of a segmenter, which has nothing to recalibrate."""

from dataclasses import replace
from pathlib import Path

from chordae.cohort import eligibility
from chordae.core.console import say
from chordae.core.errors import InputError
from chordae.core.hashing import folder_hash
from chordae.model.optional.warnings import prediction_warnings
from chordae.model.saved import SavedModel
from chordae.operations.transport.sites import Request, visit
from chordae.report.page import Page
from chordae.study.reports.segmentation import write_frames_report
from chordae.tables.writing import write_table
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import TARGET, Predictions
from chordae.tasks.scores import EXAMINATIONS
from chordae.tracking.model_provenance import ModelProvenance


def transport_masks(
    model: SavedModel, origin: ModelProvenance, request: Request, plan: EvaluationOptions, out: Path
) -> Page:
    found = visit(model, replace(request, developed_on=origin.developed_on()))
    scored = found.scored
    for line in (
        *eligibility.exclusion_lines(str(request.path), scored.excluded, shown=20),
        *found.dataset.notes,
    ):
        say(line)
    if scored.raw.empty:
        raise InputError(
            f"{request.path}: no scored recording has a mask. Name them in the column mask_path."
        )
    context = scored.cohort.examinations.set_index("exam_id")[[*found.covariates, "synthetic"]]
    frames = scored.raw.join(context, on="exam_id")
    frames["synthetic"] |= model.synthetic
    page = write_frames_report(
        Predictions.of(frames.assign(split=TARGET)),
        replace(plan, by=found.by),
        {"Model": origin.title, "Model, SHA-256": folder_hash(origin.folder)},
        out,
        kind="External validation",
        flow=found.flow,
        warnings=prediction_warnings(model.ensemble.method, scored.tables[EXAMINATIONS]),
    )
    tables = {"predictions": frames, EXAMINATIONS: scored.tables[EXAMINATIONS], "exclusions": scored.excluded}
    for name, table in tables.items():
        write_table(table, out / f"{name}.csv")
    return page
