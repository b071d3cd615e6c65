"""Whether predictions that are too high or too low at the target are the model's doing or the site's."""

from collections.abc import Iterator, Mapping

import pandas as pd

from chordae.evaluation.calibration_offset import NEITHER, UNSETTLED, InterceptDecomposition
from chordae.evaluation.delong import NormalEstimate
from chordae.report import formatting as text

Attributions = dict[tuple[str, str], InterceptDecomposition]  # by output and calibration
FILE = "attribution.csv"
HEADER = ["", "Belongs to", "Offset at the target", "The model’s part", "The site’s part"]


def sentences(attributions: Attributions, subjects: Mapping[str, str], noun: str) -> Iterator[str]:
    """`subjects` are by calibration, and `noun` is what is predicted, in the plural."""
    labels: dict[tuple[str, bool, str], list[str]] = {}
    for (label, scale), found in attributions.items():
        if found.owner != NEITHER:
            labels.setdefault((scale, found.target.value < 0, _whose(found)), []).append(label)
    for (scale, too_high, whose), names in sorted(labels.items()):
        direction = "high" if too_high else "low"
        yield f"{subjects[scale]} are too {direction} for {text.listing(names)}; {whose}."
    if attributions and not labels:
        yield f"No label’s {noun} are shown to be too high or too low on average."


def export(attributions: Attributions) -> pd.DataFrame:
    return pd.DataFrame(
        {"label": label, "calibration": scale, "part": name}
        | {"value": part.value, "lower": part.lower, "upper": part.upper, "belongs_to": found.owner}
        for (label, scale), found in attributions.items()
        for name, part in (("target", found.target), ("model", found.model), ("site", found.site))
        if part
    )


def table_row(label: str, found: InterceptDecomposition, digits: int = 2) -> list[str]:
    def shown(offset: NormalEstimate | None) -> str:
        if offset is None:
            return text.ABSENT
        return text.interval(offset.value, offset.lower, offset.upper, digits, signed=True)

    return [label, found.owner, shown(found.target), shown(found.model), shown(found.site)]


def _whose(found: InterceptDecomposition) -> str:
    if found.owner != UNSETTLED:
        return f"that belongs to {found.owner}"
    reason = "too few cases" if found.model else "no source to compare with"
    return f"with {reason}, that cannot be laid to the model or to the new site"
