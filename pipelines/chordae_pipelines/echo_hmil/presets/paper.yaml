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
  folds: 8  # a tenth of the cohort each: the first fixes the threshold, and the second stops the training
  seed: 0
prepare:
  frames: 64  # stored for each clip, evenly spaced
  size: 224
  mask: all  # remove burned-in text; or none
  precision: bf16  # fp32 on hardware without it
model:
  backbone: {choose: [swin3d_t, r2plus1d_18, x3d_m]}
  weights: kinetics400  # or a folder with a file <backbone>.pth for each, or null
  frozen: false
  clips: 12  # K
  frames: 32  # T
  pooling: attention
  head: hierarchical
  subtype_weight: {choose: [1.0, 0.5, 2.0]}  # lambda
  clips_at_once: 1
  checkpointing: true  # holds the activations of clips_at_once clips, for a second forward pass
train:
  optimiser: adam
  learning_rate: 1e-4
  weight_decay: 1e-4
  batch_size: 8
  epochs: 80
  schedule: plateau
  plateau_patience: 5
  plateau_factor: 0.1
  patience: 10
  fold_models: 1
  precision: bf16  # fp32 on hardware without it
  workers: 1
  threads: 2
  accumulation: 8  # workers x accumulation = 8 gives each worker one examination at a time
  zero_stage: 2
search:
  trials: 9
  min_epochs: 10
variants:  # Table 5. Each changes one thing in the model that the search chose
  video-swin:
    model: {backbone: swin3d_t}
  r2plus1d:
    model: {backbone: r2plus1d_18}
  x3d:
    model: {backbone: x3d_m}
  mean-pooling:
    model: {pooling: mean}
  single-clip:
    model: {pooling: single}
  flat:
    model: {head: flat}
decision:
  sensitivity: 0.92
evaluate:
  by: []
  contrasts: [[main, mean-pooling], [main, single-clip], [main, flat]]
  readers: null  # a table of exam_id, reader and call, in this study's data folder
  bootstrap: 1000
