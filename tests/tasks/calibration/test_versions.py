"""`evaluate` and `compare` judge a version at the threshold that its users get."""

import shutil
from dataclasses import replace

import pandas as pd

from chordae.cli.commands import compare, evaluate
from chordae.model.saved import load_model_calibrators, save_calibrators
from chordae.tracking.importing import register_folder
from chordae.tracking.model_provenance import ModelProvenance
from released.living import NAME
from released.test_lived import unpacked
from support.clinic import client_of


def test_a_version_is_not_credited_with_a_threshold_that_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    monkeypatch.chdir(root := unpacked(tmp_path))
    origin = ModelProvenance.of(f"{NAME}@champion")
    folder = shutil.copytree(origin.folder, tmp_path / "model")
    blind = replace(load_model_calibrators(folder)["tall"], threshold=0.999)
    save_calibrators(folder, {"tall": blind}, synthetic=True)
    number = register_folder(folder, NAME, {"kind": "recalibration"} | origin.citation).version
    client_of(root).set_registered_model_alias(NAME, "challenger", str(number))
    version = f"{NAME}@challenger"

    def sensitivity(**options):
        evaluate(version, tmp_path / "evaluated", split="test", bootstrap=20, **options)
        return pd.read_csv(tmp_path / "evaluated" / "metrics.csv", index_col="metric")["value"]["sensitivity"]

    assert (sensitivity(sensitivity=0.9), sensitivity()) == (1, 0)
    assert "version’s own, at a raw score of 0.999" in (tmp_path / "evaluated" / "report.html").read_text()
    compare(version, f"{NAME}@champion", tmp_path / "compared", bootstrap=20)
    assert (tmp_path / "compared" / "report.html").read_text().count("calls a score of 0.999 or more") == 1
