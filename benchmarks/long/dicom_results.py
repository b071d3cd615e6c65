"""What `--dicom` adds to `predict` on a long cine, with the tests' small segmentation model."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import uid

import chordae
from chordae.recordings.reading import read_frames
from chordae_pipelines.echo_hmil.cine_files import write_dicom

RELEASED = Path(__file__).parents[2] / "tests" / "released" / "0.1.0"


def write_cine(path, frames):
    beat = read_frames(next((RELEASED / "recordings" / "echo-seg").rglob("*.avi")))
    large = np.array([Image.fromarray(frame).resize((800, 600)) for frame in beat])
    cine = large[np.arange(frames) % len(large)]
    write_dicom(path, cine, uid.JPEGBaseline8Bit, StudyInstanceUID="1.2", SeriesInstanceUID="1.3")
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=500)
    frames, model = parser.parse_args().frames, chordae.load(RELEASED / "models" / "echo-seg")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.predict(write_cine(folder / "short.dcm", 2), dicom=folder / "warm-up", log=False)
        source = write_cine(folder / "long.dcm", frames)
        for title, dicom in (("without", None), ("with", folder / "dicom")):
            start = time.process_time()
            model.predict(source, out=folder / title, dicom=dicom, log=False)
            print(f"{frames} frames of 800 x 600, {title} --dicom: {time.process_time() - start:.1f} CPU s")
        print(f"{sum(path.stat().st_size for path in (folder / 'dicom').iterdir()) / 1e6:.0f} MB of DICOM")
