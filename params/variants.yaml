# Which of the details that implementations disagree on matter?
# Each recipe changes one thing in the paper's protocol, which `adda` follows.
domains: [mnist, usps, svhn]
shifts: [[usps, mnist]]
seeds: [0, 1, 2]
recipes:
  adda:
    shifts: all  # claim 29 compares the best epochs of all six
  no-source-dropout:
    adapt: {source_dropout: false}
  on-logits:
    adapt: {discriminator_input: logits}
  beta1-half:
    adapt: {betas: [0.5, 0.999]}
  fast-discriminator:
    adapt: {discriminator_learning_rate: 0.001}
  narrow-discriminator:  # claim 27
    adapt: {discriminator_width: 100}
  10000-steps:
    adapt: {steps: 10000}
  four-times-longer:  # claim 28
    adapt: {epochs: 600}
    shifts: [[usps, svhn]]
  training-mode:  # a diagnostic, as is the last recipe
    scoring: training
  batch-norm:
    encoder: lenet-batch-norm
    shifts: &usps-shifts [[usps, mnist], [mnist, usps], [usps, svhn], [svhn, usps]]
  batch-norm-training-mode:
    encoder: lenet-batch-norm
    scoring: training
    shifts: *usps-shifts
