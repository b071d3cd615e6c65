"""Which libraries can change a result, and their versions."""

import sys
from functools import cache
from importlib import metadata
from pathlib import Path

from chordae.core.code_hashing.modules import locate
from chordae.core.parts import ENTRY_POINT_GROUP

# What moves, schedules or shows data, and computes none. Any other library counts.
PLUMBING = {
    *("aiobotocore", "boto3", "botocore", "fsspec", "huggingface_hub", "requests", "s3fs", "safetensors"),
    *("dvc", "dvc_data", "filelock", "mlflow", "psutil", "ray", "sqlalchemy"),
    *("pydantic", "pydantic_core", "rich", "tqdm", "typer", "typing_extensions"),
    *(
        "chordae_store",
        "chordae.cluster",
        "chordae.core.code_hashing",
        "chordae.core.console",
        "chordae.core.files",
    ),
}
_DISTRIBUTIONS = {"PIL": "pillow", "ruamel": "ruamel.yaml", "sklearn": "scikit-learn", "yaml": "pyyaml"}
# The distributions that do a library's work, though no caller imports them.
_BACKENDS = {
    "numba": "llvmlite",
    "pandas": "numpy pyarrow",
    "pydicom": "numpy pillow pyjpegls python-gdcm "
    "pylibjpeg pylibjpeg-libjpeg pylibjpeg-openjpeg pylibjpeg-rle",
    "sklearn": "numpy scipy",
    "timm": "torch torchvision",
    "wfdb": "numpy soundfile",
}
_distributions = cache(metadata.packages_distributions)


@cache
def is_read_as_source(dotted_name: str) -> bool:
    """True for chordae, for pipelines, and for whatever no installer put in place and gave a version."""
    package = dotted_name.partition(".")[0]
    if not _counts(dotted_name) or not (location := locate(package)):
        return False
    file, folders = location
    return package in _pipeline_packages() or not _is_installed(
        Path(folders[0] if folders else file or "").parent
    )


@cache
def versions(dotted_name: str) -> dict[str, str]:
    """By distribution: of the library that holds this name, and of those that do its work."""
    package = dotted_name.partition(".")[0]
    if not _counts(dotted_name) or not locate(package):
        return {}
    names = [_DISTRIBUTIONS.get(package, package)]
    if not _version(names[0]):  # as for cv2. This search takes a second
        names = _distributions().get(package, [])
    return {
        name: found for name in (*names, *_BACKENDS.get(package, "").split()) if (found := _version(name))
    }


def _counts(dotted_name: str) -> bool:
    parts = dotted_name.split(".")
    plumbing = any(".".join(parts[:length]) in PLUMBING for length in (1, 2, 3))
    return bool(dotted_name) and not plumbing and parts[0] not in sys.stdlib_module_names


@cache
def _pipeline_packages() -> set[str]:
    return {
        "chordae",
        *(each.module.partition(".")[0] for each in metadata.entry_points(group=ENTRY_POINT_GROUP)),
    }


@cache
def _is_installed(folder: Path) -> bool:
    return folder.name.endswith("-packages") or any(folder.glob("*.dist-info/RECORD"))


@cache
def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
