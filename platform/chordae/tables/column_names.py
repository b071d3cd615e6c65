"""What a column's name says about its values."""

import re
import unicodedata
from functools import lru_cache

AGE, SEX = DEMOGRAPHICS = ("age", "sex")

_WHOSE = r"(?:(?:patients?|pat|pt|subject|participant)(?: s)? ?)?"
_WHEN = "ecg|ekg|echo|exam|examination|scan|study|visit|acquisition|admission|enroll?ment|baseline|inclusion"
_YEARS = r"(?: ?(?:in )?(?:years?|yrs?|y))?"
# The closest spelling first, so that a table with both `Patient sex` and `Gender` is in no doubt.
_SPELLINGS = {
    AGE: (
        rf"{_WHOSE}(?:age|alter|edad){_YEARS}",
        rf"{_WHOSE}age (?:at )?e[ck]g{_YEARS}",
        rf"{_WHOSE}age (?:at )?(?:{_WHEN}){_YEARS}",
    ),
    SEX: tuple(
        # What follows may be the codes, as in `Sex (M/F)` or `Gender (1=male, 2=female)`.
        rf"{_WHOSE}(?:{words})(?: (?:m|f|male|female|\d)){{0,4}}"
        for words in ("(?:biological |birth )?sex(?: (?:assigned )?at birth)?|sex[eo]|geschlecht", "gender")
    ),
}
_VERSION = "version|software|firmware|release"
_GROUPING = (
    "site|cent(?:er|re|ro)|zentrum|hospital|clinic|institution|facility|department|ward|location|region|"
    "country|zip|(?:zip|post)code|device|scanner|machine|probe|vendor|manufacturer|model|operator|"
    "sonographer|reader|race|ethnicity|batch|cohort"
)
# As in `days in hospital`, `LOS hospital` or `QTc machine`, which are amounts.
_AMOUNT = (
    "n|of|in|to|at|from|per|since|days|hours|years|time|distance|count|number|score|risk|los|stay|age|"
    "ef|lvef|fraction|hr|rate|pr|qrs|qtc?|interval|duration|volume|size|depth"
)


@lru_cache(maxsize=2**12)
def demographic(name: str) -> tuple[int, str] | None:
    """How remote the spelling is, from 0, and whether it spells `age` (in years) or `sex`."""
    words = _words(name)
    return next(
        (
            (rank, meaning)
            for meaning, spellings in _SPELLINGS.items()
            for rank, spelling in enumerate(spellings)
            if re.fullmatch(spelling, words)
        ),
        None,
    )


def meaning_of(name: str) -> str | None:
    """`age` or `sex`, for any of their usual spellings."""
    return found[1] if (found := demographic(name)) else None


def names_codes(name: str) -> bool:
    """Whether numbers under this name, such as `site` or `Centre no.`, are names and not amounts."""
    words = _words(name)
    if re.fullmatch(rf"(?:.* )?(?:{_GROUPING}|{_VERSION})?(?:id|code)", words):
        return True
    ending = rf"(?:.* )?(?:{_GROUPING}|{_VERSION}) ?(?:no|nr|num|number)?"
    return bool(re.fullmatch(ending, words)) and not re.search(rf"\b(?:{_AMOUNT}) ", words)


def names_versions(name: str) -> bool:
    return bool(re.search(_VERSION, _words(name)))


def names_regions(name: str) -> bool:
    return bool(re.search(r"(?:regions?|\bcontinents?|country)\b", _words(name)))


def names_angles(name: str) -> bool:
    return bool(re.search(r"(?<!long )(?<!short )(?<!prophyl)axis|angle|\bdeg(?:rees)?\b", _words(name)))


@lru_cache(maxsize=2**12)
def _words(name: str) -> str:
    """`patient age years` for `PatientÂge (years)`."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain))).casefold()
