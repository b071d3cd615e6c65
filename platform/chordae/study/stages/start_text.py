"""What the report and the model card say of the weights that a study started from."""

from collections.abc import Iterator
from pathlib import Path

from chordae.model.start_record import StartRecord
from chordae.report.formatting import count, listing
from chordae.study.ancestry import encoder_lineage, pinned_start, registered_encoders
from chordae.study.context import Context


def describe_start(model: Path) -> str:
    """Sentences to follow the method's own."""
    if not (record := StartRecord.of_folder(model)):
        return ""
    return (
        f" {record} Those weights took the place of any pretrained or random ones. Class weights, and any "
        "scaler that follows no fine-tuned encoder, were fitted again to this study’s training patients."
    )


def start_provenance(context: Context) -> dict[str, str]:
    records = {
        name: StartRecord.of_folder(context.results / "train" / name) for name in context.study.variants
    }
    return {
        f"Start of {name}": f"{record.source}, SHA-256 {record.sha256}"
        for name, record in records.items()
        if record
    }


def start_warnings(context: Context) -> Iterator[str]:
    study, unknown = context.study, set[str]()
    for start in (pinned_start(context, name) for name in study.starts()):
        unknown |= start.lineage.unknown
        if start.is_model:
            theirs = type(study.prepare).as_saved(start.read("model.json")["prepare"])
            changes = [
                f"{key} is {ours} and was {value}"
                for key, value in theirs
                if (ours := getattr(study.prepare, key)) != value and key != "precision"  # the machine's
            ]
            if changes:
                yield (
                    f"Recordings are prepared otherwise than for {start.title}, so its weights may help "
                    f"less: {listing(changes)}."
                )
    for name in registered_encoders(study):
        found = encoder_lineage(context, name)
        unknown |= found.lineage.unknown
        if found.namesakes:
            yield (
                f"The encoder {name.partition('#')[0]} learnt from {count(len(found.namesakes), 'patient')} "
                "with an identifier of this study, but no recording of it. They are taken for other people. "
                "If they are not, the figures are flattered."
            )
    if unknown:
        yield (
            f"The weights descend from {listing(sorted(unknown))}, whose patients are not on record. If any "
            "of them are in this study, its figures are flattered."
        )
