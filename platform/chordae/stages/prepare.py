"""Fills the store for every representation that the study can need, and excludes what cannot be read."""

import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.cohort.exclusions import describe_unreadable
from chordae.console import say
from chordae.stages.context import Context, write_json
from chordae.tables.writing import write_table
from chordae.workspace.layout import KEYS_FILE


def run(context: Context) -> str:
    study, cohort = context.study, Cohort.load(context.results / "split" / "cohort")
    recordings = cohort.recordings
    sources = cohort.without(recordings["unreadable"].notna()).sources(context.data)
    stored = study.pipeline.representation.load().store(
        sources, study.representations(), study.prepare, context.workspace.store()
    )
    causes = recordings["unreadable"].fillna(recordings["sha256"].map(stored.unreadable))
    by_row = recordings.assign(cause=causes).set_index("row").sort_index()
    for line in describe_unreadable(
        f"data/{study.name}", by_row["path"], by_row["cause"], study.data.max_unreadable
    ):
        say(f"  Excluded {line}")
    readable = cohort.without(causes.notna())
    with context.output("prepare") as out:
        readable.save(out)
        write_json(out / KEYS_FILE, {name: dict(sorted(keys.items())) for name, keys in stored.keys.items()})
        write_table(
            by_row.dropna(subset="cause").reset_index()[["row", "exam_id", "path", "cause"]],
            out / "exclusions.csv",
        )
        write_json(out / "flow.json", _flow(cohort, causes))
    return "; ".join(
        f"{name}: {count} of {len(sources)} recordings encoded" for name, count in stored.encoded.items()
    )


def _flow(cohort: Cohort, causes: pd.Series) -> list[dict[str, object]]:
    """What remains after each cause of exclusion."""
    steps = [{"description": "In the manifest", **cohort.counts()}]
    kinds = sorted(causes.dropna().unique())
    for index, cause in enumerate(kinds):
        remaining = cohort.without(causes.isin(kinds[: index + 1]))
        steps.append({"description": f"After excluding unreadable recordings: {cause}", **remaining.counts()})
    return steps
