"""An examination's volumes and ejection fraction, from the ED and ES cavities of its apical views."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from chordae_pipelines.echo_seg.measurement.simpson import Discs, volume

BIPLANE, UNSTATED, NONE = "biplane", "single plane, view not stated", "none"
_SINGLE_PLANE = {2: "single plane, 2CH", 4: "single plane, 4CH", None: UNSTATED}
ATRIAL_VOLUME = "atrial_volume_ml"
PLAUSIBLE_FRACTIONS = (5, 90)  # per cent
_APICAL = re.compile(r"(?:A|AP|APICAL)?(2|4|TWO|FOUR)(?:C|CH|CHAMBERS?)?(?:VIEW)?")


@dataclass(frozen=True)
class Contraction:
    chambers: int | None  # that its view shows, or None where the view is not stated
    ed: Discs
    es: Discs
    in_mm: bool
    atrium: Discs | None = None  # at ES, when it is fullest


def chambers_in(view: str) -> int | None:
    """2 or 4, or None for any other view, where the method of discs does not hold."""
    named = _APICAL.fullmatch(re.sub(r"[\W_]", "", view.upper()))
    return (2 if named[1] in ("2", "TWO") else 4) if named and not named[0].isdigit() else None


def measured(contractions: Sequence[Contraction]) -> list[Contraction]:
    """The first of each apical view, or else the only one. Of several unnamed ones, any may be wrong."""
    first = {each.chambers: each for each in reversed(contractions)}
    named = [first[chambers] for chambers in (4, 2) if chambers in first]
    return named or (list(contractions) if len(contractions) == 1 else [])


def is_implausible(ef_percent: float) -> bool:
    """A fraction that is missing is not."""
    return ef_percent < PLAUSIBLE_FRACTIONS[0] or ef_percent > PLAUSIBLE_FRACTIONS[1]


def volumes_and_ef(contractions: Sequence[Contraction]) -> dict[str, Any]:
    """Without a spacing there is still an ejection fraction."""
    views = measured(contractions)
    if not views:
        return {"method": NONE, "edv_ml": math.nan, "esv_ml": math.nan, "ef_percent": math.nan}
    in_mm = all(view.in_mm for view in views)
    # Pixels of unknown size are made to agree by the long axis, which both views share.
    scales = [1.0 if in_mm else 1 / max(view.ed.length, 1) for view in views]
    edv = volume(*(view.ed.scaled(scale) for view, scale in zip(views, scales, strict=True)))
    esv = volume(*(view.es.scaled(scale) for view, scale in zip(views, scales, strict=True)))
    to_ml = 1e-3 if in_mm else math.nan
    return {
        "method": BIPLANE if len(views) == 2 else _SINGLE_PLANE[views[0].chambers],
        "edv_ml": edv * to_ml,
        "esv_ml": esv * to_ml,
        "ef_percent": 100 * (1 - esv / edv) if edv else math.nan,
    }


def atrial_volume(contractions: Sequence[Contraction]) -> float:
    """In ml, from the views that give the ejection fraction. Each needs an atrium and a spacing."""
    views = measured(contractions)
    atria = [view.atrium for view in views if view.atrium and view.in_mm]
    return volume(*atria) / 1000 if views and len(atria) == len(views) else math.nan
