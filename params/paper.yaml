# The paper's protocol: six shifts, one seed.
domains: [mnist, usps, svhn]
shifts: all
seeds: [0]
recipes:
  adda:
    encoder: lenet
    pretrain: {epochs: 80, learning_rate: 0.001, batch_size: 200}
    adapt: {method: adda, epochs: 150, learning_rate: 0.0001, batch_size: 200}
