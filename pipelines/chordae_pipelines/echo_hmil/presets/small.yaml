pipeline: echo-hmil
data:
  dataset: manifest
  labels: []
  classes: {}  # by label, in order, with the normal class first
  covariates: []
  max_unreadable: 0.01
split:
  by: patient  # or time, or site
  test_share: 0.2
  folds: 4  # the first is the validation set, which fixes the threshold
  seed: 0
prepare:
  frames: 16  # stored for each clip, evenly spaced
  size: 64
  mask: all  # remove burned-in text; or none
  precision: fp32
model:
  backbone: r2plus1d_18  # or swin3d_t, x3d_m, or any encoder of the feature store
  narrow: true  # fewer and thinner layers, for a CPU
  weights: null  # or kinetics400, hf:OWNER/MODEL/FILE, or a file
  frozen: false
  clips: 6  # K, drawn for each examination in each epoch
  frames: 8  # T
  pooling: attention  # or mean, or single
  attention_width: 32
  head: hierarchical  # or flat
  subtype_weight: 1.0  # lambda
train:
  learning_rate: 3e-3
  epochs: 30
  batch_size: 8
  weight_decay: 0.01
  schedule: cosine
  warmup_epochs: 1
  fold_models: 1
  precision: fp32
  workers: 1
  threads: 1
  accumulation: 1
  zero_stage: 1
search: {}
variants: {}
decision:
  sensitivity: 0.95
evaluate:
  by: []
  contrasts: []
  readers: null  # a table of exam_id, reader and call, in this study's data folder
  bootstrap: 1000
