"""Small files that unpack to gigabytes are refused by a process that has no room for them."""

import gzip
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.xml.constants import SHARED_STRINGS

from chordae.tables.reading import read_table

CAPPED = """
import json, resource, psutil, pyarrow, chordae.tables.workbook
from pathlib import Path
from chordae.tables.reading import read_table
pyarrow.set_memory_pool(pyarrow.system_memory_pool())  # the others reserve addresses by the gigabyte
pyarrow.set_cpu_count(1), pyarrow.set_io_thread_count(1)
held = psutil.Process().memory_info().vms
resource.setrlimit(resource.RLIMIT_AS, (held + 600 * 2**20, resource.RLIM_INFINITY))
outcomes = {}
for path in sorted(Path().iterdir()):
    try:
        outcomes[path.name] = str(read_table(path).frame.shape)
    except Exception as error:
        outcomes[path.name] = repr(error)
print(json.dumps(outcomes))
"""
MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
HEADER = '<row><c t="inlineStr"><is><t>a</t></is></c><c t="inlineStr"><is><t>b</t></is></c></row>'


def repeated(text, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [text])


def parquet(values, times=1, **options):
    def write(path):
        table = pa.table({"a": values()})
        with pq.ParquetWriter(path, table.schema, store_schema=False, compression="zstd", **options) as file:
            for _ in range(times):
                file.write_table(table)

    return write


def workbook(rows="", after="", strings="<si><t>a</t></si>", styles=None):
    def write(path):
        book = openpyxl.Workbook()
        book.active["A1"] = "a"
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        sheet = f"<sheetData>{HEADER}{rows}</sheetData>{after}"
        parts["xl/worksheets/sheet1.xml"] = f"<worksheet {MAIN}>{sheet}</worksheet>"
        parts["xl/sharedStrings.xml"] = f"<sst {MAIN}>{strings}</sst>"
        listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/>'
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", f"{listed}</Types>")
        if styles:
            parts["xl/styles.xml"] = f"<styleSheet {MAIN}><cellXfs>{styles}</cellXfs></styleSheet>"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in parts.items():
                archive.writestr(name, content)

    return write


def gzipped(path, line, times):
    path.write_bytes(gzip.compress(line * times, 1) if times < 200 else gzip.compress(line) * times)


LONG = f"<si><t>{'x' * 30_000}</t></si>"
FILES = {
    "dictionary.parquet": parquet(lambda: repeated("x" * 400_000, 8192)),
    "nested dictionary.parquet": parquet(
        lambda: pa.ListArray.from_arrays([0, 8192], repeated("x" * 400_000, 8192))
    ),
    "runs.parquet": parquet(
        lambda: pa.ListArray.from_arrays([0, 5_000_000], np.zeros(5_000_000, np.int8)), 8
    ),
    "prefixes.parquet": parquet(
        lambda: pa.array(["x" * 100_000] * 500), 22, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"
    ),
    "one cell.parquet": parquet(lambda: pa.array(["x" * (2**27 + 1)]), write_statistics=False),
    "shared string.xlsx": lambda path: workbook('<row><c t="s"><v>0</v></c></row>' * 50_000, strings=LONG)(
        path
    ),
    "long string.xlsx": lambda path: workbook(strings=f"<si><t>{'x' * 2**22}</t></si>")(path),
    "merged.xlsx": lambda path: workbook(
        '<row><c t="s"><v>0</v></c></row>' + '<row><c r="B3"><v>1</v></c></row>' * 50_000,
        '<mergeCells><mergeCell ref="A2:A1048576"/></mergeCells>',
        LONG,
    )(path),
    "long row.xlsx": lambda path: workbook(f"<row>{'<c/>' * 5_000_000}</row>")(path),
    "styles.xlsx": lambda path: workbook(styles="<xf/>" * 3_000_000)(path),
    "wide.csv.gz": lambda path: gzipped(path, b"a," * 500_000 + b"a\n", 99),
    "carriage returns.csv.gz": lambda path: gzipped(path, b"a\r" * 100_000, 200),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expansion")
    for name, write in FILES.items():
        write(folder / name)
        assert (folder / name).stat().st_size < 2**20
    # Under the suite's own settings, the allocator would keep what each file before had freed.
    usual = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], cwd=folder, env=usual, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", FILES)
def test_it_is_refused_before_it_is_unpacked(outcomes, name):
    assert "the table is too large" in outcomes[name]


@pytest.mark.parametrize(
    "options",
    [{}, {"use_dictionary": False}, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}],
)
def test_ordinary_text_is_read_in_each_encoding(tmp_path, options):
    names = [f"patient {number % 700}" for number in range(20_000)]
    pq.write_table(pa.table({"a": names}), tmp_path / "table.parquet", row_group_size=9000, **options)
    assert read_table(tmp_path / "table.parquet").text("a").tolist() == names


def test_nested_columns_are_read(tmp_path):
    columns = {
        "list": [["a", None], None],
        "struct": [{"a": "b", "c": 1}, None],
        "map": pa.array([[("k", "v")], None], pa.map_(pa.string(), pa.string())),
        "a.b": ["c", "d"],
    }
    pq.write_table(pa.table(columns), tmp_path / "table.parquet")
    found = read_table(tmp_path / "table.parquet").frame.loc[1].tolist()
    assert found == ["['a', None]", "{'a': 'b', 'c': 1}", "[('k', 'v')]", "c"]
