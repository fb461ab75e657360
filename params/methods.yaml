# The paper's related and future work beside ADDA: all on LeNet, with 4,500 steps of 128 each.
domains: [mnist, usps, svhn]
shifts: all
seeds: [0, 1, 2]
recipes:
  adda:
    pretrain: &pretrain {steps: 3000, batch_size: 128}
    adapt: &adapt {steps: 1500, batch_size: 128}
  dann:
    pretrain: *pretrain
    adapt: {<<: *adapt, method: dann}
  aae:
    pretrain: *pretrain
    adapt: {<<: *adapt, method: aae, learning_rate: 0.001, betas: [0.5, 0.9]}  # from held-out images
  sfa:  # uses no target images, so pretraining has all the steps
    pretrain: {<<: *pretrain, method: sfa, steps: 4500}
    adapt: {method: none}
  randomized-source:  # claim 30
    pretrain: {<<: *pretrain, randomization: {share: 0.5}}
    adapt: *adapt
  randomized-target:
    pretrain: *pretrain
    adapt: {<<: *adapt, method: randomized-target}
