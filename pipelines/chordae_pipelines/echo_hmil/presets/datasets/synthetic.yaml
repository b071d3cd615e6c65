data:
  labels: [diagnosis]
  classes: {diagnosis: [Normal, VSD, ASD, PDA]}
  covariates: [age, sex, quality]
split:
  test_share: 0.3
prepare:
  frames: 8
  size: 32
model:
  frames: 4
train:
  epochs: 15
variants:
  single-clip:
    model: {pooling: single}
evaluate:
  by: [quality]
  readers: readers.csv
