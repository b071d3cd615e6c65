pipeline: motion-map
prepare:
  frames: 8
  size: 32
model:
  width: {choose: [8, 16]}
train:
  learning_rate: {log_uniform: [3e-3, 3e-2]}
  epochs: 12
search:
  trials: 3
