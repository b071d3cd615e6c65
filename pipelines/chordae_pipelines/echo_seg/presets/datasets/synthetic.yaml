data:
  covariates: [age, sex]
split:
  test_share: 0.4
  folds: 6
prepare:
  size: 64
pretrain:
  epochs: 3
model:
  widths: [24, 48, 64, 96]
train:
  epochs: 12
  warmup_epochs: 1
  patience: 12
  batch_size: 2
  threads: 1
