# Six shifts among three small built-in domains. Needs no download. Not the paper's data.
domains: [handwritten, printed, street]
shifts: all
seeds: [0]
recipes:
  adda:
    pretrain: {epochs: 15, batch_size: 64}
    adapt: {epochs: 25, batch_size: 64}
