"""Checks the manifest with Great Expectations."""

from chordae.cohort.manifest import Manifest
from chordae.cohort.unreadable import describe_unreadable
from chordae.cohort.validation import enforce
from chordae.core.console import say
from chordae.core.files import write_json
from chordae.study.context import Context
from chordae.tasks.expectations import manifest_suite


def run(context: Context) -> str:
    data, manifest = context.study.data, Manifest.load(context.results / "ingest")
    with context.output("validate") as out:
        suite = manifest_suite(manifest, data)
        for advice in enforce(suite, out / "data_docs"):
            say(f"  {advice}")
        describe_unreadable(
            manifest.source, manifest.rows["path"], manifest.files["unreadable"], data.max_unreadable
        )
        # Later stages depend on this file, and not on Data Docs, which carry the time.
        write_json(out / "passed.json", {"checks": len(suite.checks)})
    return f"{len(suite.checks)} checks passed"
