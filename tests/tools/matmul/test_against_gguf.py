"""Quantised GGUF tensors as B, judged by Python's gguf."""

from judges import Type, decode, modest_blocks, np, random_blocks
from matmul_case import Blocks, MatmulCase, main

FORMATS = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4 NVFP4"


class GgufTest(MatmulCase):
    def weights(self, kind, shape):
        blocks = modest_blocks(self.random, kind, shape)
        return Blocks(blocks, kind), decode(blocks, kind).astype(np.float64).swapaxes(-1, -2)

    def assert_decodes(self, blocks, kind):
        expected = decode(blocks, kind).T
        identity = np.eye(len(expected), dtype=np.float32)
        result = self.multiply(identity, Blocks(blocks, kind), transpose_b=True)
        # The identity's zeros turn a column that has an infinity into NaNs.
        self.assertFalse(np.isfinite(result[~np.isfinite(expected)]).any())
        judged = np.broadcast_to(np.isfinite(expected).all(axis=0), expected.shape)
        if self.device == "vulkan":  # A driver may flush subnormals, which only e8m0 can give.
            tiny = (expected != 0) & (np.abs(expected) < 2.0**-123)
            judged = judged & ~tiny.any(axis=0)
        self.assertGreater(judged.mean(), 0.25)
        self.assert_exact(result[judged], expected[judged])

    def test_random_bytes_decode_exactly(self):
        for name in FORMATS.split():
            with self.subTest(name):
                shape = (13, 512) if name.endswith(("_K", "_XS")) else (45, 192)
                self.assert_decodes(random_blocks(self.random, Type[name], shape), Type[name])

    def test_every_scale_of_one_byte_decodes_exactly(self):
        for kind, k, scales in (Type.MXFP4, 32, 1), (Type.NVFP4, 64, 4):
            with self.subTest(kind.name):
                blocks = random_blocks(self.random, kind, (256, k))
                blocks[:, :scales] = np.arange(256)[:, None]
                blocks[250:, scales:] &= 0x99  # Codes that stay finite beside the largest.
                self.assert_decodes(blocks, kind)

    def assert_f32_product(self, result, a, b):
        """Each of the K terms may be rounded, and so may each partial sum."""
        a = a.astype(np.float64)
        bound = (a.shape[-1] + 1) * 2.0**-24 * (np.abs(a) @ np.abs(b))
        self.assertEqual(result.shape, bound.shape)
        self.assertTrue((np.abs(result - a @ b) <= bound).all())

    def test_activations_lose_nothing(self):
        b, values = self.weights(Type.Q4_K, (5, 256))
        for dtype in np.float32, np.float16:
            a = self.random.normal(size=(3, 256)).astype(dtype)
            self.assert_f32_product(self.multiply(a, b, transpose_b=True), a, values)

    def test_a_stack_is_a_batch(self):
        b, values = self.weights(Type.Q5_1, (2, 3, 5, 64))
        a = self.whole((4, 6, 2, 64))
        result = self.multiply(a, b, transpose_b=True)
        self.assert_f32_product(result, a, values.repeat(2, axis=0).repeat(2, axis=1))

    def test_stacks_are_gated_experts(self):
        (up, up_values), (gate, gate_values) = (self.weights(Type.Q4_K, (3, 5, 256)) for _ in "ug")
        places = self.random.integers(0, 256, (4, 1))
        ids = self.whole((4, 2), np.int64, 0, 2)
        a = np.eye(256, dtype=np.float32)[places[:, 0]]
        result = self.multiply(a, up, gate=gate, transpose_b=True, experts=ids, activation="relu")
        expected = np.maximum(gate_values[ids, places], 0) * up_values[ids, places]
        self.assert_exact(result, expected.astype(np.float32))

    def test_what_cannot_be_is_refused_with_its_cause(self):
        a = self.whole((2, 256))
        b, other = (self.weights(kind, (256, 256))[0] for kind in (Type.Q4_0, Type.Q8_0))
        unknown = Blocks(random_blocks(self.random, Type.IQ2_XXS, (2, 256)), Type.IQ2_XXS)
        self.assert_refused("add --transpose-b", a, b)
        self.assert_refused("only B and its gate may be quantised", b, b, transpose_b=True)
        self.assert_refused("its type is IQ2_XXS", a, unknown, transpose_b=True)
        for cause, options in {
            "have their own scales": {"b_scales": a},
            "--b-type cannot change": {"b_type": "s4"},
            "Q4_0 weights multiply f16, bf16 or f32": {"in_type": "s8"},
            "is Q8_0, but a gate must be stored as B is": {"gate": other},
        }.items():
            self.assert_refused(cause, a, b, transpose_b=True, **options)


main()
