"""Apart from the statistics, so that reading a decision imports none of them."""

from enum import StrEnum


class Verdict(StrEnum):
    REFUSED = "refused"  # the gravest comes first
    UNDECIDED = "undecided"
    PASSED = "passed"
