# What does each ingredient of `best` buy? Up to `best`, each recipe adds one to the last.
# Each recipe after it differs from `best` in one.
domains: [mnist, svhn]
shifts: all
seeds: [0]
recipes:
  adda: {}
  adda-convnet:
    encoder: convnet
    pretrain: &plain
      steps: 4000
      batch_size: 128
      learning_rate: 0.004
      one_cycle: true
      weight_decay: 0.05
      label_smoothing: 0.05
    adapt: &adda {steps: 6000, batch_size: 128}
  adda-convnet-randomized:
    encoder: convnet
    pretrain: &randomized {<<: *plain, randomization: {}}
    adapt: *adda
  best: &best
    encoder: convnet
    pretrain: *randomized
    adapt: &self-training {<<: *randomized, method: self-training, steps: 6000, most_passes: 40}
  best-adversarial:
    <<: *best
    adapt: {<<: *self-training, adversarial_weight: 0.1}
  best-no-boost:
    <<: *best
    adapt: {<<: *self-training, rarest: 0}
  best-no-randomization:
    <<: *best
    pretrain: *plain
    adapt: {<<: *self-training, randomization: null}
