import numpy as np
import pytest

from chordae.recordings.reading import read_frames
from chordae.tables.reading import read_table
from chordae_pipelines.lung_mil import synthetic
from chordae_pipelines.lung_mil.phantom import draw_clip
from chordae_pipelines.lung_mil.synthetic import synthesise


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    synthesise(folder, patients=20)
    return read_table(folder / "manifest.csv")


def recordings(folder):
    return {path.name: path.read_bytes() for path in (folder / "recordings").iterdir()}


def test_the_finding_shows_at_some_sites_of_positive_patients_only(cohort):
    patients = cohort.frame.assign(visible=cohort.binary("finding_visible")).groupby("patient_id")
    positive, visible = patients["finding"].first() == "1", patients["visible"].sum()
    assert len(positive) == 20
    assert 8 <= positive.sum() <= 10
    assert patients["view"].nunique().between(4, 6).all()
    assert visible[positive].between(1, 3).all()
    assert (visible[~positive] == 0).all()
    assert cohort.binary("synthetic").all()
    assert cohort.dates("acquired_at").notna().all()


def test_every_format_is_there_and_reads(cohort):
    paths = [cohort.path.parent / path for path in cohort.text("path")]
    assert {path.suffix for path in paths} == {".mp4", ".avi", ".png", ".jpg"}
    for path in paths:
        frames, height, width, _ = read_frames(path).shape
        assert height < width
        assert (frames > 1) == (path.suffix in (".mp4", ".avi"))


def test_a_seed_gives_the_same_bytes_and_a_larger_cohort_the_same_first_patients(cohort, tmp_path):
    synthesise(tmp_path / "same", patients=4)
    synthesise(tmp_path / "other", patients=4, seed=1)
    larger = recordings(cohort.path.parent)
    assert recordings(tmp_path / "same").items() < larger.items()
    assert cohort.path.read_bytes().startswith((tmp_path / "same" / "manifest.csv").read_bytes())
    assert not recordings(tmp_path / "other").keys() & larger.keys()


def test_no_acquisition_fact_depends_on_the_label(tmp_path, monkeypatch):
    facts = []
    for prevalence in (0, 1):
        monkeypatch.setattr(synthetic, "PREVALENCE", prevalence)
        synthesise(tmp_path, patients=4)
        table = read_table(tmp_path / "manifest.csv")
        assert set(table.binary("finding")) == {prevalence}
        shapes = [read_frames(tmp_path / path).shape for path in table.text("path")]
        facts.append((table.frame[["path", "acquired_at", "hospital", "age", "sex"]].to_dict(), shapes))
    assert facts[0] == facts[1]


@pytest.mark.parametrize("seed", range(5))
def test_the_finding_changes_the_lung_but_not_the_chest_wall(seed):
    healthy, sick = (
        draw_clip(np.random.default_rng(seed), 1, 96, 128, finding)[0] for finding in (False, True)
    )
    change = np.abs(healthy.astype(float) - sick)
    assert change[:8].max() == 0
    assert change[40:80, 44:84].mean() > 5
