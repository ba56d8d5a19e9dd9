name: Maxwell
capability: 5.3
soc: tegra210
cuda: {fp64: 4, fp32: 128, fp16: 256}
headline: fp16
signs: [rail.pom_5v_in_w, temp.pll_c]
power_total: [{rails: [pom_5v_in]}, {rails: [vdd_in]}]
throttle_c: {default: 97}
unverified: [throttle_c]
sources:
  - CUDA programming guide, instruction throughput table (second-hand)
