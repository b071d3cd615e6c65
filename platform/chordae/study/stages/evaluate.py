"""Writes the study's report and metrics."""

from collections.abc import Iterator
from importlib.metadata import version

import pandas as pd

from chordae.cohort import eligibility
from chordae.cohort.cohort import Cohort
from chordae.cohort.flow import FlowStep
from chordae.cohort.manifest import TEST
from chordae.core.files import write_json
from chordae.encoders.released.catalogue import leakage_warnings
from chordae.evaluation.names import MAIN
from chordae.model.ensemble import Ensemble
from chordae.model.method import Method
from chordae.model.optional.warnings import prediction_warnings
from chordae.model.saved import load_model_calibrators
from chordae.study.choices import read_choices
from chordae.study.context import Context
from chordae.study.params import Study
from chordae.study.report_inputs import ReportInputs
from chordae.study.reports.outer_folds import choices_section
from chordae.study.reports.overfitting import overfitting_warnings
from chordae.study.reports.readers import read_calls
from chordae.study.reports.study import StudyRecord, write_study_report
from chordae.study.stages.methods_text import describe_methods
from chordae.study.stages.patient_usage import usage_of
from chordae.study.stages.prepare_outputs import role_of
from chordae.study.stages.start_text import describe_start, start_provenance, start_warnings
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.scores import EXAMINATIONS, Scores
from chordae.tasks.search_goal import task_goals
from chordae.tracking.dvc import dvc_hashes
from chordae.tracking.git import git_commit, has_uncommitted_changes


def run(context: Context) -> str:
    study, results = context.study, context.results
    cohort = Cohort.load(results / "prepare")
    predictions = pd.read_parquet(results / "predictions" / "predictions.parquet")
    grid = pd.read_parquet(results / "tune" / "grid.parquet") if study.search.grid else None
    calibrators = load_model_calibrators(results / "model")
    findings = ReportInputs(
        study, predictions, grid, results / "predictions", cohort.acquisition(), calibrators
    )
    trials = len(context.read("tune/trials.json"))
    source = context.read("ingest/source.json")
    flows = (
        [FlowStep(**step) for step in steps] for steps in (source["flow"], context.read("prepare/flow.json"))
    )
    ensemble = Ensemble.load(study.pipeline, results / "model", study.data)
    usage = usage_of(cohort, ensemble, role_of(context))
    methods = describe_methods(study, cohort, ensemble, usage, trials)
    methods["data"] = " ".join([methods["data"], *source["notes"]])
    methods["model"] += describe_start(results / "model")
    options = EvaluationOptions(
        by=study.evaluate.by,
        registered=calibrators,
        selected_on_development=trials > 1,
        bootstrap=study.evaluate.bootstrap,
        seed=study.evaluate.seed,
    )
    synthetic = bool(cohort.examinations["synthetic"].any())
    record = StudyRecord(
        name=study.name,
        pipeline=study.pipeline_name,
        synthetic=synthetic,
        predictions=predictions,
        covariates=list(study.data.covariates),
        options=options,
        acquisition=findings.acquisition,
        flow=eligibility.joined_flows(*flows),
        contrasts=list(study.evaluate.contrasts),
        provenance=_provenance(context) | start_provenance(context),
        methods=methods,
        examinations=_examinations(cohort, study),
        readers=(study.data.labels[0], read_calls(context.readers)) if context.readers else None,
        sections=[
            choices_section(read_choices(results)),
            *(study.pipeline.sections.load()(findings) if study.pipeline.sections else []),
        ],
        usage=usage.counts,
        screening_targets=study.evaluate.targets,
        warnings=[
            *start_warnings(context),
            *([] if synthetic else leakage_warnings(study.representations(), study.data.dataset)),
            *_overfitting(context, ensemble.method),
            *_prediction_warnings(findings, ensemble.method),
        ],
    )
    with context.output("report") as out:
        write_json(results / "metrics.json", write_study_report(record, out))
    return "wrote the report"


def _overfitting(context: Context, method: Method) -> Iterator[str]:
    """The curves need not be among this stage's dependencies: they change only with the predictions."""
    study, chosen = context.study, read_choices(context.results)[None]
    goals = {goal.name: goal.title for goal in task_goals(method.predicted)}
    for variant in study.variants:
        if not study.recipe(chosen, variant).train.patience:  # early stopping keeps the best epoch
            yield from overfitting_warnings(variant, context.read(f"train/{variant}/curves.json"), goals)


def _prediction_warnings(findings: ReportInputs, method: Method) -> list[str]:
    """The method's, about what it measured of the test patients. Only some methods have such a table."""
    if not (path := findings.tables / f"{EXAMINATIONS}.parquet").exists():
        return []
    rows = pd.read_parquet(path)
    test = rows[(rows["variant"] == MAIN) & (rows["split"] == TEST)]
    return [
        f"{each} They are in predictions/{EXAMINATIONS}.csv." for each in prediction_warnings(method, test)
    ]


def _examinations(cohort: Cohort, study: Study) -> pd.DataFrame:
    table, labels = (
        cohort.examinations,
        [each for each in study.data.targets if each.name in study.data.labels],
    )
    truth = {Scores.of(target).truth_column: table[target.name] for target in labels}
    return table[["patient_id", "exam_id", "split", *study.data.covariates]].assign(**truth)


def _provenance(context: Context) -> dict[str, str]:
    workspace = context.workspace
    changed = " and uncommitted changes" if has_uncommitted_changes(workspace) else ""
    hashes = dvc_hashes(workspace, context.study.name, "ledger.json", "model", "predictions")
    return {
        "chordae": version("chordae"),
        "Git commit": git_commit(workspace) + changed,
        **{f"DVC hash of {name}": md5 for name, md5 in hashes.items()},
    }
