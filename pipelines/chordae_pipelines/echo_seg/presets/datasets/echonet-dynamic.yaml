data:
  dataset: echonet-dynamic
split:
  folds: 20  # the official validation patients are the first. With `train.patience`, the second chooses the epoch
prepare:
  size: 128
