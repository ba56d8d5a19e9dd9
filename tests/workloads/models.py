"""Writes GGUF files: a small language model that real llama.cpp runs, or any header."""

import struct

import numpy as np

_KINDS = {
    bool: (7, "<?"),
    int: (4, "<I"),
    float: (6, "<f"),
    np.int32: (5, "<i"),
    str: (8, None),
    list: (9, None),
}
_ALIGNMENT = 32
F32, F16 = 0, 1


def _encode(value):
    if isinstance(value, str):
        return struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        return struct.pack("<IQ", _KINDS[type(value[0])][0], len(value)) + b"".join(map(_encode, value))
    return struct.pack(_KINDS[type(value)][1], value)


def header_bytes(metadata, tensors=()):
    """A tensor is its name, shape (row length first), number of its type, and offset."""
    parts = [b"GGUF", struct.pack("<IQQ", 3, len(tensors), len(metadata))]
    for key, value in metadata.items():
        parts += [_encode(key), struct.pack("<I", _KINDS[type(value)][0]), _encode(value)]
    for name, shape, kind, offset in tensors:
        parts += [_encode(name), struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, offset)]
    return b"".join(parts)


def write_gguf(path, metadata, arrays):
    listed, data = [], bytearray()
    for name, array in arrays.items():
        listed.append((name, array.shape[::-1], F16 if array.dtype == np.float16 else F32, len(data)))
        data += array.tobytes() + bytes(-array.nbytes % _ALIGNMENT)
    header = header_bytes(metadata, listed)
    with open(path, "wb") as file:
        file.write(header + bytes(-len(header) % _ALIGNMENT) + data)
    return path


def write_model(path, *, width=256, layers=4, hidden=512, vocabulary=512, experts=0, used=0):
    """A Llama named "tiny", with random FP16 weights and heads of 64. It says "w0", "w1"… and never stops."""
    special = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    words = [f"▁w{number}" for number in range(vocabulary - len(special))]
    metadata = {
        "general.architecture": "llama",
        "general.name": "tiny",
        "general.file_type": F16,
        "llama.context_length": 8192,
        "llama.embedding_length": width,
        "llama.block_count": layers,
        "llama.feed_forward_length": hidden,
        "llama.attention.head_count": width // 64,
        "llama.attention.head_count_kv": width // 64,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "llama.rope.dimension_count": 64,
        **({"llama.expert_count": experts, "llama.expert_used_count": used} if experts else {}),
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": special + words,
        "tokenizer.ggml.scores": [0.0] * vocabulary,
        "tokenizer.ggml.token_type": list(np.int32([2, 3, 3] + [6] * 256 + [1] * len(words))),
    }
    random = np.random.default_rng(0)

    def matrix(*shape, dtype=np.float16):
        return (random.standard_normal(shape, dtype=np.float32) * 0.02).astype(dtype)

    norm, output = np.ones(width, np.float32), matrix(vocabulary, width) * 20
    output[: len(special)] = 0
    arrays = {"token_embd": matrix(vocabulary, width), "output_norm": norm, "output": output}
    each, suffix = ((experts,), "_exps") if experts else ((), "")
    for layer in range(layers):
        parts = {
            "attn_norm": norm,
            "ffn_norm": norm,
            **{f"attn_{part}": matrix(width, width) for part in ("q", "k", "v", "output")},
            **({"ffn_gate_inp": matrix(experts, width, dtype=np.float32)} if experts else {}),
            f"ffn_gate{suffix}": matrix(*each, hidden, width),
            f"ffn_up{suffix}": matrix(*each, hidden, width),
            f"ffn_down{suffix}": matrix(*each, width, hidden),
        }
        arrays |= {f"blk.{layer}.{name}": array for name, array in parts.items()}
    return write_gguf(path, metadata, {f"{name}.weight": array for name, array in arrays.items()})
