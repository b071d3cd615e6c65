"""A study's best and worst test frames. They show patients, so they stay a DVC output."""

from collections.abc import Sequence
from itertools import islice

import pandas as pd
from PIL import Image

from chordae.model.method import Examinations, Pictures
from chordae.tables.writing import write_table
from chordae.tasks.masks.scores import FRAME_KEYS, MILLIMETRES, PIXELS
from chordae_pipelines.echo_seg.inference import segment
from chordae_pipelines.echo_seg.measurement.overlays import Canvas
from chordae_pipelines.echo_seg.measurement.tables import recording_name
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.series import series_of

PATIENTS_SHOWN = 5  # at each end


def draw_best_and_worst(
    members: Sequence[Segmenter], examinations: Examinations, frames: pd.DataFrame, pictures: Pictures
) -> None:
    ranked = frames.sort_values("dice", kind="stable")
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
        canvas = Canvas(series.shape, series.pixel, pictures.caption)
        drawn = canvas.draw(
            series.pixels([frame])[0], mask, series.annotation.mask(frame), f"Dice {row.dice:.3f}."
        )
        Image.fromarray(drawn).save(pictures.folder / row.file)
    write_table(
        chosen.filter(["file", *FRAME_KEYS, "dice", *MILLIMETRES, *PIXELS]), pictures.folder / "index.csv"
    )
