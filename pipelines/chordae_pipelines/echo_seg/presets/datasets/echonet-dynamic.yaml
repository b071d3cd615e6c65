data:
  dataset: echonet-dynamic
split:
  folds: 20  # the official validation patients are the first, and a nineteenth of the rest choose the epoch
prepare:
  size: 128
