import av
import numpy as np

from recordings.specimens import Specimen
from recordings.videos import drifting_frames, speckled_frames, write_video


def decode(path):
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        return np.stack([frame.to_ndarray(format="rgb24", threads=1) for frame in container.decode(video=0)])


def video(row, name, codec, pixels="yuv420p", hides_cuts=False, **muxer):
    def maker(frames):
        return lambda folder: write_video(folder / name, frames(), codec, pixels, **muxer)

    small, realistic = maker(drifting_frames), maker(speckled_frames)
    return Specimen(row, small, decode, realistic, variant=codec.removeprefix("lib"), hides_cuts=hides_cuts)


SPECIMENS = [
    video("MP4", "clip.mp4", "libx264", movflags="faststart"),
    video("AVI", "clip.avi", "mjpeg", "yuvj420p"),
    video("Matroska", "clip.mkv", "libx264"),
    video("Matroska", "clip.webm", "libvpx"),
    video("Windows Media", "clip.wmv", "wmv2"),
    video("Flash Video", "clip.flv", "flv"),
    video("Ogg", "clip.ogv", "libvpx"),
    video("GIF", "clip.gif", "gif", "rgb8"),
    video("MPEG program stream", "clip.mpg", "mpeg2video", hides_cuts=True),
    video("MPEG transport stream", "clip.ts", "libx264", hides_cuts=True),
    video("Bare MPEG-1 or MPEG-2", "clip.m2v", "mpeg2video", hides_cuts=True),
    video("Bare H.264", "clip.h264", "libx264", hides_cuts=True),
    video("Bare HEVC", "clip.hevc", "libx265", hides_cuts=True),
]
