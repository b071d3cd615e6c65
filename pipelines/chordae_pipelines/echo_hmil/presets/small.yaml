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
  size: 112
  mask: all  # remove burned-in text; or none
  precision: fp32
model:
  backbone: motion:resnet18.a1_in1k  # motion:ENCODER, any encoder, r2plus1d_18, swin3d_t or x3d_m
  fine_tune: null  # null freezes an encoder; or last_layers, lora or all
  narrow: true  # a video backbone has fewer and thinner layers, for a CPU
  weights: null  # for a video backbone: kinetics400, hf:OWNER/MODEL/FILE, or a file
  clips: 6  # K, drawn for each examination in each epoch
  frames: 8  # T
  pooling: attention  # or mean, or single
  attention_width: 32
  head: hierarchical  # or flat
  subtype_weight: 1.0  # lambda
  clips_at_once: 8
  rotation: 10
  zoom: 0.12
  brightness: 0.15
  gamma: 0.35
train:
  learning_rate: 2e-3
  epochs: 20
  batch_size: 8
  weight_decay: 0.05
  decay_norms_and_biases: false
  clip_norm: 1.0
  schedule: cosine
  warmup_epochs: 1
  fold_models: 1
  precision: fp32
  workers: 1
  threads: 1
  accumulation: 1
  zero_stage: 0
search: {}
variants: {}
decision:
  sensitivity: 0.95
evaluate:
  by: []
  contrasts: []
  readers: null  # a table of exam_id, reader and call, in this study's data folder
  bootstrap: 1000
