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
  frames: 8
  size: 224
  precision: fp32
model:
  encoder: {choose: [resnet18.a1_in1k]}  # choose, uniform and log_uniform leave a value to the search
  normaliser: {choose: [standardise, none, batch_norm, layer_norm]}
  hidden: 64
  inputs: images  # or clinical, average or early
train:
  learning_rate: {log_uniform: [1e-4, 1e-2]}
  epochs: 30
  batch_size: 16
  weight_decay: 0.01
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
  grid: [encoder, normaliser]  # every combination of these is also trained, and compared in the report
variants: {}
decision:
  sensitivity: 0.9
evaluate:
  by: []
  contrasts: []
  bootstrap: 2000
