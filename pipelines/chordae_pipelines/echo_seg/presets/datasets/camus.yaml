data:
  dataset: camus
split:
  folds: 16  # the official validation patients are the first. With `train.patience`, the second chooses the epoch
