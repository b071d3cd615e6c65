"""What a cart's or a reader's report says of pacing and of the recording's quality."""

import re
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

_CLAUSE_END = re.compile(r"[;|.,*\r\n]| -+ |\b(?:but|however|due to|because)\b")
# A denial reaches only over these words, so "no further analysis of a paced rhythm" denies no pacing.
_DENIABLE = (
    r"any|an?|or|nor|of|evidence|signs?|significant|obvious|definite|apparent|longer|electronic|demand"
    r"|atrial|(?:bi)?ventricular|a?v|dual|paced|pacing|pace ?makers?|spikes?|rhythm|motion|muscle|baseline"
    r"|artifacts?|limb|arm|leads?|electrodes?|reversal|reversed|defective|suboptimal"
)
_ABSENT = re.compile(
    rf"\b(?:no|not|non|without|absence)(?: (?:{_DENIABLE})\b)++(?! capture)"
    rf"|\b(?:(?:{_DENIABLE}|complexes|is|are) )+"
    r"(?:no longer|not (?:present|seen|detected)|absent|ruled out|none$|no$)"
    r"|\b(?:ha(?:s|ve) replaced|previously) .*"  # of an earlier ECG
)

_PACING = r"(?:paced|pacing|pace ?makers?)\b"
_KIND = r"(?:(?:electronic|demand|dual|chamber|sequential(?:ly)?|synchronous) )*"
_ANY_PACING = re.compile(rf"\b{_PACING}")
_VENTRICULAR = re.compile(
    rf"(?:ventricular(?:ly)?|\b(?:a|bi|l|r)?v)(?: (?:and|or) (?:atrial|a))? {_KIND}{_PACING}"
    rf"|\b(?:dual|sequential|bundle|branch|branch area) pac(?:ed|ing)"
    rf"|{_PACING} (?:(?:in|of) the )?(?:right |left )?ventric(?:le|ular (?:rhythm|complex|beat))"
)
_ATRIAL = re.compile(
    rf"\batrial(?:ly)? {_KIND}{_PACING}|{_PACING} (?:(?:in|of) the )?atri(?:um|al (?:rhythm|complex|beat))"
)
_ABBREVIATED_ATRIAL = re.compile(r"\ba-(?=pac)")  # "A-paced", and not "a paced rhythm"
_HEARTS_OWN = re.compile(r"(?:wandering|shifting|ectopic|junctional|nodal|sinus) (?:atrial )?pace ?maker")

_POOR_QUALITY = re.compile(
    r"poor (data )?quality|poor ecg|technically limited|uninterpretable|cannot be interpreted"
    r"|defective|suboptimal|(?<!pacing )(?<!pacemaker )artifact"
)
# Neither "reversible ischemia" nor "reversed R wave progression" is a fault of the recording.
_LEAD_REVERSAL = re.compile(
    r"reversal|(lead|electrode)s? (are |were )?reversed|reversed (\w+ )?(lead|electrode)"
)


class _Mentions(NamedTuple):
    pacing: bool
    atrial: bool
    ventricular: bool
    poor_quality: bool
    lead_reversal: bool


def findings_of(reports: pd.Series) -> pd.DataFrame:
    """paced, poor_quality and lead_reversal, each 1 or 0, or empty where there is no report."""
    distinct = reports.dropna().unique()
    found = pd.DataFrame(
        map(_findings, distinct), distinct, ["paced", "poor_quality", "lead_reversal"], float
    )
    return found.reindex(reports).set_axis(reports.index)


def _findings(report: str) -> tuple[bool, bool, bool]:
    """Pacing in no stated chamber counts as ventricular, which most pacing is."""
    said = _Mentions(*map(any, zip(*map(_mentions, _CLAUSE_END.split(report.lower())), strict=True)))
    return said.ventricular or (said.pacing and not said.atrial), said.poor_quality, said.lead_reversal


@lru_cache(maxsize=2**14)  # carts build their reports from a few thousand clauses
def _mentions(clause: str) -> _Mentions:
    words = " ".join(re.findall(r"\w+", _ABBREVIATED_ATRIAL.sub("atrial ", clause)))
    present = _HEARTS_OWN.sub("", _ABSENT.sub(";", words))
    patterns = (_ANY_PACING, _ATRIAL, _VENTRICULAR, _POOR_QUALITY, _LEAD_REVERSAL)
    return _Mentions(*(bool(pattern.search(present)) for pattern in patterns))
