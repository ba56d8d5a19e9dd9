"""The architectures that pass a token once through each layer, by `general.architecture`.

Others are refused, since a file does not show that its layers loop, or that it attends sparsely.
"""

from math import inf

# Of so many layers in a row, all but the last attend to a sliding window, unless the file has a pattern.
WINDOW_PERIODS = {
    "afmoe": 4, "cohere2": 4, "exaone-moe": 4, "exaone4": 4, "gemma2": 2, "gemma3": 6, "gemma3n": 5,
    "gemma4": 6, "gpt-oss": 2, "gptoss": 2, "lfm2": inf, "llama4": 4, "mellum": 4, "mimo2": 6,
    "muse-glimmer": 4, "olmo2": 4, "olmo3": 4, "plamo3": 8, "step35": 4,
}  # fmt: skip
DEFAULT_WINDOWS = {"gemma2": 4096, "llama4": 8192}
CHUNKED = {"llama4"}  # its windows do not slide, but lie end to end

# llama.cpp lets these attend to the whole context, even where the file states a window.
_FULL_ATTENTION = """
    apertus arcee arctic baichuan bailingmoe bailingmoe2 bitnet bloom chatglm codeshell command-r dbrx deci
    deepseek deepseek2 dots1 ernie4_5 ernie4_5-moe exaone falcon falcon-h1 gemma glm4 glm4moe gpt2 gptneox
    granite granitehybrid granitemoe grok hunyuan-dense hunyuan-moe internlm2 jais jais2 jamba lfm2moe llama
    mamba mamba2 minicpm minicpm3 minimax-m2 mistral3 mistral4 mpt nemotron nemotron_h nemotron_h_moe olmo
    olmoe openelm orion phi2 phi3 phimoe plamo qwen qwen2 qwen25vl qwen2moe qwen2vl qwen3 qwen35 qwen35moe
    qwen3moe qwen3next qwen3vl qwen3vlmoe refact seed_oss smollm3 stablelm starcoder starcoder2 xverse
"""
KNOWN = {*WINDOW_PERIODS, *_FULL_ATTENTION.split()}
