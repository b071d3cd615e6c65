"""What a model tells its users about their inputs and its predictions, in sentences."""

from typing import Protocol, runtime_checkable

import pandas as pd

from chordae.model.method import Examinations, Method

MEDIAN_IMPUTATION = "A missing clinical value takes the training median."


@runtime_checkable
class WarnsOfInputs(Protocol):
    def input_warnings(self, examinations: Examinations) -> list[str]:
        """Whatever in these examinations the model never met in development."""


@runtime_checkable
class WarnsOfPredictions(Protocol):
    def prediction_warnings(self, predictions: pd.DataFrame) -> list[str]:
        """What a user must not overlook in these predictions, which hold their calls."""


@runtime_checkable
class Imputes(Protocol):
    def imputation(self) -> str:
        """What becomes of a missing covariate, for the model card."""


def input_warnings(method: Method, examinations: Examinations) -> list[str]:
    return method.input_warnings(examinations) if isinstance(method, WarnsOfInputs) else []


def prediction_warnings(method: Method, predictions: pd.DataFrame) -> list[str]:
    return method.prediction_warnings(predictions) if isinstance(method, WarnsOfPredictions) else []


def imputation(method: Method) -> str:
    return method.imputation() if isinstance(method, Imputes) else MEDIAN_IMPUTATION
