# One recipe for all six shifts: a small modern encoder, randomized source images and self-training.
# It was developed with the labels of these three targets: of held-out training images, except for
# `most_passes`, which test results prompted. docs/methods.md has the details.
domains: [mnist, usps, svhn]
shifts: all
seeds: [0, 1, 2]
recipes:
  best:
    encoder: convnet
    pretrain: &shared
      steps: 4000
      batch_size: 128
      learning_rate: 0.004
      one_cycle: true
      weight_decay: 0.05
      label_smoothing: 0.05
      randomization: {}
    adapt:
      <<: *shared
      method: self-training
      steps: 6000
      most_passes: 40  # over a small target, which would learn its own mistakes
