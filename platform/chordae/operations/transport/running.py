"""From a model and a cohort to a report, and perhaps a recalibrated version."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from chordae.cohort.eligibility import exclusion_lines
from chordae.cohort.patient_sets import load_patient_sets, save_patient_set
from chordae.core.console import say
from chordae.core.errors import InputError, NoWorkspaceError
from chordae.core.hashing import folder_hash
from chordae.evaluation.recalibration import PLATT
from chordae.model.optional.priors import HasPriors
from chordae.model.saved import SavedModel, load_model, save_calibrators
from chordae.operations.external_data import label_columns
from chordae.operations.transport.analysis import SOURCE, TARGET, Transport, analyse
from chordae.operations.transport.recalibrating import recalibrated
from chordae.operations.transport.report import write_transport_report
from chordae.operations.transport.segmentation import transport_masks
from chordae.operations.transport.sites import Request, Site, read_site, score_site
from chordae.report import formatting as text
from chordae.report.page import Page
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.header import normalise_name
from chordae.tables.writing import write_table
from chordae.tasks.binary import options
from chordae.tasks.calibrators import operating_points
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tracking.importing import check_registry, register_folder
from chordae.tracking.model_provenance import ModelProvenance
from chordae.tracking.server import any_workspace


@dataclass(frozen=True, kw_only=True)
class Options:
    """As the user typed them."""

    labels: Sequence[str] = ()
    priors: Sequence[str] = ()
    thresholds: Sequence[str] = ()
    source: Path | None = None  # a predictions table or, with `source_dataset`, a data set
    source_dataset: str | None = None
    register: str | None = None
    name: str | None = None
    sensitivity: float = 0.9
    bootstrap: int = 2000
    seed: int = 0
    coding: Coding = UNDECLARED


def transport(reference: str, request: Request, given: Options, out: Path) -> Page:
    origin = ModelProvenance.of(reference)
    model = load_model(origin.folder).with_coding(given.coding)
    plan, name = _plan(model, given), given.name or origin.name
    if given.register:
        check_registry(name)
    inputs = [path if path.is_dir() else path.parent for path in (request.path, given.source) if path]
    if out.is_file() or out.resolve() in map(Path.resolve, inputs):
        raise InputError(f"{out}: the report needs a folder apart from its inputs. Choose another --out.")
    if model.data.masks:
        if given.source or given.register or given.labels:
            raise InputError(
                "a segmenter has no labels or calibrator: leave out --label, --source and --register."
            )
        return transport_masks(model, origin, request, plan, out)
    columns = label_columns(model, given.labels)
    request = replace(
        request, columns=columns, thresholds=plan.thresholds, developed_on=origin.developed_on()
    )
    with tempfile.TemporaryDirectory() as scratch:
        target = score_site(model, request, Path(scratch, "data_docs"))
        for line in (*exclusion_lines(str(request.path), target.excluded, shown=20), *target.notes):
            say(line)
        source = _source(model, origin, given, request, target)
        found = analyse(target, source, plan, moved=bool(model.recalibrated_on))
        page = _report(found, model, origin, out)
        write_table(target.predictions.frame.drop(columns=["split", "variant"]), out / "predictions.csv")
        excluded = [
            site.excluded.assign(split=name) for name, site in ((TARGET, target), (SOURCE, source)) if site
        ]
        write_table(pd.concat([table for table in excluded if "cause" in table]), out / "exclusions.csv")
        shutil.copytree(scratch, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    if given.register and name:
        if given.priors:  # the labels that they do not name keep their calibrators
            named = {normalise_name(each.rpartition("=")[0].strip()) for each in given.priors}
            plan = replace(
                plan,
                priors={label: own for label, own in plan.priors.items() if normalise_name(label) in named},
            )
        local = given.register == PLATT or bool(given.priors)
        _register(given.register, name, origin, target, plan, local=local)
    return page


def _plan(model: SavedModel, given: Options) -> EvaluationOptions:
    method = model.ensemble.method
    known = Predictions(pd.DataFrame(), {each.name: each.classes for each in model.targets})
    points = operating_points(model.calibrators)
    return EvaluationOptions(
        carried=model.calibrators,
        priors=options.priors(
            given.priors,
            known,
            method.priors(model.ensemble.network) if isinstance(method, HasPriors) else {},
        ),
        thresholds={label: point.threshold for label, point in points.items()}
        | options.thresholds(given.thresholds, known),
        sensitivity=given.sensitivity,
        bootstrap=given.bootstrap,
        seed=given.seed,
    )


def _source(
    model: SavedModel, origin: ModelProvenance, given: Options, request: Request, target: Site
) -> Site | None:
    if given.source and given.source_dataset:
        return score_site(
            model,
            Request(
                dataset=given.source_dataset,
                path=given.source,
                thresholds=request.thresholds,
                developed_on=request.developed_on,
            ),
        )
    if not (path := given.source or origin.predictions()):
        return None
    name = "a table of predictions" if given.source else "the test split of the model’s own study"
    site = read_site(path, name, target.covariates, model.data)
    return _without_stored_calls(site) if given.thresholds else site


def _without_stored_calls(site: Site) -> Site:
    """They were made at the model's own threshold, and would not compare with calls at another."""
    frame, labels = site.predictions.frame, site.predictions.labels
    kept = {label: classes for label, classes in labels.items() if f"call_{label}" not in frame}
    dropped = [f"y_{label}" for label in labels if label not in kept]
    return replace(site, predictions=Predictions(frame.drop(columns=dropped), kept))


def _report(found: Transport, model: SavedModel, origin: ModelProvenance, out: Path) -> Page:
    target, plan, warnings = found.target, found.evaluation.plan, list(_warnings(found, model))
    if (development := origin.developed_on()) is None:
        warnings.append("The model’s development data are not here, so any overlap with them went unchecked.")
    elif alike := development.patients & set(target.predictions.frame["patient_id"]):
        warnings.append(
            f"Taken for other people, though a development patient has the same identifier: {len(alike):,}. "
            "At the model’s own site, use `chordae predict` and `evaluate`, which leave them out."
        )
    methods = {"model": model.ensemble.method.describe(), "preparation": model.preparation}
    provenance = {
        "Model": origin.title,
        "Model, SHA-256": folder_hash(origin.folder),
        "Target recordings, SHA-256": target.identity,
        "Resamples": text.count(plan.bootstrap),
        "Seed": str(plan.seed),
        "chordae": version("chordae"),
    }
    return write_transport_report(
        found,
        origin.title,
        synthetic=model.synthetic,
        warnings=warnings,
        methods=methods,
        provenance=provenance,
        out=out,
    )


def _warnings(found: Transport, model: SavedModel) -> Iterator[str]:
    yield from found.target.warnings
    if absent := [label for label in model.data.labels if label not in found.target.labels]:
        yield f"The target has no label for {text.listing(absent)}. Map one with --label."
    if model.recalibrated_on:
        yield from _seen_by_calibrator(found.target, model.recalibrated_on)
    points, thresholds = operating_points(model.calibrators), found.evaluation.plan.thresholds
    short = [
        group.label
        for group, result in found.evaluation.leading.items()
        if (point := points.get(group.label)) and point.threshold == thresholds[group.label]
        if result.get("sensitivity").upper < point.sensitivity
    ]
    if short:
        yield f"{text.listing(short)}: the threshold falls short here of its intended sensitivity."


def _seen_by_calibrator(target: Site, cohorts: Sequence[str]) -> Iterator[str]:
    roster = None
    with suppress(NoWorkspaceError):
        roster = load_patient_sets(any_workspace(), cohorts)
    if target.identity in cohorts:
        yield "The model’s calibrator was made for this very cohort, which flatters it here."
    elif roster is None:
        yield "The model’s calibrator was refitted on patients not on record. Any overlap flatters it."
    elif seen := roster.has_recording(pd.Series(target.recordings)).sum():
        yield f"The model’s calibrator was fitted on {seen:,} of these recordings, which flatters it here."


def _register(
    method: str, name: str, origin: ModelProvenance, target: Site, plan: EvaluationOptions, *, local: bool
) -> None:
    """A `local` calibrator rests on the target's own labels or prevalence."""
    points = recalibrated(method, target.predictions, plan)
    patients = target.predictions.frame["patient_id"]
    cohort = (
        save_patient_set(any_workspace(), patients, target.recordings, target.identity) if local else None
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(origin.folder, Path(scratch, "model")))
        synthetic = local and target.predictions.synthetic
        save_calibrators(folder, points, synthetic=synthetic, other_cohort=cohort)
        tags = {"kind": "recalibration", "method": method, "parent": origin.title, "cohort": target.name}
        publication = register_folder(folder, name, tags | origin.citation)
    say(f"Recalibrated {text.listing(points)}: {publication.reference} ({publication.describe()}).")
