"""Reads `params.yaml` as plain values, and checks the names of its studies."""

import re
from datetime import date
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from chordae.core.errors import InputError

# Names become folders, DVC stages and MLflow names.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")


def read_params(path: Path) -> dict[str, Any]:
    """Read as DVC reads it, by YAML 1.2: `1e-4` is a number and `no` is text."""
    try:
        studies = YAML(typ="safe").load(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text: save it as UTF-8.") from None
    except YAMLError as error:
        raise InputError(f"{path.name} is not valid YAML: {error}") from None
    if not isinstance(studies, dict) or not studies:
        raise InputError(f"{path.name} holds no study: each top-level key names one.")
    _refuse_dates(studies, path.name + ": ")
    return studies


def _refuse_dates(values: object, place: str) -> None:
    """DVC crashes on a YAML date."""
    if isinstance(values, date):
        raise InputError(f'{place.rstrip(".")}: put the date in quotes, as "{values}".')
    if isinstance(values, dict | list):
        for key, value in values.items() if isinstance(values, dict) else enumerate(values):
            _refuse_dates(value, f"{place}{key}.")


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot be a name: use a letter, then letters, digits, - and _.")
