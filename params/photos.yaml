# The recipe for photographs: a small part trains on the features of a frozen DINOv2.
# It was developed on PACS and Chars74K. Give it your folders: --set 'domains=[a, b]'.
domains: [printed, street]
shifts: all
recipes:
  photos:
    encoder: timm:vit_small_patch14_dinov2.lvd142m@224
    pretrain: &shared
      steps: 200
      batch_size: 64
      learning_rate: 0.001
      one_cycle: true
      weight_decay: 0.05
      label_smoothing: 0.05
    adapt:
      <<: *shared
      method: self-training
      steps: 600
      confidence: 0.8
      smoothing: 5
