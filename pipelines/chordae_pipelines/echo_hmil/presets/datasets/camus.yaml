data:
  dataset: camus
  labels: [function]
  classes: {function: [normal, mild, reduced]}  # ejection fraction from 50%, from 40%, and below
