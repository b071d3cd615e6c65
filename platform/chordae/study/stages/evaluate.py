"""Writes the study's report and metrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from chordae.cohort import eligibility as screening
from chordae.cohort.cohort import Cohort
from chordae.cohort.flow import FlowStep
from chordae.cohort.manifest import TEST
from chordae.core.files import write_json
from chordae.evaluation.names import MAIN
from chordae.model.ensemble import Ensemble
from chordae.model.method import EXAMINATIONS, Method
from chordae.model.saved import load_model_calibrators
from chordae.study.context import Context
from chordae.study.params import Study
from chordae.study.reports.overfitting import overfitting_warnings
from chordae.study.reports.readers import read_calls
from chordae.study.reports.segmentation import write_segmentation_study
from chordae.study.reports.study import StudyRecord, write_study_report
from chordae.study.stages.methods_text import describe_methods
from chordae.study.stages.patient_usage import usage_of
from chordae.tasks.binary.operating_point import OperatingPoint
from chordae.tasks.calibrators import operating_points
from chordae.tracking.dvc import dvc_hashes
from chordae.tracking.git import git_commit, has_uncommitted_changes


@dataclass(frozen=True)
class Findings:
    """What a pipeline's own report sections are made from."""

    study: Study
    predictions: pd.DataFrame
    grid: pd.DataFrame | None  # out-of-fold predictions, with a column for each setting that the grid varies
    tables: Path  # the folder with the method's explanations, as <name>.csv
    acquisition: pd.DataFrame  # indexed by exam_id
    operating: dict[str, OperatingPoint]  # of the variant `main`


def run(context: Context) -> str:
    study, results = context.study, context.results
    cohort = Cohort.load(results / "prepare")
    predictions = pd.read_parquet(results / "predictions" / "predictions.parquet")
    grid = pd.read_parquet(results / "tune" / "grid.parquet") if study.search.grid else None
    operating = load_model_calibrators(results / "model")
    points = operating_points(operating)
    findings = Findings(study, predictions, grid, results / "predictions", cohort.acquisition(), points)
    trials = len(context.read("tune/trials.json"))
    source = context.read("ingest/source.json")
    flows = (
        [FlowStep(**step) for step in steps] for steps in (source["flow"], context.read("prepare/flow.json"))
    )
    ensemble = Ensemble.load(study.pipeline, results / "model")
    usage = usage_of(cohort, ensemble, study.data)
    methods = describe_methods(study, cohort, ensemble, usage, trials)
    methods["data"] = " ".join([methods["data"], *source["notes"]])
    record = StudyRecord(
        name=study.name,
        pipeline=study.pipeline_name,
        synthetic=bool(cohort.examinations["synthetic"].any()),
        predictions=predictions,
        covariates=list(study.data.covariates),
        by=list(study.evaluate.by),
        acquisition=findings.acquisition,
        operating=operating,
        selected_on_development=trials > 1,
        flow=screening.after(*flows),
        contrasts=list(study.evaluate.contrasts),
        bootstrap=study.evaluate.bootstrap,
        seed=study.evaluate.seed,
        provenance=_provenance(context),
        methods=methods,
        everyone=_everyone(cohort, study),
        readers=(study.data.labels[0], read_calls(context.readers)) if context.readers else None,
        sections=study.pipeline.sections.load()(findings) if study.pipeline.sections else [],
        usage=usage.counts,
        targets=study.evaluate.targets,
        warnings=[*_overfitting(context, ensemble.method), *_remarks(findings, ensemble.method)],
    )
    with context.output("report") as out:
        write = write_segmentation_study if study.data.masks else write_study_report
        write_json(results / "metrics.json", write(record, out))
    return "wrote the report"


def _overfitting(context: Context, method: Method) -> Iterator[str]:
    """The curves need not be among this stage's dependencies: they change only with the predictions."""
    study, chosen = context.study, context.read("tune/chosen.json")
    for variant in study.variants:
        if not study.recipe(chosen, variant).train.patience:  # early stopping keeps the best epoch
            yield from overfitting_warnings(
                variant, context.read(f"train/{variant}/curves.json"), method.goal
            )


def _remarks(findings: Findings, method: Method) -> list[str]:
    """A segmenter's doubts about its measurements of the test patients."""
    if not findings.study.data.masks:
        return []
    rows = pd.read_parquet(findings.tables / f"{EXAMINATIONS}.parquet")
    test = rows[(rows["variant"] == MAIN) & (rows["split"] == TEST)]
    return [f"{remark} They are in predictions/{EXAMINATIONS}.csv." for remark in method.remarks(test)]


def _everyone(cohort: Cohort, study: Study) -> pd.DataFrame:
    table = cohort.examinations
    labels = table[list(study.data.labels)].astype(dict.fromkeys(study.data.classes, "str")).add_prefix("y_")
    return table[["patient_id", "exam_id", "split", *study.data.covariates]].join(labels)


def _provenance(context: Context) -> dict[str, str]:
    workspace = context.workspace
    changed = " and uncommitted changes" if has_uncommitted_changes(workspace) else ""
    hashes = dvc_hashes(workspace, context.study.name, "ledger.json", "model", "predictions")
    return {
        "chordae": version("chordae"),
        "Git commit": git_commit(workspace) + changed,
        **{f"DVC hash of {name}": md5 for name, md5 in hashes.items()},
    }
