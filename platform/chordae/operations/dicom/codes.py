"""Terms as DICOM's codes, and text within its limits."""

import re

from highdicom.sr import CodedConcept
from pydicom.sr.codedict import codes

from chordae.tasks.findings import Code, Term

PRIVATE_SCHEME = "99CHORDAE"
_SHORT_STRING, _LONG_STRING = 16, 64


def concept(term: Term) -> CodedConcept:
    """A private code's value is its whole text, since a meaning has room for only 64 characters."""
    if isinstance(term, Code):
        return CodedConcept.from_code(getattr(getattr(codes, term.scheme), term.keyword))
    code = CodedConcept(_one_value(term), PRIVATE_SCHEME, long_string(term))
    if len(code.get("CodeValue", "").encode()) > _SHORT_STRING:  # highdicom counts characters
        code.LongCodeValue = code.CodeValue
        del code.CodeValue
    return code


def long_string(text: str) -> str:
    """Cut to 64 bytes, since many readers count those and not characters."""
    encoded = _one_value(text).encode()
    if len(encoded) <= _LONG_STRING:
        return encoded.decode()
    return encoded[: _LONG_STRING - 3].decode(errors="ignore") + "..."


def _one_value(text: str) -> str:
    """A backslash would start a second."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", text).replace("\\", "/")
