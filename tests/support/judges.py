"""NumPy and Python's gguf, as judges that share no code with the library.

A test that imports them from here skips where they are missing.
"""

import sys

try:
    import gguf
    import numpy as np

    Type = gguf.GGMLQuantizationType
    NEWEST_TYPE = Type.NVFP4
except (ImportError, AttributeError) as lack:
    print(f"Skipped: it needs NumPy, and gguf 0.19 or later ({lack}).")
    sys.exit(77)


def random_blocks(random, kind, shape):
    """Any bytes, for values of that shape. Some of their scales are huge, or not finite."""
    return random.integers(0, 256, gguf.quant_shape_to_byte_shape(shape, kind), np.uint8)


def decode(blocks, kind):
    with np.errstate(all="ignore"):
        return gguf.quants.dequantize(blocks, kind)


def modest_blocks(random, kind, shape, largest=1.0):
    """Random blocks, each of whose largest value is from a 64th of `largest` up to it."""
    length, size = gguf.GGML_QUANT_SIZES[kind]
    pool = np.empty((0, size), np.uint8)
    while len(pool) < 64:
        drawn = random_blocks(random, kind, (512, length))
        peaks = np.abs(decode(drawn, kind)).max(axis=1)
        pool = np.concatenate([pool, drawn[(peaks <= largest) & (peaks >= largest / 64)]])
    chosen = pool[random.integers(0, len(pool), np.prod(shape) // length)]
    return chosen.reshape(gguf.quant_shape_to_byte_shape(shape, kind))


def write_gguf(path, tensors, metadata=None):
    """`tensors` maps names to arrays of floats, or to pairs of blocks and their type."""
    writer = gguf.GGUFWriter(path, "llama")
    for key, value in (metadata or {}).items():
        (writer.add_float32 if isinstance(value, float) else writer.add_uint32)(key, value)
    for name, tensor in tensors.items():
        data, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
