"""Runs the gate on one version, and records what it found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import pandas as pd
from mlflow.entities import Metric

from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import GATE
from chordae.core.errors import InputError
from chordae.evaluation.gate_bounds import alpha_spent_at_look
from chordae.evaluation.gate_verdict import Verdict
from chordae.operations.gate import findings
from chordae.operations.gate.checks import TOO_FEW, run_checks, unmet_preconditions
from chordae.report import formatting as text
from chordae.study.context import Context
from chordae.study.params import Study
from chordae.tasks.gate_checks import GateCheck, verdict_of
from chordae.tasks.gate_section import hashed_policy
from chordae.tracking.decisions.journal import FORMAT, REFERENCE, Journal
from chordae.tracking.decisions.leakage import leakage_of
from chordae.tracking.decisions.records import ChampionChange, GateDecision
from chordae.tracking.decisions.version_pages import update_version_page
from chordae.tracking.lookup import download_model
from chordae.tracking.versions import HASH_TAG
from chordae_store import key_of


def run_gate(journal: Journal, study: Study, version: int, champion: int) -> GateDecision:
    """Evidence that was looked at gets the decision that it got then, and no further look.

    The caller holds `retrain_lock`.
    """
    context = Context(journal.workspace, study)
    if not (context.results / "model").is_dir():
        raise InputError(f"the gate needs the outputs of {study.name}: run `dvc pull` or `chordae run`.")
    cohort, reference = Cohort.load(context.results / "prepare"), _reference(journal, study, champion)
    gate = _gate_split(cohort, study)
    versions = {"the challenger": version, "the champion": champion}
    if reference not in (champion, version):
        versions["the reference"] = reference
    checks = [_independence(journal, title, number, cohort) for title, number in versions.items()]
    evidence = _evidence_hash(journal, study, versions, gate, checks)
    journal.abandon(GateDecision)
    history = [each for each in journal.all(GateDecision) if each.version == version]
    recorded = next((each for each in reversed(history) if each.evidence == evidence), None)
    if recorded and recorded.look:
        decision = recorded
    else:  # what stood in the way of a look, such as a missing file, may be gone
        earlier = {each.evidence for each in journal.all(GateDecision, None, ever=True) if each.look}
        look, looked = len(earlier | {evidence}), False
        if verdict_of(checks) == Verdict.PASSED:
            found, looked = _compare(context, gate, versions, look)
            checks += found
        synthetic = bool(cohort.examinations["synthetic"].any())
        decision = GateDecision(
            verdict=verdict_of(checks),
            version=version,
            champion=champion,
            reference=reference,
            look=look if looked else None,
            reasons=findings.reasons(checks),
            table="**Synthetic patients.** " * synthetic + findings.table(checks, versions),
            synthetic=synthetic,
            evidence=evidence,
        )
        if recorded and recorded.table == decision.table:
            decision = recorded
        else:
            decision = _record(journal, decision, checks, study)
    if decision is recorded and decision != history[-1]:  # an earlier policy is back, and so is its decision
        journal.end(decision := journal.begin(decision))
    update_version_page(journal, version, journal.all(ChampionChange))
    return decision


def _reference(journal: Journal, study: Study, champion: int) -> int:
    reference = study.gate.reference or journal.alias(REFERENCE) or champion
    if not journal.client.search_model_versions(f"name = '{study.name}' and version_number = {reference}"):
        raise InputError(f"{study.name}.gate.reference: {study.name} has no version {reference}.")
    journal.set_alias(REFERENCE, reference)
    return reference


def _gate_split(cohort: Cohort, study: Study) -> Cohort:
    exams = cohort.examinations
    recent = exams["acquired_at"] >= pd.Timestamp(study.gate.since) if study.gate.since else True
    return cohort.where((exams["split"] == GATE) & recent)


def _independence(journal: Journal, title: str, version: int, cohort: Cohort) -> GateCheck:
    """A comparator from elsewhere may be flattered here, but that could only make the gate harder."""
    leakage, is_comparator = leakage_of(journal, version, cohort), title != "the challenger"
    if leakage.seen:
        verdict = Verdict.UNDECIDED if is_comparator else Verdict.REFUSED
    else:
        clear = leakage.seen is not None or (is_comparator and not leakage.cites_ledger)
        verdict = Verdict.PASSED if clear else Verdict.UNDECIDED
    return GateCheck(f"Independence of {title}", verdict, f"version {version} {leakage}")


def _evidence_hash(
    journal: Journal, study: Study, versions: Mapping[str, int], gate: Cohort, checks: Sequence[GateCheck]
) -> str:
    found = (journal.client.get_model_version(study.name, str(number)) for number in versions.values())
    return key_of(
        models=[each.tags.get(HASH_TAG) for each in found],
        examinations=gate.examinations.to_csv(),
        recordings=gate.recordings.drop(columns=["row", "path"]).to_csv(),
        policy=hashed_policy(study.gate),
        by=study.evaluate.by,
        independence=list(map(str, checks)),
        **study.gate.implied(study.decision.sensitivity),
    )


def _compare(
    context: Context, gate: Cohort, versions: Mapping[str, int], look: int
) -> tuple[list[GateCheck], bool]:
    """The checks, and whether they took a look."""
    policy, patients = context.study.gate, gate.counts()["patients"]
    if patients < policy.min_patients:
        few = f"the gate split has {text.count(patients, 'patient')}, too few to look at"
        return [GateCheck("Evidence", Verdict.UNDECIDED, few)], False
    from chordae.operations.gate.scoring import IncomparableError, score_versions  # imports torch

    folders = {title: download_model(f"{context.study.name}/{number}") for title, number in versions.items()}
    try:
        evidence = score_versions(context, gate, folders.pop("the challenger"), folders)
    except IncomparableError as error:
        return [GateCheck("Evidence", Verdict.UNDECIDED, str(error))], False
    if checks := [GateCheck("Evidence", Verdict.UNDECIDED, each) for each in unmet_preconditions(evidence)]:
        return checks, False
    rows, level = evidence.challenger.rows, alpha_spent_at_look(policy.alpha, look)
    checks = run_checks(evidence, level)
    looked = all(check.name != TOO_FEW for check in checks)
    size = (
        f"{rows['exam_id'].nunique():,} of {len(gate.examinations):,} gate {context.study.data.unit}s, from "
        f"{rows['patient_id'].nunique():,} patients; {f'look {look}' if looked else 'no look is spent'}, "
        f"and each bound is at {100 * level:.2g}%"
    )
    return [GateCheck("Evidence", Verdict.PASSED, size), *checks], looked


def _record(
    journal: Journal, decision: GateDecision, checks: Sequence[GateCheck], study: Study
) -> GateDecision:
    decision = journal.begin(decision)
    document = {
        "format": FORMAT,
        **decision.model_dump(mode="json", include={"verdict", "version", "champion", "reference", "look"}),
        "policy": study.gate.model_dump(mode="json"),
        "checks": list(map(asdict, checks)),
    }
    journal.client.log_dict(decision.run_id, document, "decision.json")
    figures = findings.metrics(checks)
    journal.client.log_batch(
        decision.run_id, [Metric(key, value, decision.started, 0) for key, value in figures.items()]
    )
    journal.end(decision)
    return decision
