"""Tables of several structures: their metrics, comparisons and gate."""

import numpy as np
import pandas as pd
import pytest
from medpy.metric import binary as medpy

import chordae
from chordae.evaluation.gate_verdict import Verdict
from chordae.evaluation.overlap import frame_metrics
from chordae.operations.gate.checks import run_checks, unmet_preconditions
from chordae.report.mlflow_metrics import tracked_metrics
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.gate import Evidence, ScoredModel
from chordae.tasks.masks.gate_params import MasksGateParams
from chordae.tasks.masks.scores import MasksScores
from chordae.tasks.predictions import Predictions

MEANS = {"cavity": 0.9, "myocardium": 0.8, "atrium": 0.85}
FIGURES = ["dice", "hd95_mm"]


def frames(patients=40, seed=0, **gains):
    """A patient's frames and structures agree, and the true mean Dice is that of `MEANS`."""
    rng = np.random.default_rng(seed)
    keys = [[f"{number:03}" for number in range(patients)], ["ED", "ES"], list(MEANS)]
    rows = pd.MultiIndex.from_product(keys, names=["patient_id", "phase", "structure"]).to_frame(index=False)
    noise = rng.normal(0, 0.015, patients).repeat(6) + rng.normal(0, 0.005, len(rows))
    dice = rows["structure"].map(lambda name: MEANS[name] + gains.get(name, 0)) + noise
    return rows.assign(dice=dice, hd95_mm=20 * (1 - dice), failed=0, absent=0)


def without_atria(rows, patients, drawn=0):
    """The references of the first patients have no atrium, and the model draws one for the first of those."""
    rows, number = rows.copy(), rows["patient_id"].astype(int).where(rows["structure"] == "atrium")
    rows.loc[number < patients, [*FIGURES, "absent"]] = np.nan, np.nan, 1
    rows.loc[number < drawn, [*FIGURES, "failed"]] = 0, 200, 1
    return rows


def figures(table, **options):
    found = chordae.evaluate(table, bootstrap=200, **options).metrics.query("subgroup == 'all'")
    return found.set_index(["label", "metric"]).sort_index()


def test_each_structure_is_a_label_however_the_file_is_saved(tmp_path):
    table = frames()
    untidy = table.assign(
        structure=table["structure"].mask(table.index % 7 == 0, table["structure"].str.upper())
    )
    untidy.rename(columns=str.title).to_csv(tmp_path / "frames.csv", index=False, sep=";", decimal=",")
    found = figures(tmp_path / "frames.csv", out=tmp_path / "out")
    for (name, metric), mean in table.groupby("structure")[FIGURES].mean().stack().items():
        assert found.loc[(name, metric), ["value", "n"]].tolist() == pytest.approx([mean, 80])
    page = (tmp_path / "out" / "report.html").read_text()
    assert "In 80 labelled frames of 40 patients" in page
    assert "unknown label" not in page


def test_mlflow_gets_each_structures_figures():
    table = frames()
    tracked = tracked_metrics(
        evaluate(Predictions.of(table.assign(split="test")), EvaluationOptions(bootstrap=20))
    )
    assert tracked["test_atrium_dice"] == pytest.approx(table.query("structure == 'atrium'")["dice"].mean())


def test_a_spurious_structure_fails_and_a_rightly_absent_one_has_no_figures():
    nothing, something = np.zeros((30, 40), bool), np.eye(30, 40, dtype=bool)
    spurious, blank = frame_metrics(something, nothing, (1, 1)), frame_metrics(nothing, nothing, (1, 1))
    assert (spurious["dice"], spurious["hd95_mm"], spurious["failed"]) == (
        medpy.dc(something, nothing),
        50,
        1,
    )
    assert blank.pop("failed") == 0
    assert np.isnan(list(blank.values())).all()


@pytest.mark.parametrize("stand_in", [np.nan, 1])
def test_an_absent_structure_never_raises_a_mean(stand_in):
    table = without_atria(frames(), 10, drawn=2)
    atria = table.query("structure == 'atrium'")["dice"].dropna()
    found = figures(table.fillna({"dice": stand_in}))
    assert found.loc[("atrium", "dice"), ["value", "n", "events"]].tolist() == pytest.approx(
        [atria.sum() / 64, 64, 4]
    )
    assert found.loc[("cavity", "dice"), "n"] == 80


def test_a_structure_that_nobody_outlined_is_not_held_against_the_model(tmp_path):
    table = without_atria(frames(), 40, drawn=40)
    table = MasksScores.finished(
        table.assign(**dict.fromkeys(["assd_mm", "hd95_px", "assd_px"], table["hd95_mm"]))
    )
    result = chordae.evaluate(table, bootstrap=200, out=tmp_path)
    assert set(result.metrics["label"]) == {"cavity", "myocardium"}
    assert "atrium: No reference mask holds it" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"structure": None}, "'structure'.*missing"),
        ({"structure": "cavity"}, "a duplicate frame"),
        ({"absent": 1}, "although the reference lacks"),
        ({"dice": np.nan}, "give 1 in the column absent"),
    ],
)
def test_a_doubtful_row_is_refused(change, cause):
    table = frames()
    table.loc[1, list(change)] = list(change.values())
    with pytest.raises(chordae.InputError, match=cause):
        chordae.evaluate(table)


def test_a_comparison_is_by_structure_and_counts_what_only_one_model_drew():
    ours, theirs = without_atria(frames(cavity=0.02), 10, drawn=3), without_atria(frames(), 10)
    found = chordae.compare(ours, theirs.sample(frac=1, random_state=0), bootstrap=200).comparison
    dice = found.query("metric == 'dice'").set_index("label")
    assert dice["difference"].to_dict() == pytest.approx({"cavity": 0.02, "myocardium": 0, "atrium": -6 / 66})
    assert dice["n"].to_dict() == {"cavity": 80, "myocardium": 80, "atrium": 66}


def judged(challenger, champion, **params):
    targets = Predictions.of(champion).targets
    models = ScoredModel(targets, challenger), {"it": ScoredModel(targets, champion)}
    evidence = Evidence(*models, {}, MasksGateParams(bootstrap=200, **params), 0.9)
    if unmet := list(unmet_preconditions(evidence)):
        return unmet
    return [check.name for check in run_checks(evidence, 0.025) if check.verdict is not Verdict.PASSED]


def test_the_gate_lets_no_structure_hide_anothers_loss():
    champion = frames(300)
    assert judged(champion, champion) == []
    traded = frames(300, cavity=0.04, myocardium=0.04, atrium=-0.04).assign(hd95_mm=champion["hd95_mm"])
    assert judged(traded, champion) == ["Dice for atrium against it"]
    assert judged(traded, champion, labels=["cavity"]) == ["Dice for atrium against it"]  # as a guard


def test_the_gate_counts_spurious_structures_and_needs_patients_who_have_each():
    champion = without_atria(frames(400), 60)
    assert judged(champion, champion) == []
    assert "Dice for atrium against it" in judged(without_atria(frames(400), 60, drawn=40), champion)
    (unmet,) = judged(*[without_atria(frames(400), 397)] * 2)
    assert unmet.startswith("3 patients have a mask for atrium")


@pytest.mark.slow
@pytest.mark.parametrize("patients", [15, 60])
def test_intervals_cover_each_structures_mean(patients):
    covered = []
    for seed in range(400):
        table = without_atria(frames(patients, seed), patients // 5).drop(columns=["phase", "hd95_mm"])
        found = evaluate(Predictions.of(table), EvaluationOptions(bootstrap=500, seed=seed)).leading
        covered += [
            each.get("dice").lower < MEANS[group.label] < each.get("dice").upper
            for group, each in found.items()
        ]
    assert 0.93 <= np.mean(covered) <= 0.98
