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
  folds: 8  # a tenth of the cohort each: the first is the validation set, and the second chooses the epoch
  seed: 0
prepare:
  size: 224  # the paper has 128 for EchoNet-Dynamic
  mask: all  # remove burned-in text; or none
pretrain:
  epochs: 500
  batch_size: 4  # examinations: 40 frames with two views
  learning_rate: 1e-3
  frames: 5  # of each view, in each epoch
  noise: 0.1  # lambda
model:
  network: cisr
  pretraining: frequency
  tsg: true
  stg: true
  widths: [80, 160, 256, 512]
  depths: [3, 4, 6, 3]
  kernels: [17, 15, 13, 7]
  focus_depths: [13, 2]
  focus_kernels: [5, 13]
  expansion: 4
  window: 3
  window_frames: 3
  dilation: 2
  unet_widths: [32, 64, 128, 256, 512]
  frames: 10  # T
  supervision: ed-es  # the other frames of a fully labelled sequence are scored, and not trained on
  bce_weight: 0.8
  dice_weight: 1.2
  rotation: 15
  flip: 0.5
  brightness: 0.2
train:
  optimiser: adamw
  learning_rate: 5e-3
  weight_decay: 0.05
  epochs: 100
  warmup_epochs: 10
  schedule: cosine
  batch_size: 4
  accumulation: 2  # the activations of 80 frames at once would take 21 GiB
  patience: 100  # as many as the epochs: every epoch runs, and the one with the best Dice is kept
  fold_models: 1
  precision: bf16  # fp32 on hardware without it
  workers: 1
  threads: 2
  zero_stage: 1
search: {}
variants:  # Table 2, and the baseline
  u-net:
    model: {network: u-net}
  no-stlsf:
    model: {tsg: false, stg: false}
  tsg-only:
    model: {stg: false}
  stg-only:
    model: {tsg: false}
  no-pretraining:
    model: {pretraining: none}
  super-resolution:
    model: {pretraining: super-resolution}
  deblurring:
    model: {pretraining: deblurring}
  denoising:
    model: {pretraining: denoising}
  masked-frequency:
    model: {pretraining: masked-frequency}
decision: {}
evaluate:
  by: []  # besides view, phase and quality
  contrasts: [[main, u-net], [main, no-stlsf], [main, no-pretraining]]
  bootstrap: 2000
