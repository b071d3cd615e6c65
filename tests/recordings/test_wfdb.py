import shutil

import numpy as np
import pytest
import wfdb

from chordae.cohort.folders import scan_folder
from chordae.recordings.ecg.leads import LEADS
from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.files import content_hash, files_of
from chordae.recordings.recording import UnreadableRecordingError
from recordings.samples import SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")
ECGS = SAMPLES / "signals"
EXPECTED = read_ecg(ECGS / "expected.hea").millivolts


def write(folder, name, samples=slice(None), order=range(12), storage="16", gain=200):
    """By the wfdb package."""
    count, signal = len(order), EXPECTED[list(order), samples].T.astype(float)
    calibration = {"fmt": [storage] * count, "adc_gain": [gain] * count, "baseline": [3] * count}
    wfdb.wrsamp(
        name, 250, ["mV"] * count, [LEADS[at] for at in order], signal, write_dir=str(folder), **calibration
    )
    return folder / f"{name}.hea"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def segments(tmp_path):
    for file in ECGS.glob("segments*"):
        shutil.copy(file, tmp_path)
    return tmp_path / "segments.hea"


@pytest.mark.parametrize("name", ["no-length.hea", "segments.hea", "folder-prefix.hea"])
def test_a_sample_is_its_twin(name):
    assert content_hash(ECGS / name) == content_hash(ECGS / "expected.hea")


@pytest.mark.parametrize("storage", ["16", "212", "24", "32"])
@pytest.mark.parametrize(
    ("first", "folder"), [("r 12 250", "a/b/"), ("a/100 12 250 0", "C:\\ecg\\"), ("r 12", "")]
)
def test_no_length_and_a_folder_in_every_format(tmp_path, storage, first, folder):
    header = write(tmp_path, "r", storage=storage)
    edit(header, "r 12 250 2500", first)
    edit(header, "r.dat", f"{folder}r.dat")
    np.testing.assert_allclose(read_ecg(header).millivolts, EXPECTED, atol=1e-6)
    (tmp_path / "r.dat").write_bytes((tmp_path / "r.dat").read_bytes()[:-500])
    with pytest.raises(UnreadableRecordingError, match="checksum"):
        read_ecg(header)


@pytest.mark.parametrize("storage", ["16", "212"])
def test_a_folder_is_never_followed(tmp_path, storage):
    (tmp_path / "inner").mkdir()
    for prefix in ("../", f"{tmp_path}/"):
        header = write(tmp_path, "r", storage=storage).rename(tmp_path / "inner" / "r.hea")
        edit(header, "r.dat", f"{prefix}r.dat")
        assert files_of(header) == [header]
        with pytest.raises(UnreadableRecordingError, match="signal file is missing"):
            read_ecg(header)


def test_a_variable_layout_with_a_gap_reads_as_in_the_wfdb_package(tmp_path):
    write(tmp_path, "a", np.s_[:1000], gain=400)
    write(tmp_path, "b", np.s_[1200:], order=range(10, -1, -1), storage="212")
    layout = ["layout 12 250 0", *(f"~ 0 200/mV 16 0 0 0 0 {lead}" for lead in LEADS)]
    (tmp_path / "layout.hea").write_text("\n".join(layout))
    (tmp_path / "r.hea").write_text("r/4 12 250 2500\nlayout 0\na 1000\n~ 200\nb 1300\n#Age: 50\n")
    ecg = read_ecg(tmp_path / "r.hea")
    np.testing.assert_allclose(ecg.millivolts, wfdb.rdrecord(str(tmp_path / "r")).p_signal.T, atol=1e-6)
    assert (np.isnan(ecg.millivolts).sum(), ecg.stated) == (12 * 200 + 1300, {"age": "50"})
    assert set(files_of(tmp_path / "r")) == set(tmp_path.iterdir())


def test_segments_are_no_recordings_of_their_own(segments):
    listing = scan_folder(segments.parent)
    assert (listing.recordings["path"].tolist(), listing.skipped) == (["segments.hea"], [])


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("segments.hea", "2500", "2400", "do not add up"),
        ("segments.hea", "segments_2 ", "absent ", "segment's header is missing"),
        ("segments.hea", "segments_2 ", "segments ", "segments of its own"),
        ("segments.hea", "2500\nsegments_1 1500", "0\nsegments_1 1400", "another length"),
        ("segments.hea", "2500\nsegments_1 1500", "0\n~ 99999999999", "too long"),
        ("segments_2.hea", "12 250", "12 500", "another sampling rate"),
        ("segments_2.hea", " V6", " V", "missing from a segment"),
        ("segments_2.hea", " 5298 ", " 5299 ", "checksum"),
        ("segments_2.hea", ".dat 16 ", ".dat 16x99999 ", "too long"),
        ("segments_2.hea", ".dat 16 ", ".dat 17 ", "no known WFDB format"),
        ("segments_2.hea", "I\nsegments_2", "I\nother/segments_2", "several folders"),
    ],
)
def test_segments_that_cannot_be_trusted(segments, name, old, new, cause):
    edit(segments.with_name(name), old, new)
    assert files_of(segments)[0] == segments
    with pytest.raises(UnreadableRecordingError, match=cause):
        read_ecg(segments)
