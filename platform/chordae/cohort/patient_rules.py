"""Whose each recording is, where no table says so. A patient taken for several would leak across splits."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from chordae.cohort.folder_roles import Place
from chordae.cohort.folders import infer_patients, patient_in_name
from chordae.core.errors import InputError
from chordae.recordings.files import without_gz

_ADVICE = (
    "Say whose each file is with --patient: `folder`, `file` if each is a patient of its own, or a "
    "pattern that finds the patient in its name, such as '{pattern}'."
)
_UP_TO_A_NUMBER = [r"^\D*\d+" + r"\D+\d+" * more for more in range(3)]
_UP_TO_A_COUNT = r"^\D+(?=[-_ ]\d+$)"
_COUNTER = re.compile(r"(?:image|img|im|frame|clip|scan|video|ecg)?[-_ (]*\d+\)?", re.IGNORECASE)
_HASH = re.compile(r"(?=.*[a-z])(?:0x)?[\da-f-]{14,}", re.IGNORECASE)  # as EchoNet's names are, and UUIDs
_PATIENT = re.compile(r"(?:p|pt|pat|patient|person|sub|subject|case)[-_ ]?\d+", re.IGNORECASE)
_EACH_FILE = (
    "warning: each file that names no patient was taken for one of its own. If some patient has several, "
    "they will fall into different splits and flatter the model: give --patient, or correct the column "
    "patient_id."
)


def patients_of(
    folder: Path, places: Mapping[PurePosixPath, Place], rule: str | None
) -> tuple[dict[PurePosixPath, str], str]:
    """Each recording's patient, and a line that says how they were found."""
    rests = {path: place.rest for path, place in places.items()}
    if rule == "file":
        return _own_patients(rests, merge=False), "Each file is a patient of its own, as --patient says."
    if rule:
        found = {path: _by_rule(folder, path, rule) for path in places}
    elif all(place.patient for place in places.values()):
        found = {path: str(place.patient) for path, place in places.items()}
    elif any(len(rest.parts) > 1 or patient_in_name(rest) for rest in rests.values()):
        advice = _ADVICE.format(pattern="^[^_]+")
        if loose := [
            path for path, rest in rests.items() if len(rest.parts) == 1 and not patient_in_name(rest)
        ]:
            raise InputError(f"{folder / loose[0]}: unlike the others, this path names no patient. {advice}")
        if any(len(rest.parts) > 2 for rest in rests.values()):
            advice = f"Give --folders patients if the outermost folders name them. Otherwise: {advice}"
        found = dict(
            zip(rests, infer_patients(folder, list(rests.values()), list(rests), advice), strict=True)
        )
        _refuse_batches(folder, found)
    else:
        _refuse_siblings(folder, rests)
        return _own_patients(rests, merge=True), _EACH_FILE
    path, patient = next(iter(found.items()))
    said = f"Patients were read from the paths: {path} is of {patient!r}. If that is wrong, give --patient."
    return {path: unicodedata.normalize("NFC", patient) for path, patient in found.items()}, said


def _by_rule(folder: Path, path: PurePosixPath, rule: str) -> str:
    if rule == "folder":
        return (folder.resolve() / path).parent.name
    try:
        found = re.search(rule, without_gz(path).stem)
    except re.error as error:
        raise InputError(
            f"--patient {rule!r} is not file, folder or a regular expression: {error}."
        ) from None
    if not found or not (patient := found[1 if found.re.groups else 0]):
        raise InputError(f"{folder / path}: --patient {rule!r} finds no patient in this name.")
    return patient


def _own_patients(rests: Mapping[PurePosixPath, PurePosixPath], *, merge: bool) -> dict[PurePosixPath, str]:
    """With `merge`, a name that recurs is one patient, unless it only counts files, as 1.png does."""
    named = defaultdict(list)
    for path, rest in rests.items():
        named[unicodedata.normalize("NFC", without_gz(rest).stem)].append(path)
    return {
        path: name
        if len(paths) == 1 or (merge and not _COUNTER.fullmatch(name))
        else str(path.with_name(rests[path].name))
        for name, paths in named.items()
        for path in paths
    }


def _refuse_batches(folder: Path, patients: Mapping[PurePosixPath, str]) -> None:
    """A folder that holds P1.png and P2.png is a year, a site or a batch, and they may be in others too."""
    first: dict[str, tuple[str, PurePosixPath]] = {}
    for path, patient in patients.items():
        if (named := _PATIENT.match(path.name)) and not _PATIENT.match(patient):
            other, other_path = first.setdefault(patient, (named[0].casefold(), path))
            if other != named[0].casefold():
                raise InputError(
                    f"{folder}: {other_path} and {path} may be of two patients, and not both of {patient!r}. "
                    + _ADVICE.format(pattern=_UP_TO_A_NUMBER[0])
                )


def _refuse_siblings(folder: Path, rests: Mapping[PurePosixPath, PurePosixPath]) -> None:
    """Names may share a patient: a number, as in P1_a and P1_b, or a word, as in john_1 and mary_1."""
    stems = {without_gz(rest).stem: path for path, rest in rests.items()}
    stems = {stem: path for stem, path in stems.items() if not _HASH.fullmatch(stem)}

    def groups(pattern: str) -> list[list[PurePosixPath]]:
        found = defaultdict(list)
        for stem, path in stems.items():
            found[start[0] if (start := re.match(pattern, stem)) else stem].append(path)
        return list(found.values())

    # A number that starts every name, such as a year, tells nobody apart. Nor does a folder's only word.
    numbered = next((each for each in _UP_TO_A_NUMBER if len(groups(each)) > 1), _UP_TO_A_NUMBER[-1])
    shared = [paths for paths in groups(_UP_TO_A_COUNT) if len(paths) > 1]
    worded = shared if len(shared) > len({paths[0].parent for paths in shared}) else []
    for pattern, found in ((numbered, groups(numbered)), (_UP_TO_A_COUNT, worded)):
        if siblings := next((paths for paths in found if len(paths) > 1), None):
            advice = _ADVICE.format(pattern=pattern)
            raise InputError(f"{folder}: {siblings[0]} and {siblings[1]} may be of one patient. {advice}")
