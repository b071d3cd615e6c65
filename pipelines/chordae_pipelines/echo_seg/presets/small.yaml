pipeline: echo-seg
data:
  dataset: manifest
  labels: []
  masks: {label: 1, others: [2, 3]}  # a mask's values: what to segment, and what counts as background
  covariates: []
  max_unreadable: 0.01
split:
  by: patient  # or time, or site
  test_share: 0.2
  folds: 8  # the first is the validation set, and the second chooses the epoch
  seed: 0
prepare:
  size: 96  # frames are stretched to this square
  mask: all  # remove burned-in text; or none
pretrain:
  epochs: 5
  batch_size: 4  # examinations
  learning_rate: 2e-3
  frames: 2  # of each view, in each epoch
model:
  network: cisr  # or u-net
  pretraining: frequency  # or none, super-resolution, deblurring, denoising, masked-frequency
  tsg: true
  stg: true
  widths: [32, 64, 96, 128]
  depths: [1, 1, 1, 1]
  kernels: [7, 7, 5, 3]
  focus_depths: [1, 1]
  focus_kernels: [3, 5]
  expansion: 2
  unet_widths: [8, 16, 32, 64, 128]
  frames: 4  # T
  rotation: 12
  flip: 0
  brightness: 0.25
  zoom: 0.08
train:
  learning_rate: 5e-3
  weight_decay: 0.05
  epochs: 60
  warmup_epochs: 2
  schedule: cosine
  batch_size: 4  # examinations, each with a clip of up to two views
  patience: 60  # as many as the epochs: every epoch runs, and the one with the best Dice is kept
  fold_models: 1
  precision: fp32
  workers: 1
  threads: 2
  zero_stage: 1
search: {}
variants:
  u-net:
    model: {network: u-net}
decision: {}
evaluate:
  by: []  # besides view, phase and quality
  contrasts: [[main, u-net]]
  bootstrap: 2000
