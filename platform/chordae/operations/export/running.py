"""Writes an export into a draft, checks it, and only then gives it its name."""

import shlex
import stat
import tempfile
from pathlib import Path
from sysconfig import get_python_version

from jinja2 import Environment, PackageLoader, StrictUndefined

from chordae.core.console import complain, say
from chordae.core.errors import InputError
from chordae.core.files import write_json
from chordae.core.hashing import file_hash
from chordae.core.privacy import umask
from chordae.model.export import Export
from chordae.operations.export import score
from chordae.operations.export.code import copy_modules, renamed
from chordae.operations.export.comparison import TOLERANCE
from chordae.operations.export.description import describe_export, scoring_modules
from chordae.operations.export.examples import write_examples
from chordae.operations.export.onnx_files import write_graph
from chordae.operations.export.precision import distance_between
from chordae.operations.export.requirements import ALWAYS, write_requirements
from chordae.operations.export.runtime import FILE
from chordae.operations.export.self_check import check_export
from chordae.operations.prediction_output import new_folder
from chordae.report.formatting import count
from chordae.tracking.loaded_model import LoadedModel


def export_model(reference: str, out: Path, check: Path | None = None) -> None:
    """`check` is a manifest, a folder or a recording, in place of made-up ones."""
    if check and not check.exists():
        raise InputError(f"{check} does not exist.")
    # The scratch folder is this user's alone, since the check may write patients' scores there.
    with new_folder(out) as draft, tempfile.TemporaryDirectory() as scratch:
        loaded = LoadedModel.of(reference)
        model, saved_in = loaded.model, loaded.provenance.folder
        if not model.pipeline.export:
            raise InputError(
                "this model's pipeline cannot be exported, since it sets no `export`. Its author can add "
                "one, as the guide 'Write a pipeline' shows."
            )
        export: Export = model.pipeline.export.load()(model, saved_in)
        description, required = describe_export(loaded, export), {*ALWAYS, *export.requirements}
        imported = copy_modules([*scoring_modules(loaded, export), score.__name__], draft)
        optional = write_requirements(draft, required, imported)
        (draft / "score.py").write_text(renamed(Path(score.__file__).read_text("utf-8")), "utf-8")

        say(f"Writing {loaded.pinned.title} as ONNX...")
        graphs: dict[str, dict] = {}
        for name, graph in export.graphs.items():
            graphs |= write_graph(name, graph, draft)
        hashes = {file.name: file_hash(file) for file in sorted(draft.glob("*.onnx*"))}
        write_json(draft / FILE, description := description | {"graphs": graphs, "sha256": hashes})

        source = check or write_examples(model, saved_in, export, Path(scratch, "examples"))
        libraries = [*required, *(optional if check else ())]
        result = check_export(
            export.in_fp32 or model, draft, source, libraries, export.tolerances, Path(scratch)
        )
        if export.in_fp32:
            result["bf16_difference"] = distance_between(export.in_fp32, model, source)
        description["self_check"] = result | {"made_up": not check, "limit": TOLERANCE}
        write_json(draft / FILE, description)
        (draft / "README.md").write_text(_readme(description), "utf-8")
        draft.chmod((stat.S_IRWXU | stat.S_IRWXG | stat.S_IRWXO) & ~umask())
    cases = count(int(result["scored"]), f"{'' if check else 'made-up '}{model.data.unit}")
    say(f"On {cases}, its results are within {result['largest_difference']:.1g} of the registered model's.")
    if export.in_fp32:
        complain(
            "warning: that is with the model's encoder in fp32, which the export uses. The model itself "
            f"encodes in bf16, and its own scores are up to {result['bf16_difference']:.1g} away. For an "
            "export that equals its model, train with `prepare.precision: fp32`."
        )
    say(f"Exported into {out}, whose README.md says how to use it. {description['notice']}")


def _readme(description: dict) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quote"] = shlex.quote
    # The Python that checked it, for which its pinned libraries are known to exist.
    return templates.get_template("README.md.jinja").render(description, python=get_python_version())
