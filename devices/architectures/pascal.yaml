name: Pascal
capability: 6.2
soc: tegra186
cuda: {fp64: 4, fp32: 128, fp16: 256, int8: unknown}
headline: fp16
signs: [temp.bcpu_c, temp.mcpu_c, temp.pll_c]
power_total: [{rails: [vdd_in]}]
throttle_c: {default: 95.5}
unverified: [throttle_c]
sources:
  - CUDA programming guide, instruction throughput table (second-hand)
