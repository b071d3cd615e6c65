"""Compares two models' predictions. Their rows are joined by identifier, never by their order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.evaluation.comparison import Comparison, Pair, compare
from chordae.evaluation.names import ALL
from chordae.evaluation.resampling import patient_codes
from chordae.tables.header import normalise_name
from chordae.tasks.evaluation import EvaluatedModel, LabelledRows
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.folds import FOLD
from chordae.tasks.metrics import Metrics
from chordae.tasks.predictions import TEST, Predictions, choose
from chordae.tasks.task import Target


def compare_variants(
    predictions: Predictions,
    contrasts: Iterable[tuple[str, str]],
    options: EvaluationOptions,
    labels: Sequence[str] = (),
) -> Comparison:
    """Pairs of one table's variants, on the test split unless `options` name another."""

    def model(name: str) -> EvaluatedModel:
        variant = choose(name, predictions.variants, "the contrast's variant")
        return EvaluatedModel(predictions, options, variant, name=variant, source=f"the variant {variant!r}")

    return compare_models([(model(a), model(b)) for a, b in contrasts], options, labels)


def compare_models(
    models: Iterable[tuple[EvaluatedModel, EvaluatedModel]],
    options: EvaluationOptions,
    labels: Sequence[str] = (),
) -> Comparison:
    pairs: list[Pair] = []
    warnings: list[str] = []
    for a, b in models:
        split = common_split([a, b], options.split)
        found, remarks = _pairs(replace(a, split=split), replace(b, split=split), labels)
        pairs, warnings = pairs + found, warnings + remarks
    return compare(pairs, warnings, options.bootstrap, options.seed)


def common_split(models: Sequence[EvaluatedModel], wanted: str | None) -> str:
    with_splits = [model for model in models if model.predictions.splits != [ALL]]
    splits = list(dict.fromkeys(split for each in with_splits for split in each.predictions.splits)) or [ALL]
    if wanted is None and TEST not in splits and len(splits) > 1:
        raise InputError(
            f"{with_splits[0].source}: no split is 'test'. Choose among {first_few(splits)} with --split."
        )
    split = choose(wanted or (TEST if TEST in splits else splits[0]), splits, "the split")
    for model in models:
        if replace(model, split=split).rows.empty:
            raise InputError(f"{model.source}: no row is in the split {split!r}.")
    return split


def named(pairs: Iterable[Pair], a: EvaluatedModel, b: str) -> list[Pair]:
    row = a.predictions.row_name
    return [replace(pair, variant_a=a.name, variant_b=b, split=a.split, row=row) for pair in pairs]


def _pairs(a: EvaluatedModel, b: EvaluatedModel, labels: Sequence[str]) -> tuple[list[Pair], list[str]]:
    ours, theirs = (
        labels or a.predictions.names,
        {normalise_name(each.name): each for each in b.predictions.targets},
    )
    if not (shared := [label for label in ours if normalise_name(label) in theirs]):
        raise InputError(
            f"{a.source} and {b.source} share no label: the first has {first_few(ours)}, "
            f"and the second {first_few(b.predictions.names)}."
        )
    (left, right), warnings = _join(a, b), []
    if len(left) < max(len(a.rows), len(b.rows)):
        warnings.append(
            f"The cohorts differ: {a.name} has {len(a.rows):,} {a.predictions.row_name}s and {b.name} has "
            f"{len(b.rows):,}. Only the {len(left):,} in both are compared."
        )
    warnings += _about_folds(a, left, b, right)
    if alone := sorted(
        {normalise_name(label) for label in labels or [*ours, *theirs]} - set(map(normalise_name, shared))
    ):
        warnings.append(f"Not compared, since only one side has it: {first_few(alone)}.")
    patient, pairs = patient_codes(left["patient_id"]), []
    for label in shared:
        one, other = a.predictions.target(label), theirs[normalise_name(label)]
        if _definition(one) != _definition(other):
            raise InputError(f"{a.source} and {b.source} have different classes or kinds for {label!r}.")
        rows_a, rows_b = Metrics.of(one).beside(left, right), Metrics.of(other).beside(right, left)
        truth_a, truth_b = Metrics.of(one).truth(rows_a), Metrics.of(other).truth(rows_b)
        known_a, known_b = truth_a.notna().to_numpy(), truth_b.notna().to_numpy()
        known = known_a & known_b
        _refuse_disagreement(a, truth_a[known], b, truth_b[known])
        if unpaired := int((known_a != known_b).sum()):
            cases = f"{unpaired:,} {a.predictions.unit}s"
            warnings.append(f"{label}: {cases} are labelled on one side only, and are left out.")
        if known.any():
            first = LabelledRows(a, one, rows_a[known], patient[known])
            second = LabelledRows(b, other, rows_b[known], patient[known])
            folds = first.folds, second.folds
            pairs += [replace(pair, folds=folds) for pair in Metrics.of(one).pairs(first, second)]
        else:
            warnings.append(f"{label} is not compared: no shared {a.predictions.unit} has this label.")
    if not pairs:
        raise InputError(f"{a.source} and {b.source} share no labelled examination.")
    return named(pairs, a, b.name), warnings


def _about_folds(a: EvaluatedModel, left: pd.DataFrame, b: EvaluatedModel, right: pd.DataFrame) -> list[str]:
    if a.is_cross_validated != b.is_cross_validated:
        folded, fixed = (a, b) if a.is_cross_validated else (b, a)
        return [
            f"{folded.name} is cross-validated, and {fixed.name} is not. The comparison is fair only if "
            f"{fixed.name} learnt from none of these patients."
        ]
    if a.is_cross_validated:
        ours, theirs = (pd.factorize(rows[FOLD])[0] for rows in (left, right))
        if (ours != theirs).any():
            return [
                f"{a.name} and {b.name} were cross-validated in different folds. Each is judged in its own, "
                "so some of their difference comes of how the folds were drawn."
            ]
    return []


def _definition(target: Target) -> tuple[str, set[str]]:
    return target.kind, set(map(normalise_name, target.classes))


def _join(a: EvaluatedModel, b: EvaluatedModel) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that both have, in the order of the first."""
    possible, row = a.predictions.row_keys, a.predictions.row_name
    keys = [key for key in possible if key in a.rows and key in b.rows] or ["patient_id"]
    indexes = [_identifiers(model.rows, keys) for model in (a, b)]
    for model, index in zip((a, b), indexes, strict=True):
        if len(repeats := model.rows.index[index.duplicated(keep=False)]):
            lacking = " or ".join(key for key in possible if key not in keys)
            raise InputError(
                f"{model.source}, rows {first_few(repeats)}: {first_few(keys, 6)} cannot tell these {row}s "
                f"apart. To be joined, both tables need {lacking}."
            )
    position = indexes[1].get_indexer(indexes[0])
    if not (position >= 0).any():
        raise InputError(
            f"{a.source} and {b.source} share no {row}, by {first_few(keys, 6)}. "
            "Identifiers are text: 007 is not 7."
        )
    left, right = a.rows[position >= 0], b.rows.iloc[position[position >= 0]]
    _refuse_disagreement(a, left["patient_id"], b, right["patient_id"])
    return left, right


def _identifiers(rows: pd.DataFrame, keys: Sequence[str]) -> pd.Index:
    """Those of patients and examinations must match exactly. Others match in any case, and 3.0 is 3."""
    text = {key: rows[key].astype("str").fillna("") for key in keys}
    for key in set(keys) - {"patient_id", "exam_id"}:
        text[key] = text[key].str.casefold().str.removesuffix(".0")
    return pd.DataFrame(text).set_index(list(keys)).index


def _refuse_disagreement(a: EvaluatedModel, ours: pd.Series, b: EvaluatedModel, theirs: pd.Series) -> None:
    if (differs := ours.to_numpy() != theirs.to_numpy()).any():
        raise InputError(
            f"{a.source}, row {ours.index[differs][0]}, and {b.source}, row {theirs.index[differs][0]}: "
            f"the same examination has two values of {ours.name}. In all, {differs.sum():,} disagree."
        )
