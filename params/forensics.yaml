# Forensic work: which protocol would give the paper's Table 2? These recipes are judged by how near
# their test accuracies come to the paper's, so none of them may ever become a default.
domains: [mnist, usps, svhn]
shifts: [[usps, mnist], [mnist, usps]]
seeds: [0]
recipes:
  images:  # were they prepared in another way? The base models alone can tell.
    encoder: [lenet, lenet-normalised, lenet-batch-norm]
    usps: [bilinear, nearest, bicubic, padded]
    scoring: [evaluation, training]
    adapt: {method: none}
  shorter:  # did the encoder move less? On the nearest of the recipes above.
    encoder: lenet-batch-norm
    usps: nearest
    scoring: training
    adapt: {epochs: [2, 5, 15, 40]}
  slower:  # or more slowly, against a discriminator that keeps its rate?
    encoder: lenet-batch-norm
    usps: nearest
    scoring: training
    adapt: {learning_rate: [0.00001, 0.000001], discriminator_learning_rate: 0.0001}
  nearest:  # of all the above, run once on the four shifts that played no part in choosing it
    encoder: lenet-batch-norm
    usps: nearest
    scoring: training
    adapt: {epochs: 2}
    shifts: [[mnist, svhn], [usps, svhn], [svhn, mnist], [svhn, usps]]
  blurred:  # the recipe that explains Table 1, on the paper's own version of USPS
    encoder: lenet-batch-norm
    usps: blurred
    scoring: training
    shifts: [[usps, mnist], [mnist, usps], [usps, svhn], [svhn, usps]]
