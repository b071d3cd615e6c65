"""Fills the store for every representation that the study can need, and excludes what cannot be used."""

from chordae.cohort import eligibility
from chordae.cohort.cohort import Cohort
from chordae.core.console import say
from chordae.core.errors import InputError
from chordae.core.files import write_json
from chordae.core.workspace import KEYS_FILE
from chordae.study.ancestry import refuse_seen_patients
from chordae.study.context import Context
from chordae.tables.writing import write_table


def run(context: Context) -> str:
    study, cohort = context.study, Cohort.load(context.results / "split" / "cohort")
    recordings, source = cohort.recordings, f"data/{study.name}"
    refuse_seen_patients(context, cohort)
    models = (recipe.model for recipe in study.all_candidates())
    set_aside = eligibility.ineligible(cohort, dict.fromkeys(models)).fillna(eligibility.duplicates(cohort))
    set_aside = set_aside.fillna(eligibility.crossing_split(cohort))
    sources = cohort.without(recordings["unreadable"].notna() | set_aside.notna()).sources(context.data)
    stored = study.pipeline.representation.load().store(
        sources, study.representations(), study.prepare, context.workspace.store()
    )
    unreadable = recordings["unreadable"].fillna(recordings["sha256"].map(stored.unreadable).astype("str"))
    eligibility.limit_unreadable(source, cohort, unreadable, study.data.max_unreadable)
    causes = unreadable.fillna(set_aside)
    if causes.notna().all():
        raise InputError(f"{source}: every recording is excluded, the first for {causes.iloc[0]}.")
    excluded = eligibility.exclusion_table(cohort, causes)
    for line in eligibility.exclusion_lines(source, excluded, shown=20):
        say(f"  {line}")
    with context.output("prepare") as out:
        cohort.without(causes.notna()).save(out)
        write_json(out / KEYS_FILE, {name: dict(sorted(keys.items())) for name, keys in stored.keys.items()})
        write_table(excluded, out / "exclusions.csv")
        write_json(out / "flow.json", list(map(vars, eligibility.flow_of(cohort, unreadable, set_aside))))
    return "; ".join(
        f"{name}: {count} of {len(sources)} recordings encoded" for name, count in stored.encoded.items()
    )
