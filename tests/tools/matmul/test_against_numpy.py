"""Weights, zero points, gates, experts and batches, judged by NumPy. Nearly all is exact."""

from judges import np
from matmul_case import Bits, MatmulCase, bf16, main

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def powers_in_e4m3(exponents):
    return Bits(((exponents + 7) << 3).astype(np.uint8), "F8_E4M3")


def spread(blocks, side, size):
    """Gives each element along the last axis its block's value."""
    return blocks.repeat(side, axis=-1)[..., :size].astype(np.float64)


class WeightsTest(MatmulCase):
    def test_any_two_float_types_lose_nothing(self):
        fine, large = np.array([[1 + 2.0**-10]]), np.array([[2.0**100]])
        for a, b, expected in (
            (fine.astype(np.float16), bf16(large), fine * large),
            (bf16(large), np.float32(fine + 2.0**-23), (fine + 2.0**-23) * large),
            (np.float32(large), fine.astype(np.float16), fine * large),
        ):
            self.assert_exact(self.multiply(a, b), expected)

    def test_fp8_weights_take_one_scale_beside_bf16(self):
        a, b = bf16(np.ones((4, 256))), powers_in_e4m3(np.zeros((64, 256), int))
        result = self.multiply(a, b, transpose_b=True, b_scales=np.array(0.02, np.float32))
        # A kernel may scale each weight, and then each of its 256 sums rounds.
        np.testing.assert_allclose(result, np.full((4, 64), 5.12), rtol=257 * 2.0**-24)
        self.assertEqual(self.report["b_type"], "e4m3")

    def test_u4_weights_take_a_scale_and_an_offset_for_each_group(self):
        a, b = self.whole((2, 4096), np.float16), self.whole((33, 4096), np.uint8, 0, 15)
        scales, offsets = (self.whole((33, 64), np.float16) / 4 for _ in "so")
        result = self.multiply(
            a, b, transpose_b=True, b_type="u4", b_scales=scales, b_offsets=offsets
        )
        self.assert_exact(result, a @ (b * spread(scales, 64, 4096) + spread(offsets, 64, 4096)).T)

    def test_offsets_may_come_alone(self):
        a, b, offsets = self.whole((2, 40)), self.whole((40, 3), np.int8), self.whole(3)
        self.assert_exact(self.multiply(a, b, b_offsets=offsets), a @ (b + offsets))

    def test_codes_of_5_and_6_bits(self):
        a, scales = self.whole((3, 72)), self.whole((5, 7))
        for name, least, most in ("s5", -16, 15), ("u5", 0, 31), ("s6", -32, 31), ("u6", 0, 63):
            b = self.whole((72, 7), np.int64, least, most)
            zeros = {"b_zeros": np.array(9)} if name == "u5" else {}
            result = self.multiply(a, b, b_type=name, b_scales=scales, **zeros)
            values = (b - zeros.get("b_zeros", 0)) * spread(scales.T, 16, 72).T
            self.assert_exact(result, a @ values)

    def test_table_codes_take_scales_of_one_byte(self):
        a, b = self.whole((3, 64), np.float16), self.whole((5, 64), np.uint8, 0, 15)
        for count in 4, 1:
            powers = self.whole((5, count), np.int64, -3, 3)
            e8m0 = Bits((powers + 127).astype(np.uint8), "F8_E8M0")
            for name, scales in ("e8m0", e8m0), ("e4m3", powers_in_e4m3(powers)):
                result = self.multiply(a, b, transpose_b=True, b_type="e2m1", b_scales=scales)
                self.assert_exact(result, a @ (E2M1[b] * spread(2.0**powers, 64 // count, 64)).T)
                self.assertEqual(self.report["b_scales"]["type"], name if count > 1 else "f32")


class EightBitTest(MatmulCase):
    def test_the_inputs_may_have_blocks_of_different_sizes(self):
        a, b = self.whole((3, 128), np.int8), self.whole((128, 32), np.int8)
        a_scales, b_scales = self.whole((3, 2)), self.whole((8, 2))
        right = b * spread(spread(b_scales, 16, 32).T, 16, 128).T
        result = self.multiply(a, b, a_scales=a_scales, b_scales=b_scales)
        self.assert_exact(result, (a * spread(a_scales, 64, 128)) @ right)
        self.assert_refused("only if no scales cut K", a, b, b_scales=b_scales, a_zeros=np.array(1))

    def test_both_inputs_take_zeros(self):
        a, b = self.whole((2, 3, 50), np.uint8, 0, 255), self.whole((50, 4), np.int8, -128, 127)
        for a_shape, b_shape in ((), (4,)), ((2, 3, 1), ()), ((2, 1, 1), (1, 4)):
            a_zeros, b_zeros = self.whole(a_shape, int, 0, 255), self.whole(b_shape, int, -128, 127)
            zeros = {"a_zeros": np.array(a_zeros), "b_zeros": np.array(b_zeros)}
            expected = (a.astype(int) - a_zeros) @ (b.astype(int) - b_zeros)
            result = self.multiply(a, b, **zeros)
            self.assert_exact(result, expected)
            self.assertEqual(result.dtype, np.int32)
        scales = 2.0 ** self.whole(4)
        self.assert_exact(self.multiply(a, b, b_scales=scales, **zeros), expected * scales)

    def test_a_sum_that_would_wrap_is_found(self):
        a, b = np.zeros((2, 40000), np.uint8), np.zeros((3, 40000, 1), np.uint8)
        b[2] = 255
        ids, zeros = np.array([[0, 1], [1, 2]]), np.array(255)
        self.assert_refused("element 3 of the result", a, b, a_zeros=zeros, experts=ids)


class GateTest(MatmulCase):
    def test_a_gate_lies_as_b_does_and_may_have_another_type(self):
        a, up, gate = self.whole((2, 3, 20)), self.whole((2, 20, 5)), self.whole((2, 20, 5))
        expected = np.maximum(a @ gate, 0) * (a @ up)
        result = self.multiply(a, up.astype(np.float16), gate=gate, activation="relu")
        self.assert_exact(result, expected)
        up, gate = up.swapaxes(1, 2).copy(), np.asfortranarray(gate.swapaxes(1, 2))
        result = self.multiply(a, up, gate=gate, transpose_b=True, activation="relu")
        self.assert_exact(result, expected)

    def test_each_side_has_its_own_scales_zeros_and_bias(self):
        a = self.whole((3, 64), np.float16, -1, 1)
        for shape in (2, 5), (1, 1):
            options, sides = {}, []
            for names in "b b_scales b_zeros bias", "gate gate_scales gate_zeros gate_bias":
                codes, zeros = self.whole((64, 5), np.uint8, 0, 15), self.whole(shape, int, 0, 15)
                scales, bias = self.whole(shape), self.whole(5)
                options |= zip(names.split(), (codes, scales, zeros, bias), strict=True)
                zeros, scales = (x.repeat(64 // shape[0], axis=0) for x in (zeros, scales))
                sides.append(a @ ((codes - zeros) * scales) + bias)
            result = self.multiply(a, options.pop("b"), b_type="u4", activation="relu", **options)
            self.assert_exact(result, np.maximum(sides[1], 0) * sides[0])


class ExpertsTest(MatmulCase):
    def test_each_choice_gets_its_expert_s_matrix_and_bias(self):
        b, bias = self.whole((4, 19, 6)), self.whole((4, 6))
        for m, rows in (5, ()), (5, (3,)), (5, (1,)), (1, (3,)), (0, (3,)):
            a, ids = self.whole((m, *rows, 19)), self.whole((m, 3), np.int64, 0, 3)
            for_each = a if rows else a[:, None]
            expected = (for_each[:, :, None] @ b[ids])[:, :, 0] + bias[ids]
            self.assert_exact(self.multiply(a, b, experts=ids, bias=bias), expected)
            weights = np.asfortranarray(self.whole((m, 3), np.float16) / 2)
            result = self.multiply(a, b, experts=ids, bias=bias, expert_weights=weights)
            self.assert_exact(result, (expected * weights[..., None]).sum(axis=1))

    def test_scales_follow_their_rows_and_experts(self):
        a, b = self.whole((5, 2, 32), np.int8), self.whole((3, 32, 4), np.int8)
        ids = self.whole((5, 2), np.int32, 0, 2)
        a_scales, b_scales = self.whole((5, 1, 1)), self.whole((3, 1, 4))
        result = self.multiply(a, b, experts=ids, a_scales=a_scales, b_scales=b_scales)
        self.assert_exact(result, ((a * a_scales)[:, :, None] @ (b * b_scales)[ids])[:, :, 0])

    def test_each_group_gets_its_bias(self):
        a, b, bias = self.whole((2, 2, 6, 8)), self.whole((4, 8, 3)), self.whole((4, 3))
        of_row = np.array([0, 0, 2, 3, 3, 3])
        result = self.multiply(a, b, groups=np.array([0, 2, 2, 3, 6]), bias=bias)
        self.assert_exact(result, (a[..., None, :] @ b[of_row])[..., 0, :] + bias[of_row])

    def test_an_id_that_names_no_expert_is_refused(self):
        a, b = self.whole((1, 8)), self.whole((4, 8, 3))
        for bad in -1, 4, 0.5:
            cause = f"element 1 is {bad}, but ids of B's experts must be whole numbers from 0 to 3"
            self.assert_refused(cause, a, b, experts=np.array([[0, bad]]))


class BatchTest(MatmulCase):
    def test_two_batch_axes_are_one_dispatch(self):
        for left, right, added in (
            ((2, 3), (2, 3), ()),
            ((2, 1), (3,), (2, 1)),
            ((3,), (2, 1), (3,)),
            ((4, 6), (2, 2), (4, 6)),
            ((4, 6), (1, 3), (4, 1)),
            ((2, 3), (), (2, 3)),
            ((6,), (2,), (2, 1)),
            ((2, 0), (2, 1), ()),
        ):
            a, b = self.whole((*left, 2, 7)), self.whole((*right, 7, 3))
            c = self.whole((*added, 1, 3))
            result = self.multiply(np.asfortranarray(a), b, c=c)
            for axis in range(-3, -1 - min(a.ndim, b.ndim), -1):
                b = b.repeat(max(a.shape[axis] // b.shape[axis], 1), axis=axis)
            self.assert_exact(result, a @ b + c)
            self.assertEqual(self.report["dispatches"], 1)

    def test_b_s_count_must_divide_a_s(self):
        for left, right in (6, 4), (2, 4):
            a, b = self.whole((left, 1, 2, 7)), self.whole((right, 1, 7, 3))
            self.assert_refused("a multiple of B's", a, b)

    def test_scales_of_rank_4_follow_their_matrices(self):
        a, b = self.whole((2, 4, 2, 32), np.int8), self.whole((2, 2, 32, 2), np.int8)
        a_scales, b_scales = self.whole((2, 1, 2, 1)), self.whole((2, 2, 1, 2))
        result = self.multiply(a, b, a_scales=a_scales, b_scales=b_scales)
        self.assert_exact(result, (a * a_scales) @ (b * b_scales).repeat(2, axis=1))
        for short, full in ((2, 2, 2), "(2, 2, 1, 2)"), ((2,), "(2, 1, 1, 1)"):
            self.assert_refused(f"save it as {full}", a, b, b_scales=self.whole(short))


main()
