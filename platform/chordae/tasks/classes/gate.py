"""The gate for exclusive classes: each is a binary label against the rest, with no floor of sensitivity."""

from collections.abc import Iterator

from chordae.tasks.binary.gate import BinaryGate, Output, calibration_errors
from chordae.tasks.binary.gate_params import BinaryGateParams
from chordae.tasks.binary.scores import calibrated_log_odds
from chordae.tasks.gate import Evidence, ScoredModel
from chordae.tasks.gate_checks import GateCheck, within


class ClassesGate(BinaryGate):
    always_guards_brier = True

    def outputs(self, model: ScoredModel) -> list[Output]:
        label, classes = self.target.name, self.target.classes
        rows = model.called_rows
        truth, calibrated = rows[f"y_{label}"], calibrated_log_odds(model.calibrators, rows)
        raw = rows[[f"p_{label}_{name}" for name in classes]].set_axis(list(classes), axis=1)
        called = rows[f"call_{label}"] if f"call_{label}" in rows else raw.idxmax(axis=1)
        return [
            Output(
                f"{label} {name}",
                truth.notna().to_numpy(),
                truth.isin([name]).to_numpy(bool),
                raw[name].to_numpy(float),
                calibrated.get(f"{label}_{name}"),
                called.isin([name]).to_numpy(bool),
            )
            for name in classes
        ]

    def standalone_checks(self, evidence: Evidence[BinaryGateParams], level: float) -> Iterator[GateCheck]:
        resamples = evidence.resamples
        others = [output for model in evidence.comparators.values() for output in self.outputs(model)]
        for output in self.outputs(evidence.challenger):
            errors, tolerance = calibration_errors(resamples, output), evidence.params.calibration_error
            if output.calibrated is None:  # class weights may bias it on purpose: it need only stay as good
                theirs = (calibration_errors(resamples, each) for each in others if each.name == output.name)
                tolerance += round(min(abs(each["in the large"].value) for each in theirs), 2)
                del errors["in spread"]
            for kind, error in errors.items():
                yield within(f"Calibration {kind} for {output.name}", error, tolerance, level)
