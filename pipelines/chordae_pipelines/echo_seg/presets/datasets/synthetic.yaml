data:
  covariates: [age, sex]
split:
  test_share: 0.4
  folds: 6
prepare:
  size: 64
pretrain:
  epochs: 3
model:
  network: cisr  # which needs no download
  widths: [24, 48, 64, 96]
  frames: 4
  brightness: 0.25
  zoom: 0.08
  gamma: 0
  test_views: false
train:
  epochs: 12
  warmup_epochs: 1
  patience: 12
  batch_size: 2
  threads: 1
  learning_rate: 5e-3
  decay_norms_and_biases: true
  clip_norm: null
  zero_stage: 1
variants:
  u-net:
    model: {network: u-net}
evaluate:
  contrasts: [[main, u-net]]
