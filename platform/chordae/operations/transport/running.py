"""From a model and a cohort to a report, and perhaps a recalibrated version."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from chordae.cohort.eligibility import exclusion_lines
from chordae.cohort.patient_sets import PatientSet, load_patient_sets
from chordae.core.console import say
from chordae.core.errors import InputError, NoWorkspaceError
from chordae.core.hashing import folder_hash
from chordae.evaluation.recalibration import PRIOR_SHIFT
from chordae.model.optional.priors import HasPriors
from chordae.model.saved import SavedModel, load_model
from chordae.operations.external_data import label_columns
from chordae.operations.transport.analysis import analyse
from chordae.operations.transport.recalibration import check_method, recalibrated, register
from chordae.operations.transport.report import write_transport_report
from chordae.operations.transport.sites import Request, read_site, score_site
from chordae.report import formatting as text
from chordae.report.page import Page
from chordae.study.reports.sections import settings_of
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.header import normalise_name
from chordae.tables.table import Table
from chordae.tables.writing import write_table
from chordae.tasks.binary import options as binary_options
from chordae.tasks.calibration import with_calls
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.outputs import postprocess_predictions, score_columns, truth_columns
from chordae.tasks.predictions import SOURCE, TARGET, Predictions
from chordae.tasks.scores import EXAMINATIONS, Scores
from chordae.tasks.transport import ExternalValidation, Site, Transport
from chordae.tracking.importing import check_registry
from chordae.tracking.model_provenance import ModelProvenance
from chordae.tracking.server import any_workspace

_CROSS_VALIDATED = (
    "It is cross-validated: each patient has the scores, calls and intervals of a model that never saw them, "
    "and not those of the frozen model, which learnt from them all."
)


@dataclass(frozen=True, kw_only=True)
class Options:
    """As the user typed them."""

    labels: Sequence[str] = ()
    priors: Sequence[str] = ()
    thresholds: Sequence[str] = ()
    source: Path | Table | None = None  # a predictions table or, with `source_dataset`, a data set
    source_dataset: str | None = None
    register: str | None = None
    name: str | None = None
    sensitivity: float = 0.9
    bootstrap: int = 2000
    seed: int = 0
    coding: Coding = UNDECLARED


def transport(reference: str, request: Request, given: Options, out: Path) -> Page:
    provenance = ModelProvenance.of(reference)
    model = load_model(provenance.folder).with_coding(given.coding)
    options, name = _evaluation_options(model, given), given.name or provenance.name
    if given.register:
        check_method(given.register, model.targets)
        check_registry(name)
    paths = [path for path in (request.path, given.source) if isinstance(path, Path)]
    if out.is_file() or out.resolve() in [
        (path if path.is_dir() else path.parent).resolve() for path in paths
    ]:
        raise InputError(f"{out}: the report needs a folder apart from its inputs. Choose another --out.")
    request = replace(
        request, columns=label_columns(model, given.labels), developed_on=provenance.developed_on()
    )
    scorer = replace(model, calibrators=binary_options.at_thresholds(model.calibrators, options.thresholds))
    with tempfile.TemporaryDirectory() as scratch:
        target = score_site(scorer, request, data_docs := Path(scratch, "data_docs"))
        for line in (*exclusion_lines(str(request.location), target.excluded, shown=20), *target.notes):
            say(line)
        source = _source(scorer, provenance, given, request, target)
        validation = analyse(target, source, options, recalibrated=bool(model.recalibrated_on))
        page = _report(validation, model, provenance, request.developed_on, out)
        _write_tables(target, source, out)
        if data_docs.exists():  # never the scratch folder itself, whose mode would become that of `out`
            shutil.copytree(
                data_docs, out / data_docs.name, dirs_exist_ok=True, copy_function=shutil.copyfile
            )
    if given.register and name:
        if given.priors:  # the labels that they do not name keep their calibrators
            named = {normalise_name(each.rpartition("=")[0].strip()) for each in given.priors}
            priors = {
                label: prior for label, prior in options.priors.items() if normalise_name(label) in named
            }
            options = replace(options, priors=priors)
        calibrators = recalibrated(given.register, model.targets, target.predictions, options)
        local = given.register != PRIOR_SHIFT or bool(given.priors)
        register(calibrators, given.register, name, provenance, target, local=local)
    return page


def _evaluation_options(model: SavedModel, given: Options) -> EvaluationOptions:
    method, known = model.ensemble.method, Predictions(pd.DataFrame(), model.targets)
    recorded = method.priors(model.ensemble.network) if isinstance(method, HasPriors) else {}
    return EvaluationOptions(
        frozen=model.calibrators,
        priors=binary_options.priors(given.priors, known, recorded),
        thresholds=binary_options.frozen_thresholds(given.thresholds, known, model.calibrators),
        sensitivity=given.sensitivity,
        bootstrap=given.bootstrap,
        seed=given.seed,
    )


def _source(
    model: SavedModel, provenance: ModelProvenance, given: Options, request: Request, target: Site
) -> Site | None:
    if given.source and given.source_dataset:
        cohort = Request(dataset=given.source_dataset, path=given.source, developed_on=request.developed_on)
        return score_site(model, cohort)
    by_default = Transport.of(model.targets[0]).source_by_default
    if not (table := given.source or (provenance.predictions() if by_default else None)):
        return None
    name = "a table of predictions" if given.source else "the test split of the model’s own study"
    site = read_site(table, name, target.covariates, model.data)
    if site.predictions.is_cross_validated:
        site = replace(site, notes=[_CROSS_VALIDATED])
    return _without_methods_calls(site, model) if given.thresholds else site


def _without_methods_calls(site: Site, model: SavedModel) -> Site:
    """A method made them at the model's own threshold, so they would not compare with calls at another."""
    frame, targets = site.predictions.frame, site.predictions.targets
    fitted = {each.name: model.calibrators[each.name] for each in targets if each.name in model.calibrators}
    by_method = set(frame) - set(with_calls(fitted, frame[score_columns(targets)]))
    called = [each for each in targets if Scores.of(each).call_column in by_method]
    kept = tuple(each for each in targets if each not in called)
    return replace(site, predictions=Predictions(frame.drop(columns=truth_columns(called)), kept))


def _write_tables(target: Site, source: Site | None, out: Path) -> None:
    rows = target.predictions.frame.drop(columns=["split", "variant"])
    write_table(postprocess_predictions(target.predictions.targets, rows), out / "predictions.csv")
    if EXAMINATIONS in target.tables:
        write_table(target.tables[EXAMINATIONS], out / f"{EXAMINATIONS}.csv")
    excluded = [
        site.excluded.assign(split=name) for name, site in ((TARGET, target), (SOURCE, source)) if site
    ]
    write_table(pd.concat([table for table in excluded if "cause" in table]), out / "exclusions.csv")


def _report(
    validation: ExternalValidation,
    model: SavedModel,
    provenance: ModelProvenance,
    development: PatientSet | None,
    out: Path,
) -> Page:
    facts = {
        "Model": provenance.title,
        "Model, SHA-256": folder_hash(provenance.folder),
        "Target recordings, SHA-256": validation.target.identity,
        **settings_of(validation.evaluation.options),
    }
    return write_transport_report(
        validation,
        provenance.title,
        warnings=list(_warnings(validation.target, model, provenance, development)),
        methods={"model": model.ensemble.method.describe(), "preparation": model.preparation},
        provenance=facts,
        out=out,
    )


def _warnings(
    target: Site, model: SavedModel, provenance: ModelProvenance, development: PatientSet | None
) -> Iterator[str]:
    yield from target.warnings
    if absent := [label for label in model.data.labels if label not in target.labels]:
        yield f"The target has no label for {text.listing(absent)}. Map one with --label."
    if model.recalibrated_on:
        yield from _seen_by_calibrator(target, model.recalibrated_on)
    if (ancestors := provenance.ancestors()) and ancestors.unknown:
        yield (
            f"The model descends from {text.listing(sorted(ancestors.unknown))}, whose patients are not on "
            "record, so any overlap with them went unchecked."
        )
    if development is None:
        yield "The model’s development data are not here, so any overlap with them went unchecked."
    elif alike := development.patients & set(target.predictions.frame["patient_id"]):
        yield (
            f"Taken for other people, though a development patient has the same identifier: {len(alike):,}. "
            "At the model’s own site, use `chordae predict` and `evaluate`, which leave them out."
        )


def _seen_by_calibrator(target: Site, cohorts: Sequence[str]) -> Iterator[str]:
    fitted_on = None
    with suppress(NoWorkspaceError):
        fitted_on = load_patient_sets(any_workspace(), cohorts)
    if target.identity in cohorts:
        yield "The model’s calibrator was made for this very cohort, which flatters it here."
    elif fitted_on is None:
        yield "The model’s calibrator was refitted on patients not on record. Any overlap flatters it."
    elif seen := fitted_on.has_recording(pd.Series(target.recordings)).sum():
        yield f"The model’s calibrator was fitted on {seen:,} of these recordings, which flatters it here."
