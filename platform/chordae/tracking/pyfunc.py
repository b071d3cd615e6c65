"""What `mlflow.pyfunc.load_model` runs. Each version holds a copy, so it only calls the installed release."""

from mlflow.models import set_model

from chordae.tracking.python_model import ChordaeModel

set_model(ChordaeModel())
