data:
  dataset: camus-phases
  labels: [ef]
prepare:
  frames: 1
  size: 224
model:
  backbone: resnet18.a1_in1k  # frozen: a few hundred patients are too few to learn from random weights
  narrow: false
  weights: null
  pooling: views  # the ejection fraction lies in the change from one frame to another
train:
  optimiser: adam  # whose weight decay is a ridge penalty
  weight_decay: 3.0
  learning_rate: 1e-4
  batch_size: 32
