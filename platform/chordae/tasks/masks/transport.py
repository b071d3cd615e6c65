"""A segmenter at another site."""

from chordae.tasks.transport import Transport


class MasksTransport(Transport):
    source_by_default = False  # its study may have measured in other units, or outlined other frames
    no_truth = "no scored recording has a mask. Name them in the column mask_path."
