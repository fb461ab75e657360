# The two domains are noise patterns from `blobs` in conftest.py.
domains: [../1/clean.npz, ../1/bright.npz]
shifts: [[clean, bright]]
image: {size: 16}
recipes:
  tiny:
    encoder: lenet-batch-norm
    pretrain: {epochs: 10, batch_size: 12}
    adapt: {method: self-training, epochs: 3, target_classes: even, batch_size: 12}
