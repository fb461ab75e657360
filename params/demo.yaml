# Six shifts among three small built-in domains. Needs no download. Not the paper's data.
# The settings were chosen by accuracy on the targets' training images, never their test images.
domains: [printed, street, handwritten]
shifts: all
seeds: [0]
recipes:
  adda:
    pretrain: {epochs: 25, batch_size: 64}
    # So short a game needs larger steps than the paper's, and less momentum to stay stable.
    adapt: {epochs: 30, batch_size: 64, learning_rate: 0.0005, betas: [0.5, 0.999]}
