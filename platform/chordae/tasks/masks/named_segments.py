"""Finds a study's structures in masks that name theirs, such as COCO files and DICOM SEGs."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from chordae.core.errors import first_few
from chordae.recordings.masks.segments import Segments
from chordae.tasks.masks.faults import EMPTINESS, LABELS, LEFT_OUT, FaultError, Notes
from chordae.tasks.masks.params import Masks


@dataclass(frozen=True)
class NamedSegments:
    """Serves one cohort, since a structure that is chosen by value must have one name in all its files."""

    params: Masks
    _first_names: dict[str, str] = field(default_factory=dict)  # by structure

    def masks(self, file: Segments, frames: Sequence[int], notes: Notes) -> Iterator[tuple[int, np.ndarray]]:
        """Each frame's are bool (structures, height, width). Of a sequence, only frames that have any."""
        chosen = self._chosen(file.names, notes)
        used = {value for values in chosen.values() for value in values}
        for frame in frames:
            held = set(file.held.get(frame, ()))
            causes = [
                f"{file.names[at]} is {why}" for at, why in file.unusable.get(frame, {}).items() if at in used
            ]
            if len(frames) == 1 and causes:
                raise FaultError(EMPTINESS, f"in frame {frame}, {causes[0]}")
            if causes and held & used:  # the frame would teach that those structures are absent
                notes.add(("Partly drawn frames are left out", causes[0]))
            if causes or not (held & used or len(frames) == 1):
                continue
            notes |= {(LEFT_OUT, file.names[value]) for value in held - used}
            masks = np.stack([file.union(frame, values) for values in chosen.values()])
            if masks.any() or len(frames) == 1:
                yield frame, _apart(masks, list(chosen), notes)

    def _chosen(self, names: dict[int, str], notes: Notes) -> dict[str, list[int]]:
        """A structure's name comes before its value, since tools number the structures of each file anew."""
        params, chosen = self.params, {}
        for structure in params.values:
            for words in (params.drawn_as.get(structure, ()), [structure]):
                wanted = set(map(_plain, words))
                if found := [value for value, name in names.items() if _plain(name) in wanted]:
                    break
            chosen[structure] = found
        taken = [value for values in chosen.values() for value in values]
        if len(set(taken)) < len(taken):
            raise FaultError(
                LABELS, f"two structures are both the mask's {names[max(taken, key=taken.count)]}"
            )
        for structure, value in params.values.items():
            if structure in params.drawn_as:
                continue
            if not chosen[structure] and value in names and value not in taken:
                chosen[structure] = [value]
                notes.add(("Chosen by value", f"{structure} is {names[value]} ({value})"))
            if chosen[structure]:
                self._require_one_name(structure, names[chosen[structure][0]])
        if names and not any(chosen.values()):
            listed = first_few([f"{name} ({value})" for value, name in names.items()])
            raise FaultError(LABELS, f"the mask has none of the study's structures, only {listed}")
        return chosen

    def _require_one_name(self, structure: str, name: str) -> None:
        if _plain(first := self._first_names.setdefault(structure, name)) != _plain(name):
            raise FaultError(
                LABELS,
                f"the value {self.params.values[structure]} would be {name} here, and {first} in an earlier "
                f"mask: choose by name, as in --label '{structure}={first}'",
            )


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


def _apart(masks: np.ndarray, structures: list[str], notes: Notes) -> np.ndarray:
    """A network gives a pixel to one structure. So a wall that is drawn round its cavity becomes a ring."""
    taken = np.zeros_like(masks[0])
    for at in np.argsort(masks.sum(axis=(1, 2)), kind="stable"):
        if (masks[at] & taken).any():
            notes.add(("Cut back where a smaller structure overlaps them", structures[at]))
        masks[at] &= ~taken
        taken |= masks[at]
    return masks
