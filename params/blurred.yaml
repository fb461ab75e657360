# The paper's protocol on blurred USPS, whichever version the data folder has. The published
# models have the same seed, and learnt from the sharp version.
domains: [mnist, usps, svhn]
shifts: [[usps, mnist], [mnist, usps], [usps, svhn], [svhn, usps]]
seeds: [5]
recipes:
  blurred:
    usps: blurred
