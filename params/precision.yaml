# Does bfloat16 move accuracy? Run it on hardware where `auto` means bfloat16.
domains: [usps, mnist]
shifts: [[usps, mnist]]
seeds: [0, 1, 2, 3, 4]
recipes:
  adda: {}
  float32:
    compute: {precision: float32}
