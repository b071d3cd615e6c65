data:
  labels: [weak]  # the cohort also has `beat`, a number, and `vigour`, a grade
