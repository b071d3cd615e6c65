pipeline: lung-mil
data:
  dataset: manifest
  labels: []
  covariates: []
  missing_codes: []  # numbers that stand for a missing covariate, such as -99
  ranges: {}  # [low, high] by covariate
  max_unreadable: 0.01
split:
  by: patient  # or time, or site
  test_share: 0.2
  folds: 5
  seed: 0
prepare:
  frames: 16
  size: 128  # a ViT with patches of 14 needs 112 or 224
  precision: fp32
model:
  encoder: efficientnet_b0.ra_in1k  # choose, uniform and log_uniform leave a value to the search
  features: depth_bands  # output or depth_bands
  normaliser: standardise
  hidden: 64
  penalty: 0.5
  balanced: true
  inputs: images  # or clinical, average or early
train:
  learning_rate: 1e-3
  epochs: 30
  batch_size: 32
  weight_decay: 0
  schedule: cosine
  patience: null  # early stopping takes one more fold away from training
  seeds: [0]
  precision: fp32
  workers: 1
  accumulation: 1
  zero_stage: 1
search:
  trials: 8
  min_epochs: 10
  grid: []  # choices, such as encoder, whose every combination is also trained and compared
variants: {}
decision:
  sensitivity: 0.9
evaluate:
  by: []
  contrasts: []
  bootstrap: 2000
