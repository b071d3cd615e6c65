pipeline: ecg-shd
data:
  dataset: manifest
  labels: []
  unknown_labels: true  # an empty label is masked in the loss, and left out of its own figures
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
  longest_gap: 0.1  # seconds of missing samples that are bridged; a longer run excludes the ECG
  flat_below: 0.01  # mV from peak to peak; a flatter lead excludes the ECG
  amplitude_range: [0.1, 30]  # mV from peak to peak, of the largest lead
model:  # the released network
  width: 16
  blocks: [3, 4, 6, 3]
  dropout: 0.5
  balanced: true
  tabular: []  # any of sex, age, ventricular_rate, atrial_rate, pr_interval, qrs_duration, qt_corrected
  exclude: []  # any of minors, unknown_age_or_sex, paced, poor_quality, no_measurements
train:  # the validation paper trains nothing, so these are a starting point and not published settings
  learning_rate: {log_uniform: [1e-4, 3e-3]}
  epochs: 30
  batch_size: 128
  weight_decay: 0.01
  schedule: cosine
  warmup_epochs: 1
  patience: 5  # early stopping takes one more fold away from training
  fold_models: 1  # null: one model for every fold
  seeds: [0]
  precision: bf16  # fp32 on hardware without it
  workers: 1
  threads: 4
  accumulation: 1
  zero_stage: 1
search:
  trials: 8
  min_epochs: 4
variants: {}
decision:
  sensitivity: 0.9
evaluate:
  by: []
  contrasts: []
  bootstrap: 2000
