"""What the `pretrain` stage needs from a pipeline: a method that learns from recordings alone."""

from abc import abstractmethod
from typing import Any

from chordae.encoders.encoder import Network, Preprocessing
from chordae.model.method import Method
from chordae.tasks.data import Data
from chordae.tasks.task import Target


class Pretext(Method):
    """Its network's state reaches the pipeline's own method as `Examinations.pretrained`."""

    preprocessing: Preprocessing  # of its encoder, for other studies

    @staticmethod
    def predicts(data: Data) -> tuple[Target, ...]:
        return ()

    @abstractmethod
    def encoder(self, network: Any) -> tuple[dict[str, Any], Network]:
        """The first member's encoder, after the JSON from which `untrained_encoder` builds its like."""

    @staticmethod
    @abstractmethod
    def untrained_encoder(config: dict[str, Any]) -> Network: ...
