"""The quick reader of plain tables, beside the general one."""

import numpy as np
import pandas as pd
import pytest

from chordae.recordings.ecg import sample_table
from chordae.recordings.ecg.leads import LEADS
from chordae.recordings.ecg.table_layout import title_and_header


def quickly(path):
    title, header = title_and_header(path.read_bytes())
    return sample_table._plain_columns(path, len(title), header), header


@pytest.mark.parametrize(
    ("above", "options"),
    [
        ("", {"index": False}),
        ("\ufeff", {"sep": "\t", "lineterminator": "\r\n", "float_format": "%+.4e"}),
        ("Sampling rate: 250 Hz\n\n", {"sep": ";", "decimal": ",", "float_format": "%.3f"}),
        ("# ", {"index": False, "lineterminator": ", \n"}),
        ("", {"quoting": 1}),
    ],
)
def test_both_readers_agree(tmp_path, above, options):
    names = ["t/s", *(f"{lead} [µV]" for lead in LEADS)]
    rows = np.c_[np.arange(40) / 250, np.random.default_rng(0).normal(0, 2, (40, 12))]
    (path := tmp_path / "ecg.csv").write_text(
        above + pd.DataFrame(rows, columns=names).to_csv(**options), "utf-8"
    )
    quick, header = quickly(path)
    general = sample_table._any_columns(path, header)
    assert (quick.rate, general.rate) == (250, 250)
    np.testing.assert_equal(quick.leads, general.leads)


@pytest.mark.parametrize(
    "text",
    [
        "I,II,V1,V2\n1,2,3,4\n\n1,2,3,4",
        "I,II,V1,V2\n1,,3,4\n1,2,3,4",
        "I,II,V1,V2\n1,2,3,4\n1,2,3",
        "I,II,V1,V2\n0,1,2,3,4\n1,1,2,3,4",
        "I,II,V1,V2,\n0,1,2,3,4\n1,1,2,3,4",
        "I,I,V1,V2\n1,2,3,4\n1,2,3,4",
        "I;II;V1;V2\n1.250;2;3;4\n1;2;3;4",
        "I\tII\tV1\tV2\n0.5\t1,250\t3\t4\n1\t2\t3\t4",
    ],
)
def test_anything_unusual_is_left_to_the_general_reader(tmp_path, text):
    (path := tmp_path / "ecg.csv").write_text(text)
    assert quickly(path)[0] is None
