"""tilegemm mlp, judged by NumPy. Rounded whole numbers stay whole, so all is exact."""

from itertools import pairwise

from judges import Type, np
from matmul_case import Blocks, MatmulCase, bf16, main


def to_f16(values):
    return values.astype(np.float16)


def to_bf16(values):
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.rint(fractions * 256) / 256, exponents)


def relu(values):
    return np.maximum(values, 0)


def forward(x, weights, biases=None, activation=relu, rounding=to_f16):
    for layer, w in enumerate(weights):
        x = rounding(activation(x)) if layer > 0 else x
        x = x.astype(np.float64) @ w + (biases[layer] if biases else 0)
    return x


class MlpCase(MatmulCase):
    subcommand = "mlp"

    def weights(self, *widths, share=1.0):
        """Of -1, 0 and 1. With a small share that may be other than 0, values grow slowly."""
        return [
            self.whole(shape, np.float16, -1, 1) * (self.random.random(shape) < share)
            for shape in pairwise(widths)
        ]


class UsualTest(MlpCase):
    def test_one_dispatch_rounds_the_values_between_layers(self):
        x, weights = self.whole((300, 32), np.float16, -99, 99), self.weights(32, 64, 64, 64, 4)
        expected = forward(x, weights)
        self.assertTrue((expected != forward(x, weights, rounding=np.float64)).any())
        result = self.multiply(x, *weights, activation="relu")
        self.assert_exact(result, expected)
        self.assertEqual((result.dtype, self.report["dispatches"], self.notes), (np.float32, 1, ""))
        self.assertEqual(self.report["widths"], [32, 64, 64, 64, 4])
        self.assertIn(":", self.report["kernel"])


class OptionsTest(MlpCase):
    def test_the_largest_network_in_bf16(self):
        x, weights = self.whole((70, 128)), self.weights(*[128] * 9, share=1 / 8)
        result = self.multiply(bf16(x), *map(bf16, weights), activation="relu")
        self.assert_exact(result, forward(x, weights, rounding=to_bf16))

    def test_odd_widths_take_biases_and_files_in_any_order(self):
        x, weights = self.whole((2, 19, 7), np.float16), self.weights(7, 33, 1, 100, 3)
        biases = [self.whole(33, np.float16), 0, np.array(3.0), self.whole((1, 3))]
        options = {"bias": [biases[0], "none", *biases[2:]], "activation": "leaky-relu"}
        expected = forward(x, weights, biases, lambda y: np.where(y < 0, y / 2, y))
        self.assert_exact(self.multiply(x, *weights, slope=0.5, **options), expected)
        first, second, third, last = (w.T.copy() for w in weights)
        saved = np.asfortranarray(first), Blocks(second, Type.F16), third.astype(int), bf16(last)
        result = self.multiply(np.asfortranarray(x), *saved, transpose_w=True, slope=0.5, **options)
        self.assert_exact(result, expected)
        self.assertIn("bf16 is converted exactly to f16", self.notes)

    def test_each_layer_may_have_its_own_activation_and_rounding_is_on_request(self):
        x, weights = self.whole((5, 8)), self.weights(8, 16, 16, 8)
        fine = [w.astype(np.float64) * (1 + 2.0**-20) for w in (x, *weights)]
        result = self.multiply(*fine, activation="none,relu,relu", in_type="f16", out_type="f16")
        self.assert_exact(result, to_f16(relu(forward(x @ weights[0], weights[1:]))))

    def test_a_single_layer_is_the_last(self):
        x, (w,), bias = self.whole((5, 7), np.float16), self.weights(7, 3), self.whole(3)
        result = self.multiply(x, w, bias=bias, activation="leaky-relu", slope=0.5)
        self.assert_exact(result, x @ w + bias)

    def test_there_may_be_no_rows(self):
        x = np.zeros((0, 8), np.float16)
        result = self.multiply(x, *self.weights(8, 8, 4), activation="relu")
        self.assertEqual(result.shape, (0, 4))


class RefusalTest(MlpCase):
    def test_the_limits_are_named(self):
        x = self.whole((3, 8), np.float16)
        self.assert_refused("9 layers, but a network has at most 8", x, *self.weights(*[8] * 10))
        for widths in (8, 129, 8), (8, 8, 129), (129, 8, 8), (8, 0, 8):
            x = self.whole((3, widths[0]), np.float16)
            self.assert_refused("1 to 128 wide", x, *self.weights(*widths))

    def test_shapes_must_agree(self):
        x, (first, second) = self.whole((3, 8), np.float16), self.weights(8, 16, 4)
        self.assert_refused("too few arguments", x)
        self.assert_refused("is a scalar", np.array(1, np.float16), first, second)
        self.assert_refused("are inputs x outputs", x, first[None], second)
        self.assert_refused("gives 16 values, but", x, first, second[:15])
        self.assert_refused("add --transpose-w", x, first.T, second.T)
        self.assert_refused("give one for each", x, first, second, bias=self.whole(16))
        self.assert_refused("one value for each output", x, first, second, bias=[x[0], "none"])
        self.assert_refused("each of the 2 layers", x, first, second, activation="relu,relu,relu")

    def test_nothing_is_rounded_unasked(self):
        x, (first, second) = self.whole((3, 8), np.float16), self.weights(8, 32, 4)
        for dtype in np.float32, np.float64, np.int8:
            self.assert_refused("use --in-type f16", x.astype(dtype), first, second)
        self.assert_refused("runs in f16 or bf16", x, first, second, in_type="f32")
        third = np.full((32, 4), 1 / 3, np.float32)
        self.assert_refused("change 128 of its 128 values; use --in-type f16", x, first, third)
        blocks = Blocks(np.zeros((4, 34), np.uint8), Type.Q8_0)
        self.assert_refused("only matmul", x, first.T, blocks, transpose_w=True)


main()
