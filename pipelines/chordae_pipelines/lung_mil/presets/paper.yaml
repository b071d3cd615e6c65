pipeline: lung-mil
data:
  dataset: manifest
  labels: []
  covariates: []
  missing_codes: []
  ranges: {}
  max_unreadable: 0.01
split:
  by: patient
  test_share: 0.2  # 101 of the paper's 502 patients
  folds: 5
  seed: 0
prepare:
  frames: 8
  size: 224
  precision: bf16  # fp32 on hardware without it
  clip: repeated  # a video encoder gets each still 16 times; `real` gives it the frames around the still
model:
  encoder:
    choose:
      - resnet18.a1_in1k
      - resnet34.a1_in1k
      - resnet50.a1_in1k
      - resnet101.a1_in1k
      - resnet152.a1_in1k
      - vit_small_patch16_224.augreg_in21k_ft_in1k
      - vit_base_patch16_224.augreg_in21k_ft_in1k
      - vit_large_patch16_224.augreg_in21k_ft_in1k
      - vit_base_patch16_224.mae
      - vit_large_patch16_224.mae
      - vit_huge_patch14_224.mae
      - vit_base_patch16_224.dino
      - hf:facebook/dinov2-small
      - hf:facebook/dinov2-base
      - hf:facebook/dinov2-large
      - hf:facebook/vjepa2-vitl-fpc64-256
      - echojepa:weights/echojepa-l.pt
  normaliser: {choose: [standardise, none, batch_norm, layer_norm]}
  hidden: 128
  inputs: images
train:
  learning_rate: {log_uniform: [1e-4, 1e-2]}
  epochs: 100
  batch_size: 16
  weight_decay: 0.01
  schedule: cosine
  patience: 15
  seeds: [0, 1, 2]
  precision: fp32
  workers: 1
  accumulation: 1
  zero_stage: 1
search:
  trials: 60
  min_epochs: 10
  grid: [encoder, normaliser]
variants:
  baseline:
    model: {encoder: resnet18.a1_in1k, normaliser: none, head: baseline, positive_weight: 1.6, inputs: images}
    train: {optimiser: adam, learning_rate: 1e-3, weight_decay: 0, schedule: constant}
  vit-supervised:
    model: {encoder: vit_large_patch16_224.augreg_in21k_ft_in1k, normaliser: standardise}
  vit-mae:
    model: {encoder: vit_large_patch16_224.mae, normaliser: standardise}
  vjepa:
    model:
      encoder: hf:facebook/vjepa2-vitl-fpc64-256
      normaliser: standardise
  echojepa:
    model:
      encoder: echojepa:weights/echojepa-l.pt
      normaliser: standardise
decision:
  sensitivity: 0.9
evaluate:
  by: []
  targets: {}  # for the paper's Table III, name the label of tuberculosis, as in {tb: who-tuberculosis}
  contrasts: [[echojepa, vjepa], [vit-supervised, baseline], [vit-mae, baseline], [vjepa, baseline], [echojepa, baseline]]
  bootstrap: 10000
