import runpy
from types import SimpleNamespace

import pytest

from support.pages import ROOT


@pytest.fixture(scope="session")
def generator():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "generate.py")))
