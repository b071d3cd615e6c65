"""What a reviewer sees on a version in MLflow. It is all derived from the journal, so it can be redone."""

import re
from collections.abc import Sequence

from chordae.tracking.decisions.journal import Journal
from chordae.tracking.decisions.records import Action, ChampionChange, GateDecision

_RULE = "*chordae rewrites what is above this line.*"
_LONGEST = 5000  # characters in a description, in MLflow's database
_MOVES_SHOWN = 4


def escape_markdown(text: str) -> str:
    """What Markdown will show as it is, on one line. Renderers differ on backslashes, not on entities."""
    return re.sub(
        r"[\\`*_\[\]<>|~&@]|://", lambda found: f"&#{ord(found[0][0])};{found[0][1:]}", " ".join(text.split())
    )


def update_version_page(journal: Journal, version: int, moves: Sequence[ChampionChange]) -> None:
    client, name = journal.client, journal.name
    found = client.search_model_versions(f"name = '{name}' and version_number = {version}")
    if not found:  # deleted
        return
    own = [move for move in moves if version in (move.version, move.previous)]
    decision = next((each for each in reversed(journal.all(GateDecision)) if each.version == version), None)
    tags = _move_tags(version, own[-1]) if own else {}
    if decision:
        tags |= {
            "gate": decision.verdict,
            "gate.why": decision.reasons.partition("\n")[0],
            "gate.run": decision.run_id,
        }
    for key, value in tags.items():
        if found[0].tags.get(key) != value:
            client.set_model_version_tag(name, str(version), key, str(value))
    by_hand = (found[0].description or "").rpartition(_RULE)[2]
    room = max(_LONGEST - len(by_hand) - len(_RULE) - 4, 0)
    page = _page(version, own, decision)[:room]
    client.update_model_version(
        name, str(version), f"{page}\n\n{_RULE}\n\n{by_hand.strip()}".strip()[-_LONGEST:]
    )


def _standing(version: int, move: ChampionChange) -> str:
    if move.version == version:
        return "champion" if move.action != Action.OVERRIDE else "champion by override"
    return "rolled back" if move.action == Action.ROLLBACK else "former champion"


def _move_tags(version: int, move: ChampionChange) -> dict[str, str]:
    return {
        "standing": _standing(version, move),
        "standing.who": move.who,
        "standing.when": move.when,
        "standing.why": move.why
        if move.version == version
        else f"Version {move.version} took over. {move.why}",
    }


def _page(version: int, moves: Sequence[ChampionChange], decision: GateDecision | None) -> str:
    # MLflow's list of versions shows the first line, without rendering it.
    parts = [_standing(version, moves[-1]).capitalize()] if moves else []
    lines = [
        f"- {move.when}, {move.action} by {escape_markdown(move.who)}"
        + (f", from version {move.previous} to {move.version}" if move.previous else "")
        + f": {escape_markdown(move.why)}"
        for move in reversed(moves[-_MOVES_SHOWN:])
    ]
    parts += ["\n".join(lines)] * bool(lines)
    if decision:
        parts += [f"Gate: {decision.verdict}, {decision.when}", decision.table]
    return "\n\n".join(parts)
