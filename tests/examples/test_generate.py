"""The generating example against the same model in NumPy.

Usage: test_generate.py PROGRAM DEVICE [MODEL.gguf COUNT TOKEN...]
With no model it makes a small one, of seeded weights in the formats of a Q4_K_M file.
"""

import subprocess
import sys
import tempfile

from judges import Type, decode, gguf, modest_blocks, np, write_gguf

# Of a logit, as a share of the largest. It leaves room for f32 sums, but not for f16 values.
TOLERANCE = 2.0**-16


def write_small_model(path):
    random = np.random.default_rng(1)
    width, key_width, hidden_width = 96, 32, 256

    def matrix(kind, *shape):
        return modest_blocks(random, kind, shape, 0.5), kind

    def norm():
        return random.uniform(0.5, 1.5, width).astype(np.float32)

    tensors = {"token_embd": matrix(Type.Q8_0, 200, width), "output_norm": norm()}
    tensors["output"] = matrix(Type.Q8_0, 200, width)
    for block, down in enumerate((Type.Q4_K, Type.Q6_K)):
        layers = {"attn_norm": norm(), "ffn_norm": norm()}
        for name, rows in ("q", width), ("k", key_width), ("v", key_width), ("output", width):
            layers[f"attn_{name}"] = matrix(Type.Q5_0, rows, width)
        for name in "ffn_gate", "ffn_up":
            layers[name] = matrix(Type.Q5_0, hidden_width, width)
        layers["ffn_down"] = matrix(down, width, hidden_width)
        tensors |= {f"blk.{block}.{name}": layer for name, layer in layers.items()}
    metadata = {
        "llama.block_count": 2,
        "llama.feed_forward_length": hidden_width,
        "llama.attention.head_count": 6,
        "llama.attention.head_count_kv": 2,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "llama.rope.freq_base": 1000.0,
    }
    write_gguf(path, {f"{name}.weight": x for name, x in tensors.items()}, metadata)


def all_logits(path, tokens):
    """For every position at once, in f64, with a causal mask and no cache."""
    file = gguf.GGUFReader(path)
    tensors = {tensor.name.removesuffix(".weight"): tensor for tensor in file.tensors}

    def number(name):
        return file.fields[f"llama.{name}"].contents()

    def weights(name):
        return decode(tensors[name].data, tensors[name].tensor_type).astype(np.float64)

    def norm(x, name):
        epsilon = number("attention.layer_norm_rms_epsilon")
        return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + epsilon) * weights(name)

    x = weights("token_embd")[tokens]
    length, heads = len(tokens), number("attention.head_count")
    head_width = x.shape[1] // heads
    speeds = number("rope.freq_base") ** (-np.arange(0, head_width, 2) / head_width)
    turns = np.exp(1j * np.arange(length)[:, None, None] * speeds)

    def project(y, name, rotates):
        y = (y @ weights(name).T).reshape(length, -1, head_width)
        y = (y.view(np.complex128) * turns).view(np.float64) if rotates else y
        return y.repeat(heads // y.shape[1], axis=1).swapaxes(0, 1)

    for block in (f"blk.{i}." for i in range(number("block_count"))):
        y = norm(x, block + "attn_norm")
        q, k, v = (project(y, f"{block}attn_{name}", name != "v") for name in "qkv")
        scores = np.where(np.tri(length), q @ k.swapaxes(1, 2) / np.sqrt(head_width), -np.inf)
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        mixed = shares / shares.sum(axis=2, keepdims=True) @ v
        x = x + mixed.swapaxes(0, 1).reshape(length, -1) @ weights(block + "attn_output").T
        y = norm(x, block + "ffn_norm")
        gate, up = (y @ weights(block + name).T for name in ("ffn_gate", "ffn_up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights(block + "ffn_down").T
    return norm(x, "output_norm") @ weights("output" if "output" in tensors else "token_embd").T


def check(program, device, path, count, *prompt):
    """If each token is NumPy's choice after those before it, so is the whole continuation."""
    printed = subprocess.check_output([program, device, path, count, *prompt], text=True).split()
    tokens, logits = np.array(printed[::2], int), np.array(printed[1::2], float)
    expected = all_logits(path, [*map(int, prompt), *tokens[:-1]])[-int(count) :]
    error = np.abs(logits - expected.max(axis=1)).max() / np.abs(expected).max()
    print(f"Tokens:  {tokens}\nNumPy's: {expected.argmax(axis=1)}\nError of logits: {error:.1e}")
    return np.array_equal(tokens, expected.argmax(axis=1)) and error <= TOLERANCE


with tempfile.TemporaryDirectory() as folder:
    request = sys.argv[3:]
    if not request:
        request = [f"{folder}/model.gguf", "7", "5", "199", "42"]
        write_small_model(request[0])
    sys.exit(0 if check(*sys.argv[1:3], *request) else 1)
