"""One hash for a study's data and parameters, by which a decision on them is found again."""

from chordae.study.stages.context import Context
from chordae_store import key_of


def inputs_hash(context: Context, data: str) -> str:
    """`data` is DVC's hash of the study's data.

    Code and unstated parameters are left out, so that an upgrade alone replaces no champion.
    """
    return key_of(
        data=data,
        parameters=context.study.flattened(unstated=False),
        definitions=context.read("code/ingest.json").get("definitions"),
        weights=context.read("code/weights.json"),
    )
