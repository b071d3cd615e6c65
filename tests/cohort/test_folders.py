from pathlib import PurePosixPath

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from chordae.cli.commands import manifest
from chordae.cohort.folders import patient_in_name, scan_folder, view_in_name
from chordae.cohort.joining import join_labels
from chordae.cohort.manifest import read_manifest
from chordae.core.errors import InputError
from chordae.study.workspace.sources import copy_manifest
from chordae.tables.reading import read_table


def make(root, names):
    for name in names.split():
        (root / "scans" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "scans" / name).touch()
    return root / "scans"


def join(root, names, labels, key="id", **options):
    (root / "labels.csv").write_text(labels, encoding="utf-8")
    return join_labels(make(root, names), root / "labels.csv", key, root / "manifest.csv", **options)


def run(*arguments):
    app = typer.Typer()
    app.command()(manifest)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@given(
    st.text("aZ09_-é", min_size=1),
    st.sampled_from(["L1", "R12", "QAID", "APXG", "A4C", "2CH"]),
    st.sampled_from(["", "_1", "_12"]),
)
def test_a_name_gives_back_its_patient_and_view(patient, view, number):
    path = PurePosixPath(f"{patient}_{view}{number}.png")
    assert (patient_in_name(path), view_in_name(path)) == (patient, view)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("007_QAID_1.png 7_l1.MP4", [["007", "QAID"], ["7", "L1"]]),
        ("videos/a_L1.mp4 videos/b_L1.mp4", [["a", "L1"], ["b", "L1"]]),
        ("a/L1.mp4 a/clip.avi b/b_R2_1.png", [["a", "L1"], ["a", ""], ["b", "R2"]]),
        ("a/day1/a_L1.mp4 b/day1/b_L1.mp4", [["a", "L1"], ["b", "L1"]]),
        ("John_Doe.mp4 John_Smith.mp4", [["John_Doe", ""], ["John_Smith", ""]]),
        ("e\u0301_L1.mp4 \u00e9_L2.mp4", [["\u00e9", "L1"], ["\u00e9", "L2"]]),
        ("L1.mp4 R1_2.mp4", [["scans", "L1"], ["scans", "R1"]]),
    ],
)
def test_a_scan_reads_both_layouts(tmp_path, names, expected):
    recordings = scan_folder(make(tmp_path, names)).recordings
    assert recordings[["patient_id", "view"]].fillna("").to_numpy().tolist() == expected
    assert recordings["path"].tolist() == names.split()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a/scan_L1.mp4 b/scan_L1.mp4", "could be 'scan', as the name says, or 'a'"),
        ("train/a/1.mp4 train/b/1.mp4", "could be 'train' or 'a'"),
        ("a_L1.mp4 a_L2(copy).mp4", r"copy.*not named <patient>_<VIEW>"),
        ("notes.txt", "there is no recording"),
    ],
)
def test_a_scan_never_guesses_the_patient(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        scan_folder(make(tmp_path, names))


def test_a_scan_follows_links_once_and_reports_other_files(tmp_path):
    folder = make(tmp_path, "a/L1.mp4 a/._L1.mp4 a/notes.pdf .git/x.png Thumbs.db ../elsewhere/L1.mp4")
    (folder / "b").symlink_to(tmp_path / "elsewhere")
    (folder / "a" / "circle").symlink_to(folder)
    scan = scan_folder(folder)
    assert scan.recordings["path"].tolist() == ["a/L1.mp4", "b/L1.mp4"]
    assert list(map(str, scan.skipped)) == ["a/notes.pdf"]


@pytest.mark.parametrize(
    ("names", "labels", "patients"),
    [
        ("a_1_L1_1.png b_L1_1.png", "id,y\nb,0\na_1,1\n", ["a_1", "b"]),
        ("videos/007.mp4 videos/7.mp4", "id,y\n7,0\n007,1\n", ["007", "7"]),
        ("patient_1_L1.mp4 patient_2_L1.mp4", "id,y\n1,1\n2,0\n", ["1", "2"]),
        ("test/a/scan_L1.mp4 train/b/scan_L1.mp4", "id,y\na,1\nb,0\n", ["a", "b"]),
        ("1/2.mp4 2/2.mp4", "id,y\n1,1\n2,0\n", ["1", "2"]),
        ("Jose\u0301_L1.mp4 b_L1.mp4", "id,y\nJosé,1\nb,0\n", ["José", "b"]),
        ("a_L1.mp4 a_L2.mp4", "id,y\na_L1.mp4,1\na_L2.mp4,0\n", ["a", "a"]),
        ("x/1.mp4 y/1.mp4", "id,Patient ID,y\nx\\1.mp4,a,1\nscans/none,c,1\n./y/1.mp4,b,0\n", ["a", "b"]),
        ("exam1/L1.mp4 exam2/L1.mp4", "id,patient_id,y\nexam1,a,1\nexam2,a,0\n", ["a", "a"]),
        ("a_L1.mp4 b_L1.mp4", "id,y\na,1\nb,0\na,1\n", ["a", "b"]),
    ],
)
def test_labels_reach_the_right_recordings(tmp_path, names, labels, patients):
    frame = join(tmp_path, names, labels).manifest
    assert frame["path"].tolist() == [f"scans/{name}" for name in names.split()]
    assert frame["patient_id"].tolist() == patients
    assert frame["y"].tolist() == ["1", "0"]


@pytest.mark.parametrize(
    ("names", "labels", "message"),
    [
        ("a_L1.mp4", "id,y\na,1\na,0\n", r"row 2 \('a'\), row 3 \('a'\).*disagree.*'y'"),
        ("007_L1.mp4", "id,y\n7,1\n", "no value of 'id'.*'007' resembles '7' in row 2"),
        ("a/b_L1.mp4 b/a_L1.mp4", "id,y\na,1\nb,0\n", "matches both 'b'.*'a'.*--match"),
        ("a/x.mp4 a/y.mp4 b/z.mp4", "id,y\nx,1\ny,0\n", "add a column 'patient_id'"),
        ("x.mp4", "id,patient_id,y\nx.mp4,,1\n", "row 2.*not named"),
        ("a_L1.mp4", "id,y\n,1\n", "'id' is empty"),
        ("a_L1.mp4", "id,path\na,ward\n", "a column 'path' of its own"),
        ("a_L1.mp4", "id,view\na,R1\n", "named after another view"),
        ("a_L1.mp4", "id;cost\na;1.234\n", "ambiguous"),
    ],
)
def test_a_doubtful_join_is_refused(tmp_path, names, labels, message):
    with pytest.raises(InputError, match=message):
        join(tmp_path, names, labels)


def test_the_user_can_settle_which_part_of_the_path_is_the_key(tmp_path):
    joined = join(tmp_path, "1/2/L1.mp4 2/1/L1.mp4", "id,y\n1,1\n2,0\n", source="folder")
    assert joined.manifest["patient_id"].tolist() == ["1", "2"]


def test_a_number_keeps_its_meaning_when_the_row_that_settled_it_is_left_out(tmp_path):
    joined = join(tmp_path, "a_L1.mp4", "id;cost\na;1.234\nb;1.000,5\n")
    assert joined.manifest["cost"].tolist() == ["1234.0"]


def test_the_command_writes_relative_paths_and_lists_what_is_unmatched(tmp_path):
    folder = make(tmp_path, "a_L1.mp4 007_L1.mp4 notes.txt")
    (tmp_path / "labels.csv").write_text("ID,y\na,1\n7,0\n,1\n")
    (tmp_path / "deep" / "er").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "deep" / "er")
    out = tmp_path / "link" / "manifest.csv"
    output = run(folder, "--labels", tmp_path / "labels.csv", "--on", "id", "--out", out)
    assert out.read_text() == "patient_id,path,view,y\na,../../scans/a_L1.mp4,L1,1\n"
    assert (out.parent / "../../scans/a_L1.mp4").exists()
    for line in ("  007_L1.mp4", "  row 3: 7", "  row 4: (empty)", "Not recordings: .txt (1)"):
        assert line in output.splitlines()
    assert "'007' resembles '7' in row 3" in output


def test_the_labels_are_never_overwritten(tmp_path):
    folder, labels = make(tmp_path, "a_L1.mp4"), tmp_path / "labels.csv"
    labels.write_text("id,y\na,1\n")
    for out in (labels, folder / ".." / "labels.csv", tmp_path / "new" / ".." / "labels.csv"):
        with pytest.raises(InputError, match="overwrite"):
            run(folder, "--labels", labels, "--on", "id", "--out", out)
    assert labels.read_text() == "id,y\na,1\n"


def test_covid_blues_joins_whole(real_data, tmp_path):
    folder, out = real_data / "covid-blues", tmp_path / "manifest.csv"
    run(folder, "--labels", folder / "clinical_variables.csv", "--on", "patient_id", "--out", out)
    table = read_table(out)
    assert len(table.frame) == 362
    assert table.binary("cov_test").groupby(table.text("patient_id")).first().sum() == 33


def test_a_prefix_that_is_no_usual_view_never_merges_patients(tmp_path):
    for name in ("PAT_001.mp4", "PAT_002.mp4"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="could name a patient or a view"):
        scan_folder(tmp_path)


def test_a_manifest_that_is_rewritten_on_copying_keeps_its_numbers(tmp_path):
    (tmp_path / "scan.png").touch()
    (manifest := tmp_path / "list" / "manifest.csv").parent.mkdir()
    manifest.write_text("patient_id;path;cells\nA;../scan.png;7.500\n")
    with pytest.raises(InputError, match=r"7\.500"):
        copy_manifest(read_manifest(manifest), tmp_path / "copy")
    manifest.write_text("patient_id;path;cells\nA;../scan.png;7.500\nB;../scan.png;1.234,5\n")
    copy_manifest(read_manifest(manifest), tmp_path / "copy")
    assert read_manifest(tmp_path / "copy").numbers("cells").tolist() == [7500, 1234.5]
