"""The renderer's gradients, against central differences of its loss in f64.

The arguments are the renderer with gradient_probe.c around it, its lighting.f16, and the class
of tests to run.

The tolerance. The device finds each sum, activation and derivative in f32, with a known bound on
its error, and then rounds it by at most half a unit of f16. Making one of those errors alone moves
every gradient by some amount. To first order, no gradient can be further off than the sum of those
amounts and the error of its own f32 sum. The backpropagation here serves only that bound: the
expected values come from the loss alone.
"""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from judges import np

RENDERER, SHIPPED = sys.argv[1:3]
WIDTHS = 32, 64, 64, 64, 4
LAYERS = range(len(WIDTHS) - 1)
LAST = LAYERS[-1]

EPSILON = 2.0**-23  # Of an f32 operation that truncates.
SILU_ERROR = 64 * EPSILON  # Of SiLU, in units of its argument, and of its slope.
STEP = 2.0**-17
# The differences' own error for each sample: STEP^2 / 6 of a third derivative of up to 1000, and
# 2^-53 / STEP of the loss for each of up to 1000 roundings.
DIFFERENCE_ERROR = 1000 * (STEP**2 / 6 + 2.0**-53 / STEP)


def read_layers(path):
    """Each layer's weights as [output][input], with its biases as one more input."""
    values = np.fromfile(path, np.float16).astype(float)
    layers = []
    for inputs, outputs in zip(WIDTHS, WIDTHS[1:], strict=False):
        weights, biases, values = np.split(values, [outputs * inputs, outputs * (inputs + 1)])
        layers.append(np.column_stack([weights.reshape(outputs, inputs), biases]))
    return layers


def read_gradients(path):
    """In the same shapes, from a file that has all the weights and then all the biases."""
    values = np.fromfile(path, np.float32).astype(float)
    sizes = [WIDTHS[i] * WIDTHS[i + 1] for i in LAYERS] + list(WIDTHS[1:-1])
    parts = np.split(values, np.cumsum(sizes))
    return [np.column_stack([parts[i].reshape(-1, WIDTHS[i]), parts[LAST + 1 + i]]) for i in LAYERS]


def with_one(values):
    return np.concatenate([values, np.ones_like(values[..., :1])], axis=-1)


def sums_of(layer, inputs):
    return inputs @ layer[:, :-1].T + layer[:, -1]


def silu(x):
    return x / (1 + np.exp(-x))


def silu_slope(x):
    gate = 1 / (1 + np.exp(-x))
    return gate * (1 + x * (1 - gate))


def outputs_from(later_layers, sums):
    for layer in later_layers:
        sums = sums_of(layer, silu(sums))
    return sums


def central_differences(layers, features, light):
    """A step in a parameter moves one of its layer's sums, by the step times its input."""
    gradients = []
    inputs = features
    for i, layer in enumerate(layers):
        sums = sums_of(layer, inputs)
        steps = np.multiply.outer([STEP, -STEP], with_one(inputs).T)  # [sign][input][sample]
        gradients.append(np.empty_like(layer))
        for output in range(len(layer)):
            moved = np.broadcast_to(sums, steps.shape + sums.shape[-1:]).copy()
            moved[..., output] += steps
            above, below = ((outputs_from(layers[i + 1 :], moved) - light) ** 2).sum((2, 3)) / 2
            gradients[i][output] = (above - below) / (2 * STEP)
        inputs = silu(sums)
    return gradients


def sum_error(terms):
    """Relative to the sum of the terms' magnitudes, as docs/internals/testing.md derives it."""
    return (1 + EPSILON) ** (2 * terms + 1) - 1


def sample_tolerance(layers, features, light):
    """Row 0 of each array is exact. Each other row has one value moved as far as it may be."""
    rows = 1 + 5 * sum(WIDTHS[1:-1]) + 2 * WIDTHS[-1]
    free_rows = iter(range(1, rows))

    def off_by(values, errors):
        values = values.copy()
        for column, error in enumerate(errors):
            values[next(free_rows), column] += error
        return values

    def half_unit(values):
        return 2.0 ** (np.floor(np.log2(np.maximum(abs(values[0]) * 1.01, 2.0**-14))) - 11)

    inputs, kept = [np.tile(features, (rows, 1))], []
    for layer in layers[:-1]:
        magnitude = sums_of(abs(layer), abs(inputs[-1][0]))
        sums = off_by(sums_of(layer, inputs[-1]), sum_error(layer.shape[1]) * magnitude)
        kept.append(off_by(sums, half_unit(sums)))
        inputs.append(off_by(silu(sums), half_unit(silu(sums)) + SILU_ERROR * abs(sums[0])))

    magnitude = sums_of(abs(layers[LAST]), abs(inputs[LAST][0])) + abs(light)
    blame = sums_of(layers[LAST], inputs[LAST]) - light
    blame = off_by(blame, sum_error(WIDTHS[LAST] + 2) * magnitude)
    for i in reversed(LAYERS):
        stored = off_by(blame, half_unit(blame))  # The biases take theirs before it is rounded.
        terms = stored[:, :, None] * with_one(inputs[i])[:, None, :]
        terms[:, :, -1] = blame
        yield i, abs(terms[1:] - terms[0]).sum(0), abs(terms[0])
        if i > 0:
            weights = layers[i][:, :-1]
            relative = 1.1 * sum_error(len(weights)) + SILU_ERROR  # No slope exceeds 1.1.
            errors = relative * (abs(stored[0]) @ abs(weights))
            blame = off_by(stored @ weights * silu_slope(kept[i - 1]), errors)


def tolerances(layers, features, light):
    bounds = [np.zeros_like(layer) for layer in layers]
    for sample in zip(features, light, strict=True):
        for i, moved, magnitude in sample_tolerance(layers, *sample):
            bounds[i] += moved + sum_error(len(features)) * magnitude + DIFFERENCE_ERROR
    return bounds


def train(width, height, *weights):
    """Six frames. The last has a learning rate of 0, so it had the parameters that are saved."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [RENDERER, "--train", "6", "learnt.f16", str(width), str(height), *weights]
        out = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
        batch = int(re.search(r"Frame 5: .* over (\d+) samples", out.stdout)[1])
        features, light = (
            np.fromfile(folder / file, np.float16).reshape(-1, columns)[:batch].astype(float)
            for file, columns in (("features.f16", WIDTHS[0]), ("light.f16", WIDTHS[-1]))
        )
        files = {batch: "gradients.f32", 17: "gradients-of-17.f32"}
        gradients = {count: read_gradients(folder / file) for count, file in files.items()}
        return read_layers(folder / "learnt.f16"), features, light, gradients


class GradientTest(unittest.TestCase):
    def check(self, layers, features, light, gradients):
        expected = central_differences(layers, features, light)
        bounds = tolerances(layers, features, light)
        for i in LAYERS:
            for name, part in ("weights", np.s_[:, :-1]), ("biases", np.s_[:, -1]):
                found, wanted, bound = gradients[i][part], expected[i][part], bounds[i][part]
                used = np.max(abs(found - wanted) / bound)
                relative = np.linalg.norm(found - wanted) / np.linalg.norm(wanted)
                what = f"{len(features)} samples, layer {i}'s {name}"
                print(f"{what}: off by {relative:.1e}, and at most {used:.2f} of the tolerance")
                self.assertLessEqual(used, 1, what)
                for sabotaged in found * 1.02, np.roll(found, 1, axis=0):
                    self.assertGreater(np.max(abs(sabotaged - wanted) / bound), 1, what)

    def test_a_frames_gradients_match_and_so_do_a_smaller_batchs(self):
        layers, features, light, gradients = train(67, 64)
        self.assertEqual(list(gradients), [67, 17])
        for count, found in gradients.items():
            self.check(layers, features[:count], light[:count], found)


class TracerTest(unittest.TestCase):
    def test_the_traced_light_is_what_the_shipped_network_knows(self):
        """That network was fitted to another path tracer. Only noise should lie between them."""
        _, features, light, _ = train(640, 272)
        first, *later = read_layers(SHIPPED)
        errors = outputs_from(later, sums_of(first, features)) - light
        print(f"Means {errors.mean(0)}, deviations {errors.std(0)} and {light.std(0)}")
        np.testing.assert_array_less(abs(errors.mean(0)), 5 * errors.std(0) / len(errors) ** 0.5)
        self.assertLess(errors[:, -1].std(), light[:, -1].std() / 3)


unittest.main(argv=sys.argv[:1] + sys.argv[3:])
