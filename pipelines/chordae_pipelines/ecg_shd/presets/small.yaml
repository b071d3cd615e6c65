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
model:
  architecture: compact  # compact or echonext-mini
  width: 32
  blocks: [1, 1, 1, 1]
  dropout: 0.1
  crop_seconds: 2.5  # null takes the whole ECG, which suits a label that one beat can decide
  lead_gain: 0.2  # 0 suits a label that is defined by a voltage
  balanced: true
  tabular: []  # any of sex, age, ventricular_rate, atrial_rate, pr_interval, qrs_duration, qt_corrected
  exclude: []  # any of minors, unknown_age_or_sex, paced, poor_quality, no_measurements
train:
  learning_rate: 4e-3  # choose, uniform and log_uniform leave a value to the search
  epochs: 60
  batch_size: 32
  weight_decay: 0.05
  decay_norms_and_biases: false
  clip_norm: 1
  weight_averaging: 0.2
  schedule: cosine
  warmup_epochs: 3
  patience: null  # early stopping takes one more fold away from training
  fold_models: null  # null trains one model for every fold
  seeds: [0]
  precision: fp32
  workers: 1
  threads: 1  # more are faster on idle cores, and several times slower on busy ones
  accumulation: 1
  zero_stage: 0
search:
  trials: 4
  min_epochs: 10
variants: {}
decision:
  sensitivity: 0.9
evaluate:
  by: []
  contrasts: []
  bootstrap: 2000
