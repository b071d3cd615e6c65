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
  folds: 5  # the first is the validation set
  seed: 0
prepare:
  size: 128  # frames are stretched to this square
  mask: all  # remove burned-in text; or none
pretrain:  # only for cisr
  epochs: 5
  batch_size: 4  # examinations
  learning_rate: 2e-3
  frames: 2  # of each view, in each epoch
model:
  network: pretrained  # pretrained, cisr, u-net, or one of MONAI's, as monai:SegResNet
  encoder: resnet18.a1_in1k  # any timm model
  encoder_rate: 1.0  # as a multiple of train.learning_rate; lower it for a transformer
  decoder_widths: [32, 64, 96]  # a fourth level takes in the encoder's last stage
  context_frames: 16  # on either side in a video: enough to span a contraction
  frames: 2  # of a view, in a training clip
  rotation: 12
  flip: 0
  brightness: 0.2
  zoom: 0.1
  gamma: 0.3
  test_views: true
  pretraining: frequency  # this and the rest are for cisr and u-net
  tsg: true
  stg: true
  widths: [32, 64, 96, 128]
  depths: [1, 1, 1, 1]
  kernels: [7, 7, 5, 3]
  focus_depths: [1, 1]
  focus_kernels: [3, 5]
  expansion: 2
  unet_widths: [8, 16, 32, 64, 128]
train:
  learning_rate: 3e-3
  weight_decay: 0.05
  decay_norms_and_biases: false
  clip_norm: 1.0
  epochs: 25
  warmup_epochs: 1
  schedule: cosine
  batch_size: 2  # examinations, each with a clip of up to two views
  patience: null  # null keeps the last epoch; a number sets a second fold aside to choose one
  fold_models: 1
  precision: fp32
  workers: 1
  threads: 2
  zero_stage: 0
search: {}
variants: {}
decision: {}
evaluate:
  by: []  # besides view, phase and quality
  contrasts: []
  bootstrap: 2000
