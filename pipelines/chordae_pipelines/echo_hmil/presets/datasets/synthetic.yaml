data:
  labels: [diagnosis]
  classes: {diagnosis: [Normal, VSD, ASD, PDA]}
  covariates: [age, sex, quality]
split:
  test_share: 0.3
prepare:
  frames: 8
  size: 32
model:  # a small network from random weights, so that nothing is downloaded
  backbone: r2plus1d_18
  frames: 4
  clips_at_once: 32
  rotation: 0
  zoom: 0
  brightness: 0
  gamma: 0
train:
  learning_rate: 3e-3
  epochs: 15
  weight_decay: 0.01
  decay_norms_and_biases: true
  clip_norm: null
  zero_stage: 1
variants:
  single-clip:
    model: {pooling: single}
    train: {epochs: 60}  # so that it sees as many clips as main does
evaluate:
  by: [quality]
  contrasts: [[main, single-clip]]
  readers: readers.csv
