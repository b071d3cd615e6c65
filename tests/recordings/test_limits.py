"""Files that claim, or unpack to, far more than the process may hold."""

import gzip
import json
import struct
import sys
import zlib

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from chordae.recordings.reading import read_frames
from chordae_pipelines.echo_hmil.cine_files import write_dicom
from support.commands import call

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
CINE = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
CAPPED = """
import json, resource, sys
from pathlib import Path
from chordae.cli.commands import inspect
from chordae.core.errors import InputError
from chordae.recordings import files
from chordae.recordings.pictures import dicom, itk_image, nifti  # so that the cap leaves out their libraries
from chordae.tables.reading import read_table

held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 400 * 2**20, resource.RLIM_INFINITY))
outcomes = {}
for path in Path().iterdir():
    try:
        (read_table if path.name.startswith("table") else inspect)(path)
    except (InputError, MemoryError) as error:
        outcomes[path.name] = repr(error)
print(json.dumps(outcomes))
"""


def claims(path, syntax=uid.ExplicitVRLittleEndian, change_frames=None, **tags):
    write_dicom(path, CINE, syntax)
    dataset = pydicom.dcmread(path)
    if change_frames:
        dataset.PixelData = encapsulate(
            change_frames(list(generate_frames(dataset.PixelData, number_of_frames=2)))
        )
    dataset.update(tags)
    dataset.save_as(path)


def patch(path, marker, offset, content):
    whole = path.read_bytes()
    at = whole.rindex(marker) + offset
    path.write_bytes(whole[:at] + content + whole[at + len(content) :])


def sparse(path, size):
    with path.open("ab") as file:
        file.truncate(size)


def huge_dicom_sides(path):
    claims(path, Rows=65535, Columns=65535)
    sparse(path, 2**30)


def huge_dicom_frames(path):
    claims(path, NumberOfFrames=2**31 - 1)


def huge_dicom_volume(path):
    claims(path, Rows=8000, Columns=8000, NumberOfFrames=1000)


def absent_dicom_pixels(path):
    claims(path, Rows=8000, Columns=8000, NumberOfFrames=20)


def absent_jpeg_pixels(path):
    claims(path, uid.JPEGBaseline8Bit, lambda frames: frames * 10, Rows=8000, Columns=8000, NumberOfFrames=20)


def huge_dicom_samples(path):
    claims(path, uid.RLELossless, Rows=8000, Columns=8000, SamplesPerPixel=15)


def huge_dicom_element(path):
    claims(path)
    patch(path, b"\xe0\x7f\x10\x00OB", 8, struct.pack("<I", 2**32 - 2))
    path.write_bytes(path.read_bytes()[:-100])


def huge_jpeg_2000(path):
    claims(path, uid.JPEG2000Lossless)
    patch(path, b"\xff\x4f\xff\x51", 8, struct.pack(">2I", 60_000, 60_000))


def deflated_dicom(path):
    dataset = deflated(path)
    start = 144 + dataset.file_meta.FileMetaInformationGroupLength
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    zeros = deflater.compress(bytes(2**24)) + deflater.flush(zlib.Z_FULL_FLUSH)
    path.write_bytes(path.read_bytes()[:start] + zeros * 256 + deflater.flush())


def deflated(path):
    claims(path)
    dataset = pydicom.dcmread(path)
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    dataset.save_as(path)
    return pydicom.dcmread(path)


def huge_nifti(path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((8000, 8000, 30_000))
    path.write_bytes(gzip.compress(header.binaryblock + bytes(100)))


def huge_metaimage(path):
    path.write_text("NDims = 3\nDimSize = 900 900 200000\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n")


def huge_jpeg(path):
    Image.fromarray(CINE[0]).save(path, "JPEG")
    patch(path, b"\xff\xc0\x00\x11", 5, struct.pack(">2H", 60_000, 60_000))
    sparse(path, 2**30)


def huge_file(path):
    claims(path)
    sparse(path, 5 * 2**30)


def table_of_many_rows(path):
    path.with_suffix(".csv.gz").write_bytes(gzip.compress(b"a\n") + gzip.compress(b"1\n" * 10**6) * 11)


def table_of_many_cells(path):
    rows = gzip.compress((b"1," * 999 + b"1\n") * 1000)
    path.with_suffix(".csv.gz").write_bytes(rows * 101)


CAUSES = {
    huge_dicom_sides: "8,192 pixels a side",
    huge_dicom_frames: "100,000 frames",
    huge_dicom_volume: "20 billion pixels",
    absent_dicom_pixels: "another number of frames",
    absent_jpeg_pixels: "frames of different sizes",
    huge_dicom_samples: "impossible size",
    huge_dicom_element: "truncated",
    huge_jpeg_2000: "frames of different sizes",
    deflated_dicom: "512 MiB once inflated",
    huge_nifti: "20 billion pixels",
    huge_metaimage: "100,000 frames",
    huge_jpeg: "8,192 pixels a side",
    huge_file: "more than 4 GiB",
    table_of_many_rows: "10,000,000 rows",
    table_of_many_cells: "100,000,000 cells",
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("huge")
    for write in CAUSES:
        write(folder / write.__name__)
    found = json.loads(call(folder, sys.executable, "-c", CAPPED).splitlines()[-1])
    return {name.partition(".")[0]: outcome for name, outcome in found.items()}


@pytest.mark.parametrize("write", CAUSES)
def test_the_refusal_names_the_limit_and_needs_little_memory(outcomes, write):
    assert CAUSES[write] in outcomes[write.__name__]


def test_a_deflated_dicom_file_of_ordinary_size_is_read(tmp_path):
    deflated(tmp_path / "cine")
    assert np.array_equal(read_frames(tmp_path / "cine"), CINE)
