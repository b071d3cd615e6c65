"""The table of formats, which every command and the docs go by. To add one, write its reader and a row.

A file's content decides its format, whatever its suffix: within a part, the first row that matches wins.
Code names only the part that it reads, so that the key of a stored picture does not cover the ECGs' readers.
"""

from functools import partial

from chordae.recordings.file_format import XML, Format

# With no preamble, a file starts with one of its first tags, in either byte order, and soon names its class.
_FIRST_TAG = rb"[\0\x02\x08]\0[\0-\x18]\0([A-Z]{2}|.\0\0\0)|\0\x08\0[\0-\x18][A-Z]{2}"
_DICOM = rb"(.{128}DICM|(" + _FIRST_TAG + rb")(?=.{0,1024}1\.2\.840\.10008\.))"
_JSON = rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*\{"

DICOM = Format(
    "DICOM",
    (".dcm", ".dicom"),
    _DICOM,
    "chordae.recordings.pictures.dicom:open_dicom",
    ("pydicom", "pillow", "av", "imagecodecs", "pylibjpeg", "pylibjpeg-openjpeg"),
)
# Each has a row in `pictures/video_containers.py` too, and may hold any codec that FFmpeg decodes.
_video = partial(Format, reader="chordae.recordings.pictures.video:open_video", libraries=("av",))
VIDEOS = (
    # HEIC and AVIF photographs are made of the same boxes.
    _video(
        "MP4",
        (".mp4", ".mov", ".m4v", ".3gp", ".3g2"),
        rb"....(ftyp(?!hei[cx]|mif1|avif)|moov|mdat|free|wide|skip|pnot)",
    ),
    _video("AVI", (".avi",), rb"RIFF....AVI "),
    _video("Matroska", (".mkv", ".webm"), rb"\x1a\x45\xdf\xa3"),
    _video("Windows Media", (".wmv", ".asf"), rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),
    _video("Flash Video", (".flv",), rb"FLV\x01"),
    _video("Ogg", (".ogv",), rb"OggS\0"),
    _video("GIF", (".gif",), rb"GIF8[79]a"),
    _video("MPEG program stream", (".mpg", ".mpeg", ".vob"), rb"\0\0\x01\xba"),
    _video("MPEG transport stream", (".ts", ".mts", ".m2ts"), rb"(G.{187}){3}G|(....G.{187}){4}"),
    _video("Bare MPEG-1 or MPEG-2", (".m1v", ".m2v"), rb"\0{2,}\x01\xb3"),
    _video("Bare H.264", (".h264", ".264"), rb"\0{2,}\x01[\x06\x09\x27\x47\x67]"),
    _video("Bare HEVC", (".h265", ".hevc"), rb"\0{2,}\x01[\x40\x46]\x01"),
)
_still = partial(Format, libraries=("pillow", "av"))
STILLS = (
    _still("PNG", (".png", ".apng"), rb"\x89PNG\r\n\x1a\n", "chordae.recordings.pictures.still:open_png"),
    _still("JPEG", (".jpg", ".jpeg"), rb"\xff\xd8\xff", "chordae.recordings.pictures.still:open_jpeg"),
    _still("BMP", (".bmp",), rb"BM.{12}[\x0c-\x7c]\0\0\0", "chordae.recordings.pictures.still:open_bmp"),
    _still("WebP", (".webp",), rb"RIFF....WEBP", "chordae.recordings.pictures.still:open_webp"),
    Format(
        "TIFF",
        (".tif", ".tiff"),
        rb"II[*+]\0|MM\0[*+]",
        "chordae.recordings.pictures.tiff:open_tiff",
        ("pillow", "nibabel", "imagecodecs"),
    ),
)
# A reader takes an open binary file, and is a context manager that gives a `Recording`.
PICTURES = (
    DICOM,  # first, since its preamble may be another format's header
    *VIDEOS,
    *STILLS,
    Format(
        "NIfTI",
        (".nii",),
        rb"\x1f\x8b|\x5c\x01\x00\x00|\x00\x00\x01\x5c|....n\+2",
        "chordae.recordings.pictures.nifti:open_nifti",
        ("nibabel",),
    ),
    Format(
        "MetaImage",
        (".mhd", ".mha"),
        rb"\s*(Comment *=[^\n]*\n)?(ObjectType|NDims) *=",
        "chordae.recordings.pictures.itk_image:open_metaimage",
        ("simpleitk", "nibabel"),
        other_files="chordae.recordings.pictures.itk_headers:metaimage_files",
    ),
    Format(
        "NRRD",
        (".nrrd", ".nhdr"),
        rb"NRRD000\d",
        "chordae.recordings.pictures.itk_image:open_nrrd",
        ("simpleitk", "nibabel"),
        other_files="chordae.recordings.pictures.itk_headers:nrrd_files",
    ),
)

# A header has no signature: a path that names one, or its record, is WFDB.
WFDB = Format(
    "WFDB",
    (".hea",),
    None,
    "chordae.recordings.ecg.wfdb_record:read_wfdb",
    ("wfdb",),
    other_files="chordae.recordings.ecg.wfdb_header:record_files",
)
# A reader takes a path, and gives an `Ecg`. A file that no row here matches is taken for a picture.
ECGS = (
    WFDB,
    Format(
        "DICOM waveform",
        (".dcm",),
        # A file names its class near its start: the waveforms of an ECG, or of a catheter laboratory.
        _DICOM + rb".{0,256}1\.2\.840\.10008\.5\.1\.4\.1\.1\.9\.[123]\.",
        "chordae.recordings.ecg.dicom_waveform:read_dicom_waveform",
        ("pydicom",),
    ),
    Format(
        "MUSE XML",
        (".xml",),
        XML,
        "chordae.recordings.ecg.muse:read_muse",
        ("lxml",),
        marker=rb"<(!DOCTYPE\s+|\w+:)?RestingECG\b",
    ),
    Format(
        "CardioSoft XML",
        (".xml",),
        XML,
        "chordae.recordings.ecg.cardiosoft:read_cardiosoft",
        ("lxml",),
        marker=rb"<CardiologyXML",
    ),
    Format(
        "Philips Sierra XML",
        (".xml",),
        XML,
        "chordae.recordings.ecg.philips:read_philips",
        ("lxml",),
        marker=rb"[<:]restingecgdata",
    ),
    Format(
        "HL7 aECG",
        (".xml",),
        XML,
        "chordae.recordings.ecg.hl7_aecg:read_aecg",
        ("lxml",),
        marker=rb"[<:]AnnotatedECG",
    ),
    Format(
        "SCP-ECG",
        (".scp",),
        # Section 0 names the standard. Before version 1.3 it only points to itself, at the seventh byte.
        rb".{8}\0\0.{6}(SCPECG|.{6}\0\0.{4}\x07\0\0\0)",
        "chordae.recordings.ecg.scp:read_scp",
    ),
    Format("EDF", (".edf",), rb"0 {7}", "chordae.recordings.ecg.edf:read_edf", ("edfio",)),
    Format("BDF", (".bdf",), rb"\xffBIOSEMI", "chordae.recordings.ecg.edf:read_edf", ("edfio",)),
    Format(
        "ECG table",
        (".csv", ".tsv", ".txt"),
        rb"\xff\xfe|[^\0]{32}",  # text. UTF-16 is known, so that it is refused for what it is
        "chordae.recordings.ecg.sample_table:read_sample_table",
        ("pandas",),
        marker="chordae.recordings.ecg.table_layout:names_leads",
        other_files="chordae.recordings.ecg.table_layout:settings_files",
    ),
)

# Formats that hold only masks or annotations, and are no recordings. Any picture may serve as a mask too.
# These readers take a path, and give a `PolygonFile`.
POLYGONS = (
    Format(
        "labelme",
        (".json",),
        _JSON,
        "chordae.recordings.masks.labelme:read_labelme",
        ("pillow",),
        marker=rb'"(shapes|imagePath|imageData)"\s*:',
    ),
    Format(
        "COCO",
        (".json",),
        _JSON,
        "chordae.recordings.masks.coco:read_coco",
        marker=rb'"(images|annotations|categories)"\s*:\s*\[',
    ),
    Format(
        "CVAT",
        (".xml",),
        XML,
        "chordae.recordings.masks.cvat:read_cvat",
        ("lxml",),
        marker=rb"\A[^<]*(<[?!][^>]*>\s*)*<annotations[\s>]",
    ),
)
# The others take a path and the `Picture` that it is of, and give `Segments`.
MASKS = (
    *POLYGONS,
    Format(
        "DICOM SEG",
        (".dcm",),
        _DICOM + rb".{0,512}1\.2\.840\.10008\.5\.1\.4\.1\.1\.66\.[47](?![\d.])",
        "chordae.recordings.masks.dicom_seg:read_dicom_seg",
        ("pydicom",),
    ),
    Format(
        "Slicer segmentation",
        (".nrrd",),
        rb"NRRD000\d",
        "chordae.recordings.masks.slicer:read_slicer",
        ("simpleitk", "nibabel"),
        marker=rb"\nSegment0_(ID|Name):=",
    ),
)

RECORDINGS = (*ECGS, *PICTURES)
FORMATS = {"Videos and stills": PICTURES, "ECGs": ECGS, "Masks and annotations": MASKS}
