"""The gate's verdict. It is apart from the statistics, so that reading a decision imports none of them."""

from enum import StrEnum


class Verdict(StrEnum):
    REFUSED = "refused"  # the gravest comes first
    UNDECIDED = "undecided"
    PASSED = "passed"

    @classmethod
    def of(cls, *, holds: bool, fails: bool) -> "Verdict":
        """By what was shown, which may be neither."""
        return cls.PASSED if holds else cls.REFUSED if fails else cls.UNDECIDED
