import io

import numpy as np
import pydicom
from PIL import Image, ImageSequence
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from chordae_pipelines.echo_hmil.cine_files import write_dicom
from recordings.samples import SAMPLES
from recordings.specimens import Specimen, copy_of
from recordings.specimens.videos import decode
from recordings.videos import drifting_frames, speckled_frames, write_video


def specimen(row, name, write, baseline, count=3, variant=""):
    """`write` takes a path and RGB frames."""

    def maker(frames):
        def make(folder):
            write(folder / name, frames())
            return folder / name

        return make

    small = maker(lambda: drifting_frames(count, 32, 40))
    realistic = maker(lambda: speckled_frames(1 if count == 1 else 20))
    return Specimen(row, small, baseline, realistic, variant=variant)


def by_pillow(row, name, count=1, variant="", **options):
    def write(path, frames):
        first, *rest = map(Image.fromarray, frames)
        first.save(path, save_all=bool(rest), append_images=rest, **options)

    def read(path):
        with Image.open(path) as image:
            return np.stack([np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)])

    return specimen(row, name, write, read, count, variant)


def by_itk(row, name, variant):
    def write(path, frames):
        import SimpleITK as sitk  # noqa: N813

        sitk.WriteImage(sitk.GetImageFromArray(frames[..., 0]), path, useCompression=variant == "compressed")

    def read(path):
        import SimpleITK as sitk  # noqa: N813

        return sitk.GetArrayFromImage(sitk.ReadImage(path))

    return specimen(row, name, write, read, variant=variant)


def write_deep_tiff(path, frames):
    from imagecodecs import tiff_encode

    path.write_bytes(tiff_encode(frames.astype(np.uint16) * 16, compression="deflate"))


def read_deep_tiff(path):
    from imagecodecs import tiff_decode

    return tiff_decode(path.read_bytes(), index=None)


def dicom(variant, syntax):
    def write(path, frames):
        write_dicom(path, frames, syntax)

    return specimen("DICOM", "cine.dcm", write, pydicom.pixels.pixel_array, variant=variant)


def write_encapsulated(path, frames, syntax, items):
    write_dicom(path, frames, uid.JPEGBaseline8Bit)
    dataset = pydicom.dcmread(path)
    dataset.file_meta.TransferSyntaxUID, dataset.PixelData = syntax, encapsulate(items)
    dataset.PhotometricInterpretation = "RGB" if syntax == uid.JPEGLosslessSV1 else "YBR_PARTIAL_420"
    dataset.save_as(path)


def write_lossless_jpeg(path, frames):
    from imagecodecs import jpeg8_encode

    items = [jpeg8_encode(np.ascontiguousarray(frame), lossless=True, predictor=1) for frame in frames]
    write_encapsulated(path, frames, uid.JPEGLosslessSV1, items)


def read_lossless_jpeg(path):
    from imagecodecs import jpeg8_decode

    return np.stack([jpeg8_decode(frame) for frame in generate_frames(pydicom.dcmread(path).PixelData)])


def write_h264(path, frames):
    video = write_video(path.with_suffix(".mp4"), frames)
    write_encapsulated(path, frames, uid.MPEG4HP41, [video.read_bytes()])
    video.unlink()


def read_h264(path):
    return decode(io.BytesIO(next(generate_frames(pydicom.dcmread(path).PixelData))))


def read_bare(path):
    dataset = pydicom.dcmread(path, force=True)
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    return dataset.pixel_array


SPECIMENS = [
    dicom("uncompressed", uid.ExplicitVRLittleEndian),
    dicom("JPEG", uid.JPEGBaseline8Bit),
    dicom("RLE", uid.RLELossless),
    dicom("JPEG 2000", uid.JPEG2000Lossless),
    dicom("JPEG-LS", uid.JPEGLSLossless),
    specimen("DICOM", "cine.dcm", write_lossless_jpeg, read_lossless_jpeg, variant="lossless JPEG"),
    specimen("DICOM", "cine.dcm", write_h264, read_h264, variant="H.264"),
    Specimen("DICOM", copy_of(SAMPLES / "dicom/no-preamble.dcm"), read_bare, variant="no preamble"),
    by_pillow("PNG", "still.png"),
    by_pillow("PNG", "clip.png", 3, "animated", duration=40),
    by_pillow("JPEG", "still.jpg"),
    by_pillow("BMP", "still.bmp"),
    by_pillow("WebP", "still.webp"),
    by_pillow("WebP", "clip.webp", 3, "animated", duration=40),
    by_pillow("TIFF", "stack.tif", 3, "uncompressed"),
    by_pillow("TIFF", "stack.tif", 3, "LZW", compression="tiff_lzw"),
    specimen("TIFF", "stack.tif", write_deep_tiff, read_deep_tiff, variant="16-bit colour"),
    by_itk("NIfTI", "scan.nii", "uncompressed"),
    by_itk("NIfTI", "scan.nii.gz", "compressed"),
    by_itk("MetaImage", "scan.mhd", "uncompressed"),
    by_itk("MetaImage", "scan.mha", "compressed"),
    by_itk("NRRD", "scan.nhdr", "uncompressed"),
    by_itk("NRRD", "scan.nrrd", "compressed"),
]
