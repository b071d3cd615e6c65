"""A study's best and worst test frames. They show patients, so they stay a DVC output."""

from collections.abc import Sequence
from itertools import islice

import pandas as pd
from PIL import Image

from chordae.model.method import Examinations, Pictures
from chordae.tables.writing import write_table
from chordae.tasks.masks.scores import FRAME_KEYS, FRAME_METRICS
from chordae_pipelines.echo_seg.inference import segment
from chordae_pipelines.echo_seg.measurement.overlays import Canvas
from chordae_pipelines.echo_seg.measurement.tables import recording_name
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.series import series_of
from chordae_pipelines.echo_seg.structures import Structures

PATIENTS_SHOWN = 5  # at each end


def draw_best_and_worst(
    members: Sequence[Segmenter], examinations: Examinations, frames: pd.DataFrame, pictures: Pictures
) -> None:
    """A frame is ranked by its worst structure."""
    structures, keys = Structures(members[0].masks), ["exam_id", "recording", "frame"]
    ranked = frames.dropna(subset="dice").sort_values("dice", kind="stable").drop_duplicates(keys)
    ends = {"worst": ranked, "best": ranked[::-1]}
    chosen = pd.concat(
        shown.assign(file=[f"{end}-{rank}.png" for rank in range(1, len(shown) + 1)])
        for end, rows in ends.items()
        for shown in [rows.drop_duplicates("patient_id").head(PATIENTS_SHOWN)]
    )
    places = {
        (recording.exam_id, recording_name(recording)): (series, position)
        for runs in series_of(examinations)
        for series in runs
        for position, recording in enumerate(series.recordings)
    }
    pictures.folder.mkdir()
    for row in chosen.itertuples():
        series, position = places[row.exam_id, row.recording]
        frame = position + row.frame
        mask = next(islice(segment(members, series), frame, None))
        canvas = Canvas(series, structures, pictures.caption)
        which = f" ({row.structure})" if structures.are_named else ""
        drawn = canvas.draw(
            series.pixels([frame])[0], mask, series.annotation.labels(frame), f"Dice {row.dice:.3f}{which}."
        )
        Image.fromarray(drawn).save(pictures.folder / row.file)
    write_table(chosen.filter(["file", *FRAME_KEYS, *FRAME_METRICS]), pictures.folder / "index.csv")
