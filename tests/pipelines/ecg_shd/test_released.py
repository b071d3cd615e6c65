import numpy as np
import pytest
import torch
from scipy.special import logit

from chordae.core.errors import InputError
from chordae_pipelines.ecg_shd.released import import_checkpoint
from pipelines.ecg_shd.files import (
    ADULT,
    LEADS,
    REFERENCE,
    microvolts,
    score,
    stand_in_state,
    write_muse,
    write_wfdb,
)

SIGNAL = microvolts()


def logits(scored):
    return logit(scored.predictions[[f"p_{label}" for label in REFERENCE["labels"]]].to_numpy())


def causes(scored):
    rows = scored.predictions
    assert rows["p_shd"].isna().equals(rows["unscored_cause"].notna())
    return [cause if isinstance(cause, str) else None for cause in rows["unscored_cause"]]


def test_from_the_raw_record_to_the_authors_logits(released, real_ecgs):
    check = REFERENCE["check"]
    scored = score(released, real_ecgs, [{"path": check["record"], **check["example_inputs"]}])
    np.testing.assert_allclose(logits(scored)[0], check["logits_from_the_authors_network"], atol=1e-4)


def test_the_prior_is_the_released_prevalence_under_balanced_weights(released):
    priors = released.ensemble.method.priors(released.ensemble.network)
    assert list(priors) == REFERENCE["labels"]
    assert [(each.prevalence, each.seen) for each in priors.values()] == [
        (share, 0.5) for share in REFERENCE["training_prevalence"]
    ]


def test_one_ecg_scores_the_same_however_it_is_written(released, tmp_path):
    swapped = [0, 1, 2, 3, 5, 4, *range(6, 12)]
    paths = [
        write_wfdb(tmp_path / "plain", SIGNAL),
        write_wfdb(tmp_path / "swapped", SIGNAL[swapped], names=[LEADS[at] for at in swapped]),
        write_wfdb(tmp_path / "lower", SIGNAL, names=[name.lower() for name in LEADS]),
        write_wfdb(tmp_path / "micro", SIGNAL, gain="1/µV"),
        write_wfdb(tmp_path / "ascii", SIGNAL, gain="0.2/uV", per_count=5),
        write_wfdb(tmp_path / "gain", SIGNAL, gain="200.0(-40)/mV", per_count=5, zero=-40),
        write_muse(tmp_path / "muse.xml", SIGNAL),
        write_wfdb(tmp_path / "another", microvolts(seed=1)),
    ]
    first, *same, another = logits(score(released, tmp_path, [{"path": path.name} | ADULT for path in paths]))
    np.testing.assert_allclose(same, [first] * len(same), atol=1e-4)
    assert np.abs(another - first).max() > 0.01
    # With no column for them, the age, sex and measurements are those in the file.
    np.testing.assert_allclose(logits(score(released, tmp_path, [{"path": "muse.xml"}]))[0], first, atol=1e-4)


def test_a_lead_of_nan_is_never_scored(released, tmp_path):
    broken = SIGNAL.copy()
    broken[4] = np.nan
    rows = [
        {"path": write_wfdb(tmp_path / name, own).name} | ADULT
        for name, own in (("a", SIGNAL), ("b", broken))
    ]
    assert causes(score(released, tmp_path, rows)) == [
        None,
        "cannot read b.hea (a lead with more than 0.1 s of missing samples in a row)",
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"age": 17.9}, "age under 18"),
        ({"age": None}, "unknown age or sex"),
        ({"sex": "unknown"}, "unknown age or sex"),
        ({"paced": "yes"}, "ventricular pacing"),
        ({"poor_quality": 1}, "poor quality"),
        (dict(zip(list(ADULT)[2:], [0, None, 0, None, 0], strict=True)), "all five measurements"),
    ],
)
def test_what_the_released_model_does_not_score(released, tmp_path, change, cause):
    rows = [
        {"path": write_wfdb(tmp_path / name, SIGNAL).name} | ADULT | own
        for name, own in (("a", {"age": 18}), ("b", change))
    ]
    scored, unscored = causes(score(released, tmp_path, rows))
    assert scored is None
    assert unscored.startswith(f"b.hea is excluded ({cause}")


def test_pacing_is_read_from_a_muse_statement(released, tmp_path):
    write_muse(tmp_path / "a.xml", SIGNAL, statement="Ventricular-paced rhythm")
    assert causes(score(released, tmp_path, [{"path": "a.xml"}])) == [
        "a.xml is excluded (ventricular pacing)"
    ]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        (ADULT | {"sex": 1}, "data sets disagree"),
        ({name.replace("pr_", "pq_"): value for name, value in ADULT.items()}, "pr_interval"),
    ],
)
def test_a_covariate_that_could_be_misread_is_refused(released, tmp_path, row, fault):
    with pytest.raises(InputError, match=fault):
        score(released, tmp_path, [{"path": write_wfdb(tmp_path / "a", SIGNAL).name} | row])


def test_an_interval_in_seconds_gets_no_score(released, tmp_path):
    row = {"path": write_wfdb(tmp_path / "a", SIGNAL).name} | ADULT | {"qt_corrected": 0.43}
    assert "milliseconds" in causes(score(released, tmp_path, [row]))[0]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda state: state.pop("bn1.bias"), "missing bn1.bias"),
        (lambda state: state.update(extra=torch.zeros(1)), "unexpected extra"),
        (lambda state: state.update({"output.bias": torch.zeros(1)}), "misshapen output.bias"),
        (lambda state: state["output.bias"].fill_(np.nan), "not finite output.bias"),
        (lambda state: state.update(code=range(3)), "not safe to load"),
    ],
)
def test_a_checkpoint_loads_strictly_and_safely(tmp_path, change, fault):
    change(state := stand_in_state())
    torch.save({"model": state}, tmp_path / "weights.pt")
    with pytest.raises(InputError, match=fault):
        import_checkpoint(tmp_path / "weights.pt")
