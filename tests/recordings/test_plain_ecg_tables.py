"""The quick reader of plain tables, beside the general one."""

import numpy as np
import pytest

from chordae.recordings.ecg import sample_table
from chordae.recordings.ecg.leads import LEADS


@pytest.mark.parametrize(("separator", "newline"), [(",", "\n"), ("\t", "\r\n")])
@pytest.mark.parametrize("style", ["%.3f", "%.17g", "%+.4e"])
def test_both_readers_agree(tmp_path, separator, newline, style):
    names = ["time (s)", *(f"{lead} [mV]" for lead in LEADS)]
    rows = np.c_[np.arange(40) / 250, np.random.default_rng(0).normal(0, 2, (40, 12))]
    np.savetxt(
        path := tmp_path / "ecg.txt", rows, style, separator, newline, separator.join(names), comments=""
    )
    quick, general = sample_table._plain_columns(path), sample_table._any_columns(path, names[1:])
    assert (quick.headings, quick.rate, general.rate) == (general.headings, 250, 250)
    np.testing.assert_equal(quick.leads, general.leads)


@pytest.mark.parametrize(
    "text",
    ["I,II\n1,2\n\n3,4\n", "I,II\n1,\n3,4\n", "I\tII\n1,5\t2\n3\t4\n", "I,I\n1,2\n3,4\n", "I,II\n1,2\n3"],
)
def test_anything_unusual_is_left_to_the_general_reader(tmp_path, text):
    (path := tmp_path / "ecg.csv").write_text(text)
    assert sample_table._plain_columns(path) is None
