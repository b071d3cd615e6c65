from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from chordae.cohort.joining import join_labels
from chordae.cohort.manifest import read_manifest
from chordae.core.errors import InputError
from chordae.tables.reading import read_table

SAMPLES = Path(__file__).with_name("samples") / "rounded-ids"


def test_identifiers_that_excel_rounded_are_refused_by_row():
    with pytest.raises(InputError, match=r"'patient_id', row 2 \('1.23457E\+11'\), row 3.*digits are lost"):
        read_manifest(SAMPLES / "manifest.csv")
    assert read_manifest(SAMPLES / "expected.csv").text("patient_id").nunique() == 4


@pytest.mark.parametrize("column", ["Patient ID", "exam_id"])
@pytest.mark.parametrize(
    ("suffix", "values"),
    [
        ("csv", ["1,23457E+11"]),
        ("csv", ["2E+11"]),
        ("csv", ["1.2345678901234568e+17"]),
        ("csv", ["123457000000", "223457000000"]),
        ("csv", ["123456789012345000", "123456789012346000"]),
        ("excel", [1234567890123450.0]),
        ("parquet", [float(2**53 + 2)]),
        ("parquet", np.float32([20_000_001])),
    ],
)
def test_so_are_those_that_any_format_rounded(tmp_path, column, suffix, values):
    path = tmp_path / f"table.{suffix.replace('excel', 'xlsx')}"
    getattr(pd.DataFrame({column: values, "amount": values}), f"to_{suffix}")(path, index=False)
    with pytest.raises(InputError, match="digits are lost"):
        read_table(path)


@pytest.mark.parametrize(
    ("suffix", "values"),
    [
        ("csv", ["1E5", "12E+", "1e+05", "A1.2E+11"]),
        ("csv", ["100000000000", "100000000001"]),
        ("csv", ["123456789012345000"]),
        ("excel", [123456789012345]),
        ("excel", ["1234567890123456789"]),
        ("parquet", [2**62 + 1]),
    ],
)
def test_whole_identifiers_and_large_amounts_are_read(tmp_path, suffix, values):
    path = tmp_path / f"table.{suffix.replace('excel', 'xlsx')}"
    getattr(pd.DataFrame({"patient_id": values, "amount": 1.5e17}), f"to_{suffix}")(path, index=False)
    table = read_table(path)
    assert table.text("patient_id").tolist() == list(map(str, values))
    assert set(table.numbers("amount")) == {1.5e17}


def test_the_key_of_a_join_is_checked_too(tmp_path):
    (tmp_path / "labels.csv").write_text("MRN,tb\n1,0\n1.23457E+11,1\n")
    with pytest.raises(InputError, match=r"'MRN', row 3.*digits are lost"):
        join_labels(SAMPLES, tmp_path / "labels.csv", "MRN", tmp_path / "out.csv")
