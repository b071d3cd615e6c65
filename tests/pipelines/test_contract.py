"""The contract, over the pipelines of this repository and the example."""

import pytest

from chordae.contract import *  # noqa: F403

pytestmark = [pytest.mark.study, pytest.mark.slow]
