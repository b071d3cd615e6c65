"""The gate for a number: its mean absolute error, its bias, its prediction intervals and its cut-offs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from chordae.core.errors import InputError, first_few
from chordae.evaluation.conformal import LEVEL
from chordae.evaluation.estimate import effective_patients
from chordae.evaluation.gate_bounds import GateEstimate, OfRows, Resamples
from chordae.evaluation.gate_verdict import Verdict
from chordae.evaluation.metric import HIGHER, LOWER
from chordae.tasks.binary.gate import Output, auroc_gain, call_guards
from chordae.tasks.gate import Evidence, Gate, Measure, Role, ScoredModel
from chordae.tasks.gate_checks import GateCheck, above
from chordae.tasks.number.cut_offs import CutOff, stated_cut_offs
from chordae.tasks.number.gate_params import NumberGateParams
from chordae.tasks.number.scores import NumberScores

_BIAS_MARGIN = 0.3  # of the comparator's MAE
_INTERVAL_SCORE_MARGIN = 0.2  # of the comparator's
_WORST_UNSEEN_ERROR = 3  # standard deviations of the label: an estimate that belongs to another patient
_IMPLAUSIBLE = 2  # times the error of predicting the mean


@dataclass(frozen=True, eq=False)
class _Estimates:
    """One model's, as its users get them. The bounds are NaN without a prediction interval."""

    truth: np.ndarray
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @property
    def has_intervals(self) -> bool:
        return bool(np.isfinite(self.lower).all())

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.truth)

    @property
    def error(self) -> np.ndarray:
        return self.estimate - self.truth

    @property
    def error_of_mean(self) -> np.ndarray:
        return self.truth[self.known].mean() - self.truth

    @property
    def outside(self) -> np.ndarray:
        """How far the truth lies outside the interval."""
        return abs(self.truth.clip(self.lower, self.upper) - self.truth)

    @property
    def interval_score(self) -> np.ndarray:
        """Winkler's, which an interval can lower neither by being needlessly wide nor by missing."""
        return self.upper - self.lower + 2 / (1 - LEVEL) * self.outside

    def at(self, cut_off: CutOff) -> Output:
        y, called = cut_off.holds(self.truth), cut_off.holds(self.estimate)
        return Output(cut_off.name, self.known, y, cut_off.towards_positive(self.estimate), None, called)


class NumberGate(Gate):
    def unmet_preconditions(self, evidence: Evidence[NumberGateParams]) -> Iterator[str]:
        name, params, ours = self.target.name, evidence.params, self._estimates(evidence.challenger)
        numbers = [each.name for each in evidence.challenger.targets if each.kind == self.target.kind]
        if unknown := [label for label in params.mae_margin_in_units if label not in numbers]:
            raise InputError(
                f"gate.mae_margin_in_units: the model's numbers are {first_few(numbers, 20)}, "
                f"and not {unknown[0]!r}."
            )
        if (count := _patients(evidence.resamples, ours)) < params.min_patients:
            yield f"{name} is known for {int(count)} patients, and needs {params.min_patients}"
        elif not np.ptp(ours.truth[ours.known]):
            yield f"{name} has the same value for every patient"

    def measures(self, evidence: Evidence[NumberGateParams], comparator: ScoredModel) -> Iterator[Measure]:
        name, resamples, params = self.target.name, evidence.resamples, evidence.params
        ours, theirs = self._estimates(evidence.challenger), self._estimates(comparator)
        if not ours.known.any():
            return
        yield self._mae(evidence, ours, theirs, evidence.challenger.has_network_of(comparator))

        def added_bias(rows: np.ndarray) -> np.ndarray:
            new, old = (abs(resamples.mean(rows, each.error)) for each in (ours, theirs))
            return (new - old) / resamples.mean(rows, abs(theirs.error))

        bias = resamples.figure(added_bias, ours.known)
        yield Measure("Relative bias", name, bias, _BIAS_MARGIN, Role.SUBGROUP_GUARD, direction=LOWER)
        if ours.has_intervals and theirs.has_intervals:
            gain = resamples.row_mean((ours.outside == 0).astype(float) - (theirs.outside == 0), ours.known)
            margin = params.call_margin
            yield Measure(
                "Interval coverage",
                name,
                gain,
                margin,
                Role.SUBGROUP_GUARD,
                direction=HIGHER,
                harmless=margin,
            )
            loss = _relative_rise(resamples, ours.interval_score, theirs.interval_score, ours.known)
            yield Measure(
                "Relative interval score", name, loss, _INTERVAL_SCORE_MARGIN, Role.GUARD, direction=LOWER
            )
        for cut_off in stated_cut_offs(name, evidence.challenger.called_rows.columns):
            new, old = ours.at(cut_off), theirs.at(cut_off)
            gain = partial(auroc_gain, resamples, new, old)
            yield Measure("AUROC", new.name, gain, params.auroc_margin, Role.GUARD, direction=HIGHER)
            yield from call_guards(resamples, new, old, params.call_margin)

    def standalone_checks(self, evidence: Evidence[NumberGateParams], level: float) -> Iterator[GateCheck]:
        name, resamples, ours = self.target.name, evidence.resamples, self._estimates(evidence.challenger)
        patients = _patients(resamples, ours)
        # No constant has a lower MAE than the median, whereas many beat the mean of a skewed label.
        skill = GateEstimate.of(1 - _error_beside(np.nanmedian(ours.truth), resamples, ours), patients)
        yield above(f"Gain over the median for {name}", skill, 0, level, lowest=-np.inf)
        if not ours.has_intervals:
            yield GateCheck(f"Interval coverage for {name}", Verdict.UNDECIDED, "the model has no intervals")
        else:
            coverage = GateEstimate.of(resamples.mean(ours.known, ours.outside == 0), patients, 1 / patients)
            yield above(f"Interval coverage for {name}", coverage, evidence.params.coverage_floor, level)

    def label_checks(self, evidence: Evidence, title: str, alpha: float) -> Iterator[GateCheck]:
        """Labels that have all changed unit or direction would vouch for a model that has done so too."""
        resamples, theirs = evidence.resamples, self._estimates(evidence.comparators[title])
        known, patients = theirs.known, _patients(resamples, theirs)
        ratio = GateEstimate.of(_error_beside(np.nanmean(theirs.truth), resamples, theirs), patients)
        products = (theirs.estimate[known].mean() - theirs.estimate) * theirs.error_of_mean
        name = f"The gate's labels for {self.target.name}"
        if GateEstimate.of(resamples.mean(known, products), patients).interval(alpha)[1] < 0:
            finding = f"they fall as the estimates of {title} rise, so they may be miscoded"
            yield GateCheck(name, Verdict.UNDECIDED, finding)
        elif ratio.interval(alpha)[0] > _IMPLAUSIBLE:
            finding = f"{title} errs {ratio.value:.1f} times as much as their mean, so their unit may differ"
            yield GateCheck(name, Verdict.UNDECIDED, finding)

    def _mae(
        self, evidence: Evidence[NumberGateParams], ours: _Estimates, theirs: _Estimates, same_network: bool
    ) -> Measure:
        name, known, resamples = self.target.name, ours.known, evidence.resamples
        new, old = abs(ours.error), abs(theirs.error)
        most = 0 if same_network else _WORST_UNSEEN_ERROR * ours.truth[known].std()
        if margin := evidence.params.mae_margin_in_units.get(name):
            metric, rise = "MAE", resamples.row_mean(new - old, known)
        else:
            metric, rise = "Relative MAE", _relative_rise(resamples, new, old, known)
            margin, most = evidence.params.mae_margin, most / old[known].mean()
        return Measure(
            metric, name, rise, margin, direction=LOWER, max_patient_difference=most, averaged=False
        )

    def _estimates(self, model: ScoredModel) -> _Estimates:
        rows, scores = model.called_rows, NumberScores(self.target)
        truth, estimate = (
            rows[[scores.truth_column, *scores.score_columns]].to_numpy(float, na_value=np.nan).T
        )
        lower, upper = rows.reindex(columns=scores.interval_columns).to_numpy(float).T
        return _Estimates(truth, estimate, lower, upper)


def _patients(resamples: Resamples, estimates: _Estimates) -> float:
    return effective_patients(resamples.patient[estimates.known])


def _relative_rise(resamples: Resamples, ours: np.ndarray, theirs: np.ndarray, known: np.ndarray) -> OfRows:
    """Of the mean of a loss, as a share of theirs."""
    return resamples.figure(
        lambda rows: resamples.total(rows, ours) / resamples.total(rows, theirs) - 1, known
    )


def _error_beside(constant: float, resamples: Resamples, estimates: _Estimates) -> np.ndarray:
    """Its MAE over that of giving everyone the constant."""
    errors = (estimates.error, constant - estimates.truth)
    of_model, of_constant = (resamples.total(estimates.known, abs(each)) for each in errors)
    return of_model / of_constant
