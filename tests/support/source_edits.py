"""Real edits to a copy of chordae's source, and other versions of its libraries."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import chordae
import chordae_pipelines
from chordae.core.code_hashing import dependencies, libraries, modules, names


def write_files(folder, texts):
    for name, text in texts.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)
    return folder


def forget_source():
    """As in a new process."""
    modules.FILES_READ.clear()
    for module in (libraries, modules, names, dependencies):
        for cached in vars(module).values():
            if hasattr(cached, "cache_clear") and cached is not libraries._distributions:
                cached.cache_clear()


@dataclass
class SourceCopy:
    folder: Path

    def __post_init__(self):
        for package in (chordae, chordae_pipelines):
            shutil.copytree(Path(package.__file__).parent, self.folder / package.__name__)

    @property
    def environment(self):
        return {"PYTHONPATH": os.pathsep.join([str(self.folder), os.environ.get("PYTHONPATH", "")])}

    def replace(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text, f"{file} no longer holds {old!r}"
        (self.folder / file).write_text(text.replace(old, new, 1))

    def change_class(self, file, name):
        head = re.search(rf"class {name}\b.*:\n", (self.folder / file).read_text())[0]
        self.replace(file, head, f"{head}    __changed__ = True\n")

    def install(self, *distributions):
        about = {f"{name}-99.dist-info/METADATA": f"Name: {name}\nVersion: 99\n" for name in distributions}
        write_files(self.folder, about)

    def edit_harmlessly(self):
        """A comment, a docstring, an annotation, a moved function and upgraded plumbing."""
        self.replace("chordae/recordings/geometry.py", "def pad_and_resize(", "# Why.\ndef pad_and_resize(")
        self.replace("chordae/features/params.py", "Instances taken from a video", "Instances of a video")
        self.replace("chordae/features/sampling.py", "path: Path,", "path: 'Path | str',")
        sampling = (self.folder / "chordae/features/sampling.py").read_text()
        function = sampling[sampling.index("def frame_indices") : sampling.index("def sample_frames")]
        self.replace("chordae/features/sampling.py", function, "from chordae.indices import frame_indices\n")
        imports = sampling[: sampling.index("def frame_indices")]
        write_files(self.folder, {"chordae/indices.py": imports + function})
        self.install("boto3", "rich", "fsspec", "s3fs", "ray")

    def change_the_resize(self):
        self.replace("chordae/features/sampling.py", "framing.square(frame,", "framing.square(frame[1:],")
