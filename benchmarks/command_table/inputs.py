"""The made-up inputs of one pipeline at one size. Each is made when it is first needed, and then kept."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path

import numpy as np
import pandas as pd

import chordae
from chordae.cohort.datasets import MANIFEST, read_dataset
from chordae.core.workspace import Workspace
from chordae.operations.drift.scoring_log import ScoringLog, network_key
from chordae.pipeline import find_pipeline
from chordae.recordings.writing import write_video
from chordae.study.workspace.presets import SYNTHETIC, dataset_changes
from chordae_pipelines.ecg_shd.synthetic.layout import write_record

TABLES_ARE_LARGER = (
    20  # a table or a log has this many times the patients of a cohort, which cost more to draw
)


def kept(make: Callable[["Inputs", Path], object]) -> property:
    """`make` fills a folder, which then takes its name."""

    @wraps(make)
    def get(inputs: "Inputs") -> Path:
        if not (folder := inputs.folder / make.__name__).exists():
            make(inputs, draft := inputs.scratch())
            draft.rename(folder)
        return folder

    return property(get)


@dataclass(frozen=True)
class Inputs:
    root: Path
    pipeline: str
    patients: int
    fewest: int  # the patients of the smallest size, whose model serves every size
    seed: int

    @property
    def folder(self) -> Path:
        return self.root / f"{self.pipeline}-{self.patients}"

    @property
    def smallest(self) -> "Inputs":
        return replace(self, patients=self.fewest)

    @property
    def demo(self) -> dict[str, dict]:
        """What the pipeline's demo changes in its preset, with one label, which a few patients can teach."""
        changes = dataset_changes(find_pipeline(self.pipeline), SYNTHETIC)
        return changes | {"data": changes["data"] | {"labels": changes["data"].get("labels", [])[:1]}}

    @property
    def label(self) -> dict[str, str]:
        """As an option. Masks need none."""
        return {"label": labels[0]} if (labels := self.demo["data"]["labels"]) else {}

    def scratch(self) -> Path:
        (parent := self.root / "scratch").mkdir(parents=True, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=parent))

    def draw(self, folder: Path, patients: int, seed: int) -> None:
        """Recordings, and manifest.csv."""
        (pipeline := find_pipeline(self.pipeline)).synthesise.load()(folder, patients=patients, seed=seed)
        if (dataset := self.demo["data"].get("dataset", MANIFEST)) != MANIFEST:
            read_dataset(pipeline, dataset, folder).table.frame.to_csv(folder / "manifest.csv", index=False)

    @kept
    def cohort(self, folder: Path) -> None:
        self.draw(folder, self.patients, self.seed + self.patients)

    @kept
    def grown_cohort(self, folder: Path) -> None:
        """With as many new patients again."""
        self.draw(folder, 2 * self.patients, self.seed + self.patients)

    @kept
    def _second_cohort(self, folder: Path) -> None:
        self.draw(folder, self.patients, self.seed)

    @property
    def unseen_manifest(self) -> Path:
        """Of patients from whom the shared model has not learnt."""
        return (self._second_cohort if self == self.smallest else self.cohort) / "manifest.csv"

    @kept
    def _recording(self, folder: Path) -> None:
        paths = pd.read_csv(self.smallest.cohort / "manifest.csv")["path"]
        array = chordae.read(self.smallest.cohort / paths.iloc[-1]).array
        if array.ndim == 2:
            write_record(folder / "recording", np.tile(array, max(1, self.patients // 60)))
        else:
            frames = array[np.arange(self.patients) % len(array)]
            write_video(folder / "recording.mp4", frames.repeat(4, axis=1).repeat(4, axis=2))

    @property
    def recording(self) -> Path:
        """A clip of a scanner's size, with a frame for each patient, or an ECG of 10 seconds for each 60."""
        return max(self._recording.iterdir())

    def many(self, rows: pd.DataFrame, noise: int = 0) -> pd.DataFrame:
        """These patients' rows, drawn again and again under new names, to the size of a table.

        Their measurements get a little noise, since repeats would be quicker to rank and to compress.
        """
        rng, patients = np.random.default_rng(self.seed), rows["patient_id"].unique()
        drawn = pd.DataFrame({"patient_id": rng.choice(patients, TABLES_ARE_LARGER * self.patients)})
        rows = drawn.reset_index(names="copy").merge(rows, on="patient_id")
        suffix, rng = rows.pop("copy").map("-{}".format), np.random.default_rng([self.seed, noise])
        for name in rows.columns.intersection(["patient_id", "exam_id", "content", "path"]):
            rows[name] = rows[name].astype(str).str.split().str[0] + suffix
        for name, values in rows.select_dtypes(float).items():
            if values.nunique() > 2 and (values.dropna() % 1).any():  # neither a setting nor a count
                rows[name] = values * rng.uniform(1 - 1e-5, 1, len(rows))
        return rows

    def predictions(self, workspace: Path, noise: int = 0) -> Path:
        """A table like the study's own."""
        own = pd.read_csv(workspace / "results" / self.pipeline / "predictions" / "predictions.csv")
        rows = self.many(own.drop(columns="fold", errors="ignore").assign(split="test"), noise)
        rows.to_csv(file := self.scratch() / "scores.csv", index=False)
        return file

    def with_long_log(self, workspace: Path) -> Path:
        """A copy of a workspace that has scored some patients, whose log has grown to a table's size."""
        if not (copy := self.folder / "logged").exists():
            draft = shutil.copytree(workspace, self.scratch() / "workspace", symlinks=True)
            network = network_key(draft / "results" / self.pipeline / "model")
            observed = (log := ScoringLog.of(Workspace(draft))).read(network, None, None)
            log.path.unlink()
            log.append(
                network, f"{self.pipeline}/1", "predict", self.many(observed.drop(columns="scored_at"))
            )
            draft.rename(copy)
        return copy
