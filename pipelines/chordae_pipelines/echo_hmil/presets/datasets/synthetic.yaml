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
    train: {epochs: 60}  # so that it sees as many clips as main does
evaluate:
  by: [quality]
  contrasts: [[main, single-clip]]
  readers: readers.csv
