"""Reads `params.yaml`, and refuses whatever in it could not run."""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from chordae.cohort.split_params import Split
from chordae.core.errors import InputError, first_few
from chordae.core.params import Strict, parse_section
from chordae.core.params_file import check_name, read_params
from chordae.evaluation.names import MAIN
from chordae.model.recipe import Training
from chordae.pipeline import Pipeline, find_pipeline
from chordae.study.params import EvaluateParams, Study
from chordae.tasks.data import Data
from chordae.tasks.decision_params import Decision
from chordae.tasks.gate_section import GateSection
from chordae.tasks.kind_inference import check_labels
from chordae.tasks.labels import Labels
from chordae.tasks.number.options import cut_offs_of
from chordae.training.search.params import Search
from chordae.training.search.space import Choice, Dimension, Settings, dimension_of, flatten, section_of


class _Variant(Strict):
    model: dict[str, Any] = Field(default_factory=dict)
    train: dict[str, Any] = Field(default_factory=dict)


class _Sections(Strict):
    """Every section that `dvc.yaml` names is required, if only as `{}`."""

    pipeline: str
    data: dict[str, Any]
    split: dict[str, Any]
    prepare: dict[str, Any]
    model: dict[str, Any]
    train: dict[str, Any]
    search: dict[str, Any]
    variants: dict[str, _Variant]
    decision: dict[str, Any]
    evaluate: dict[str, Any]
    gate: dict[str, Any] = Field(default_factory=dict)
    pretrain: dict[str, Any] = Field(default_factory=dict)


def load_study(path: Path, name: str) -> Study:
    studies = read_params(path)
    if name not in studies:
        raise InputError(f"{path.name} has no study {name!r}. It has: {first_few(studies)}.")
    try:
        return parse_study(name, studies[name])
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def parse_study(name: str, values: object, pipeline: Pipeline | None = None) -> Study:
    """Give the `pipeline` if it is known, to save the search for it."""
    sections = parse_section(_Sections, values, name)
    for label in (name, *sections.variants):
        check_name(label)
    if MAIN in sections.variants:
        raise InputError(f"{name}.variants.{MAIN}: `model` and `train` already define this variant.")
    with _at(f"{name}.pipeline"):
        pipeline = pipeline or find_pipeline(sections.pipeline)
    settings = flatten({"model": sections.model, "train": sections.train})
    space = _space_of(settings, name)
    if not (pretraining := pipeline.pretraining_params) and sections.pretrain:
        raise InputError(f"{name}.pretrain: {sections.pipeline} has no pretraining.")
    study = Study(
        name=name,
        pipeline_name=sections.pipeline,
        pipeline=pipeline,
        data=parse_data(sections.data, f"{name}.data"),
        split=parse_section(Split, sections.split, f"{name}.split"),
        prepare=parse_section(pipeline.preparation_params.load(), sections.prepare, f"{name}.prepare"),
        fixed={key: value for key, value in settings.items() if key not in space},
        space=space,
        search=parse_section(Search, sections.search, f"{name}.search"),
        variants={MAIN: {}} | {key: flatten(value.model_dump()) for key, value in sections.variants.items()},
        decision=parse_section(Decision, sections.decision, f"{name}.decision"),
        evaluate=parse_section(EvaluateParams, sections.evaluate, f"{name}.evaluate"),
        gate=parse_section(GateSection, sections.gate, f"{name}.gate"),
        pretrain=parse_section(pretraining.load(), sections.pretrain, f"{name}.pretrain")
        if pretraining
        else None,
    )
    _check_tasks(study)
    _check_recipes(study)
    _check_references(study)
    cut_offs_of(study.decision.cut_offs, study.data.targets, f"{name}.decision.cut_offs")
    try:
        study.pretexts()
    except ValidationError:
        raise InputError(
            f"{name}.pretrain.batch_size: make it a multiple of train.workers x train.accumulation."
        ) from None
    if conflict := next(study.gate.conflicts(study.decision.sensitivity), None):
        raise InputError(f"{name}.gate.{conflict}")
    return study


def parse_data(values: object, key: str) -> Data:
    data = parse_section(Data, values, key)
    with _at(key):
        check_labels(data)
    return data


@contextmanager
def _at(key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, InputError) as error:
        raise InputError(f"{key}: {error}") from None


def _space_of(settings: Settings, name: str) -> dict[str, Dimension]:
    space = {}
    for key, value in settings.items():
        with _at(f"{name}.{key}"):
            if dimension := dimension_of(value):
                space[key] = dimension
    return space


def _check_tasks(study: Study) -> None:
    with _at(f"{study.name}.data"):
        study.data.check_pipeline(study.pipeline_name, segments=study.pipeline.segments)
    if not study.data.targets:
        raise InputError(f"{study.name}.data.labels: name the column to predict.")
    for target in study.data.targets:
        for key, reason in Labels.of(target).refused_params.items():
            if attrgetter(key)(study):
                raise InputError(f"{study.name}.{key}: {reason}")


def _check_recipes(study: Study) -> None:
    """Try each end of each dimension under each variant now, and not hours into a search."""
    points = [{}, *({key: end} for key, dimension in study.space.items() for end in dimension.extremes)]
    for variant, changes in study.variants.items():
        prefix = study.name if variant == MAIN else f"{study.name}.variants.{variant}"
        for point in points:
            settings = study.fixed | study.defaults | point | changes
            model_params = study.pipeline.model_params.load()
            model = parse_section(model_params, section_of(settings, "model"), f"{prefix}.model")
            train = parse_section(Training, section_of(settings, "train"), f"{prefix}.train")
            with _at(f"{prefix}.model"):
                model.check(study.data)
                _require_among(model.covariates(study.data), study.data.covariates, "data.covariates")
            if train.patience and study.split.folds < (fewest := 3 + study.split.cross_validates):
                raise InputError(f"{prefix}.train.patience: early stopping needs {fewest} folds or more.")


def _check_references(study: Study) -> None:
    choices = [key for key, dimension in study.space.items() if isinstance(dimension, Choice)]
    references = {
        "data.dataset": ([study.data.dataset], ["manifest", *study.pipeline.datasets], "the data sets"),
        "split.site_column": ([study.split.site_column], [None, *study.data.covariates], "data.covariates"),
        "search.grid": (
            study.search.grid,
            list(section_of(dict.fromkeys(choices), "model")),
            "the `model` parameters written as {choose: [...]}",
        ),
        "evaluate.by": (study.evaluate.by, study.data.covariates, "data.covariates"),
        "gate.by": (study.gate.by or (), study.data.covariates, "data.covariates"),
        "evaluate.contrasts": (sum(study.evaluate.contrasts, ()), list(study.variants), "the variants"),
    }
    # From classes, a pipeline may derive binary labels of its own.
    if not any(Labels.of(target).has_classes for target in study.data.targets):
        references["evaluate.targets"] = (list(study.evaluate.targets), study.data.labels, "data.labels")
    for key, (names, known, where) in references.items():
        with _at(f"{study.name}.{key}"):
            _require_among(names, known, where)


def _require_among(names: Any, known: Any, where: str) -> None:
    for name in names:
        if name not in known:
            raise ValueError(
                f"{name!r} is not among {where}: {first_few(filter(None, known), 12) or 'none'}."
            )
