"""What `mlflow.pyfunc.load_model` runs for a registered encoder. It only calls the installed release."""

from mlflow.models import set_model

from chordae.tracking.python_model import ChordaeEncoder

set_model(ChordaeEncoder())
