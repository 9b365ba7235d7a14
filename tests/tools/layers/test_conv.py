"""tilegemm conv, judged by NumPy. Nearly all is exact."""

from judges import Type, np
from matmul_case import Blocks, MatmulCase, bf16, main


def correlate(x, w, stride=(1, 1), padding=(0, 0), dilation=(1, 1)):
    x = np.pad(x.astype(np.float64), [(0, 0), *((p, p) for p in padding), (0, 0)])
    reach = [(side - 1) * step + 1 for side, step in zip(w.shape[1:3], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, reach, axis=(1, 2))
    windows = windows[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    return np.einsum("byxchw,ohwc->byxo", windows, w.astype(np.float64))


class ConvCase(MatmulCase):
    subcommand = "conv"


class UsualTest(ConvCase):
    def test_a_padded_3x3_with_a_bias_and_relu(self):
        x, w = self.whole((2, 9, 11, 64), np.float16), self.whole((24, 3, 3, 64), np.float16)
        bias = self.whole(24)
        result = self.multiply(x, w, padding=1, bias=bias, activation="relu")
        self.assert_exact(result, np.maximum(correlate(x, w, padding=(1, 1)) + bias, 0))
        self.assertEqual((result.dtype, self.report["dispatches"], self.notes), (np.float32, 1, ""))
        self.assertEqual(self.report["convolution"]["stride"], [1, 1])


class OptionsTest(ConvCase):
    def test_each_axis_has_its_own_steps_and_any_order_is_read(self):
        x, w = self.whole((3, 10, 13, 5)), self.whole((7, 2, 3, 5))
        expected = correlate(x, w, (2, 3), (0, 4), (3, 2))
        steps = {"stride": "2x3", "padding": "0x4", "dilation": "3x2"}
        self.assert_exact(self.multiply(x, w, **steps), expected)
        self.assert_exact(self.multiply(*map(np.asfortranarray, (x, w)), **steps), expected)
        as_pytorch = w.transpose(0, 3, 1, 2).copy()
        for saved in as_pytorch, np.asfortranarray(as_pytorch), Blocks(as_pytorch, Type.F32):
            self.assert_exact(self.multiply(x, saved, transpose_w=True, **steps), expected)

    def test_a_stem_takes_bytes_beside_bf16(self):
        x, w = self.whole((1, 18, 20, 3), np.uint8, 0, 255), self.whole((16, 7, 7, 3))
        result = self.multiply(x, bf16(w), stride=2, padding=3, activation="leaky-relu", slope=0.25)
        sums = correlate(x, w, (2, 2), (3, 3))
        self.assert_exact(result, np.where(sums < 0, sums / 4, sums))
        self.assertIn("u8 is converted exactly to bf16", self.notes)

    def test_mixed_floats_lose_nothing_unless_that_is_asked_for(self):
        fine, large = np.full((1, 1, 1, 1), 1 + 2.0**-10), np.full((1, 1, 1, 1), 2.0**100)
        self.assert_exact(self.multiply(fine.astype(np.float16), bf16(large)), fine * large)
        self.assert_exact(self.multiply(bf16(large), fine + 2.0**-23), (fine + 2.0**-23) * large)
        self.assertIn("f64 is rounded to f32", self.notes)
        self.assert_refused("would overflow", large * large, fine)
        result = self.multiply(fine + 2.0**-23, fine, in_type="f16", out_type="f16")
        self.assert_exact(result, (fine * fine).astype(np.float16))

    def test_a_batch_or_the_outputs_may_be_empty(self):
        for images, outputs in (0, 2), (2, 0):
            x, w = self.whole((images, 4, 5, 3)), self.whole((outputs, 2, 2, 3))
            self.assertEqual(self.multiply(x, w).shape, (images, 3, 4, outputs))


class RefusalTest(ConvCase):
    def test_shapes_must_agree(self):
        x, w = self.whole((1, 5, 6, 4)), self.whole((2, 3, 3, 4))
        self.assert_refused("batch x height x width x channels", x[0], w)
        self.assert_refused("outputs x height x width x inputs", x, w[0])
        self.assert_refused("the channels differ", x, w[..., :2])
        self.assert_refused("add --transpose-w", x, w.transpose(0, 3, 1, 2))
        self.assert_refused("no channels", x[..., :0], w[..., :0])
        for shape in 3, (2, 1), (2, 2):
            self.assert_refused("one value for each output", x, w, bias=self.whole(shape))

    def test_the_window_must_fit(self):
        x, w = self.whole((1, 5, 6, 4)), self.whole((2, 3, 3, 4))
        self.assert_refused("it is 3 pixels high, but the image only 2", x[:, :2], w)
        self.assert_refused("7 pixels wide with its dilation", x, w, dilation="1x3")
        self.assert_refused("33 pixels high", x, self.whole((2, 33, 1, 4)), padding=16)
        self.assert_refused("at most 32", x, w, stride=33)
        self.assert_refused("from 1 to 32767", x, w, padding=2**31 - 1)

    def test_options_are_checked(self):
        x, w = self.whole((1, 5, 6, 32)), self.whole((2, 3, 3, 32))
        for name, value in ("stride", 0), ("dilation", "1x0"), ("padding", -1), ("stride", "1x2x3"):
            self.assert_refused(f"--{name} is '{value}'", x, w, **{name: value})
        self.assert_refused("runs in f16, bf16 or f32", x, w, in_type="s8")
        self.assert_refused("Y is floating-point", x, w, out_type="s32")
        self.assert_refused("only for --activation leaky-relu", x, w, slope=0.5)
        self.assert_refused("only matmul", x, Blocks(np.zeros((2, 3, 3, 34), np.uint8), Type.Q8_0))


main()
