data:
  dataset: camus
split:
  folds: 16  # the official validation patients are the first, and a fifteenth of the rest choose the epoch
