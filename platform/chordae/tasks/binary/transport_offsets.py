"""How far risks are off at the target, and whether that is the model's doing or the site's."""

from collections.abc import Iterator

import pandas as pd

from chordae.evaluation.calibration import Risk
from chordae.evaluation.calibration_offset import (
    NEITHER,
    TOLERATED_ODDS_RATIO,
    UNSETTLED,
    InterceptDecomposition,
    calibration_intercept,
)
from chordae.evaluation.delong import NormalEstimate
from chordae.evaluation.recalibration import CALIBRATIONS, RAW, REGISTERED
from chordae.evaluation.resampling import patient_codes
from chordae.report import formatting as text
from chordae.report.blocks import Table
from chordae.tasks.binary.scores import BinaryScores, calibrated_log_odds
from chordae.tasks.scores import Calibrators, Scores
from chordae.tasks.transport import ExternalValidation, Site

Attributions = dict[tuple[str, str], InterceptDecomposition]  # by output and calibration
_SUBJECTS = {RAW: "The raw scores", REGISTERED: "The model’s calibrated risks"}


def attributions(validation: ExternalValidation) -> Attributions:
    frozen = validation.evaluation.options.frozen or {}
    target, source = (
        _offsets(site, frozen) if site else {} for site in (validation.target, validation.source)
    )
    if validation.recalibrated:
        source = {key: offset for key, offset in source.items() if key[1] == RAW}
    return {key: InterceptDecomposition(offset, source.get(key)) for key, offset in target.items()}


def sentences(attributions: Attributions) -> Iterator[str]:
    labels: dict[tuple[str, bool, str], list[str]] = {}
    for (label, scale), found in attributions.items():
        if found.owner != NEITHER:
            labels.setdefault((scale, found.target.value < 0, _whose(found)), []).append(label)
    for (scale, too_high, whose), names in sorted(labels.items()):
        direction = "high" if too_high else "low"
        yield f"{_SUBJECTS[scale]} are too {direction} for {text.listing(names)}; {whose}."
    if attributions and not labels:
        yield "No label’s risks are shown to be too high or too low on average."


def export(attributions: Attributions) -> pd.DataFrame:
    return pd.DataFrame(
        {"label": label, "calibration": scale, "part": name}
        | {"value": part.value, "lower": part.lower, "upper": part.upper, "belongs_to": found.owner}
        for (label, scale), found in attributions.items()
        for name, part in (("target", found.target), ("model", found.model), ("site", found.site))
        if part
    )


def report_table(attributions: Attributions) -> Table:
    def shown(offset: NormalEstimate | None) -> str:
        return (
            text.interval(offset.value, offset.lower, offset.upper, 2, signed=True) if offset else text.ABSENT
        )

    rows = []
    for scale in _SUBJECTS:
        found_rows = [
            [label, found.owner, shown(found.target), shown(found.model), shown(found.site)]
            for (label, of), found in attributions.items()
            if of == scale
        ]
        rows += [[CALIBRATIONS[scale]], *found_rows] if found_rows else []
    note = (
        "Each offset is the shift in log odds that would make the mean risk the prevalence: negative where "
        "risks are too high. The model’s part is the offset at the source, and the site’s is the rest, "
        "which includes a change of prevalence. A part counts if its 95% interval excludes 0 and it "
        f"changes the odds by a factor of {TOLERATED_ODDS_RATIO} or more."
    )
    header = ["", "Belongs to", "Offset at the target", "The model’s part", "The site’s part"]
    return Table(header, rows, "Whose miscalibration it is.", note, text_columns=2)


def _whose(found: InterceptDecomposition) -> str:
    if found.owner != UNSETTLED:
        return f"that belongs to {found.owner}"
    reason = "too few cases" if found.model else "no source to compare with"
    return f"with {reason}, that cannot be laid to the model or to the new site"


def _offsets(site: Site, calibrators: Calibrators) -> dict[tuple[str, str], NormalEstimate]:
    """By output and calibration. It needs cases and controls here."""
    offsets = {}
    parts = [part for part in map(Scores.of, site.predictions.targets) if isinstance(part, BinaryScores)]
    for part in parts:
        rows = site.predictions.frame.dropna(subset=part.truth_column)
        calibrated, patient = calibrated_log_odds(calibrators, rows), patient_codes(rows["patient_id"])
        for output, case, raw in zip(part.outputs, part.target.classes or [1], part.raw(rows).T, strict=True):
            y = (rows[part.truth_column] == case).to_numpy(float)
            scales = {RAW: Risk.of_probability(raw).log_odds, REGISTERED: calibrated.get(output)}
            for scale, log_odds in scales.items():
                if log_odds is not None and 0 < y.sum() < len(y):
                    offsets[output, scale] = calibration_intercept(y, log_odds, patient)
    return offsets
