"""How `init` suits the `small` preset to a cohort and a time."""

from collections.abc import Iterator

from chordae.model.planning import CohortSize, Cost, Rules, Settings, epochs_from
from chordae_pipelines.echo_seg.label_maps import FRAMES_AT_ONCE
from chordae_pipelines.echo_seg.params import STRIDE, Preparation, SegParams

_FRAMES_A_STEP, _FRAMES_A_CLIP, _CLIPS = 8, 2, 2
_MOST_EPOCHS, _VIEWS = 300, 3
# The size, the members, and the most and the fewest frames that each sees. Time goes to more steps first,
# then to finer pictures, and last to an ensemble.
_LADDER = (
    (160, 3, 100_000, 60_000),
    (160, 1, 100_000, 50_000),
    (128, 1, 75_000, 15_000),
    (96, 1, 27_000, 3_000),
    (64, 1, 7_000, 0),
)
_TRAINING = 0.055  # seconds for a frame of 128 pixels


def candidates(cohort: CohortSize) -> Iterator[Settings]:
    frames = _frames_drawn(cohort)
    shared: Settings = {"train.batch_size": min(round(_FRAMES_A_STEP / frames), cohort.training)}
    # Nothing is fitted on a validation fold, so it can be small. Cross-validation trains once for each fold.
    small_folds = 0 if cohort.cross_validated else int(cohort.training / cohort.examinations_each / 16)
    shared["split.folds"] = min(max(small_folds, 5), 20)
    finest = max(64, -(-cohort.side // STRIDE) * STRIDE)  # enlarging a picture adds nothing
    for size, members, *seen in _LADDER:
        most, fewest = (min(each / (frames * cohort.training), _MOST_EPOCHS) for each in seen)
        for epochs in epochs_from(most, max(1, round(fewest))):
            yield shared | {
                "prepare.size": min(size, finest),
                # Every frame of a video is scored, so its views would cost more than they gain.
                "model.test_views": cohort.longest == 1 or members > 1,
                "train.fold_models": members,
                "train.epochs": epochs,
                "train.warmup_epochs": min(max(1, epochs // 25), epochs - 1),
            }


def cost(model: SegParams, preparation: Preparation, cohort: CohortSize) -> Cost:
    """Scaled from the timed step of the preset's network."""
    pixels, drawn = (preparation.size / 128) ** 2, _frames_drawn(cohort)
    views, every = _VIEWS if model.test_views else 1, cohort.recordings_each * cohort.frames(cohort.longest)
    overlap = 1 + 2 * model.context_frames / FRAMES_AT_ONCE * (cohort.longest > FRAMES_AT_ONCE)
    forward = views * _TRAINING * pixels / 3
    measuring = 0.004 + 0.0013 * (cohort.side / 224) ** 2  # a mask is enlarged, tidied and cut into discs
    return Cost(
        prepare=cohort.decoding,
        train=drawn * _TRAINING * pixels,
        score=drawn * forward,
        measure=(every * overlap - drawn) * forward + every * measuring,
        weights=3_100_000,
        memory=15e6 * pixels * drawn,
        views=views,
    )


def _frames_drawn(cohort: CohortSize) -> float:
    """From an examination, in an epoch."""
    return min(max(cohort.recordings_each * cohort.frames(_FRAMES_A_CLIP), 1), _FRAMES_A_CLIP * _CLIPS)


RULES = Rules(candidates, cost)
