from dataclasses import replace

import pandas as pd
import pytest

from chordae.cohort.ledger import Ledger
from chordae.core.hashing import folder_hash
from support.commands import call, set_params
from support.forked import chordae

pytestmark = [pytest.mark.study, pytest.mark.slow]
MANIFEST = "data/lung-mil/manifest.csv"


def first_video(workspace):
    paths = pd.read_csv(workspace / MANIFEST)["path"]
    index = paths.str.endswith(".mp4").idxmax()
    return index + 2, paths[index], workspace / "data" / "lung-mil" / paths[index]


def missing_file(workspace):
    row, name, file = first_video(workspace)
    file.unlink()
    return [MANIFEST, f"row {row} ({name})", "does not exist"]


def misspelt_parameter(workspace):
    set_params(workspace, train={"epocs": 3})
    return ["params.yaml", "lung-mil.train.epocs", "Did you mean 'epochs'"]


def empty_manifest(workspace):
    (workspace / MANIFEST).write_text("patient_id,path,finding\n")
    return [MANIFEST, "no rows"]


def patient_in_two_splits(workspace):
    manifest = pd.read_csv(workspace / MANIFEST).assign(split="train")
    manifest.loc[1, "split"] = "test"
    manifest.to_csv(workspace / MANIFEST, index=False)
    return [MANIFEST, f"row 3 ({manifest['patient_id'][1]}, test)", "two splits"]


def many_truncated_videos(workspace):
    for file in list((workspace / "data").rglob("*.mp4"))[:3]:
        file.write_bytes(file.read_bytes()[:2000])
    return [MANIFEST, "3 of ", "above the limit of 1%", ".mp4"]


def lost_ledger(workspace):
    (workspace / "results" / "lung-mil" / "ledger.json").unlink()
    return ["ledger.json", "dvc pull"]


def older_ledger(workspace):
    path = workspace / "results" / "lung-mil" / "ledger.json"
    ledger = Ledger.load(path)
    replace(ledger, splits=dict(list(ledger.splits.items())[:10])).save(path)
    return ["ledger.json", "dvc pull"]


@pytest.mark.parametrize(
    "spoil",
    [
        missing_file,
        misspelt_parameter,
        empty_manifest,
        patient_in_two_splits,
        many_truncated_videos,
        lost_ledger,
        older_ledger,
    ],
)
def test_bad_input_is_explained_and_leaves_the_results(workspace, finished, spoil):
    expected = spoil(workspace)
    output = chordae(workspace, "run", status=2)
    assert [words for words in expected if words not in output] == [], output
    for name in ("validate", "split", "prepare", "train", "predictions", "model", "report"):
        assert folder_hash(workspace / "results/lung-mil" / name) == folder_hash(
            finished / "results/lung-mil" / name
        )


def test_one_truncated_video_is_excluded_by_name_and_counted(workspace):
    row, name, file = first_video(workspace)
    file.write_bytes(file.read_bytes()[:2000])
    output = call(workspace, "dvc", "repro", "prepare@lung-mil")
    prepared = workspace / "results" / "lung-mil" / "prepare"
    assert f"row {row} ({name})" in output
    assert pd.read_csv(prepared / "exclusions.csv")[["row", "path"]].to_numpy().tolist() == [[row, name]]
    assert pd.read_json(prepared / "flow.json")["recordings"].diff().iloc[-1] == -1


def test_init_leaves_nothing_behind_when_it_refuses(sources, tmp_path):
    output = chordae(tmp_path, "init", "new", "--pipeline", "lung-mil", "--data", sources, status=2)
    assert "--label" in output
    assert list(tmp_path.iterdir()) == []


def test_init_never_writes_into_a_folder_in_use(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "not an empty folder" in chordae(tmp_path, "init", ".", "--pipeline", "lung-mil", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
