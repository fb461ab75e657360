# Run by `addalib run experiment.yaml --out run` at commit ec5fb3b. Its pages and pictures are left out.
domains: [../1/clean.npz, ../1/bright.npz]
shifts: [[clean, bright]]
image: {size: 16}
compute: {device: cpu, precision: float32}
recipes:
  adda:
    pretrain: &base {epochs: 10, batch_size: 12}
    adapt: {epochs: 3, batch_size: 12}
  taught:
    pretrain: *base
    adapt: {method: self-training, epochs: 3, batch_size: 12}
