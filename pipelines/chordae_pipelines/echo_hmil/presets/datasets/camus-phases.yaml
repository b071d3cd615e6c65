data:
  dataset: camus-phases
  labels: [ef]
