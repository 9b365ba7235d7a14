"""The feed-forward example, which is the argument, on files that are odd or wrong."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from judges import Type, modest_blocks, np, random_blocks, write_gguf


class FeedForwardTest(unittest.TestCase):
    random = np.random.default_rng(1)

    def run_on(self, damage=lambda contents: contents, **changes):
        shapes = {"gate": (5, 3), "up": (5, 3), "down": (3, 5)}
        tensors = {name: np.float16(self.random.normal(size=x)) for name, x in shapes.items()}
        named = {
            f"blk.2.ffn_{n}.weight": x for n, x in (tensors | changes).items() if x is not None
        }
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.gguf")
            write_gguf(path, named, {"some.number": 1})
            path.write_bytes(damage(path.read_bytes()))
            return subprocess.run([sys.argv[1], path, "2"], capture_output=True, text=True)

    def test_odd_widths_and_scales_of_one_byte_are_right(self):
        gate, up = ((modest_blocks(self.random, Type.MXFP4, (64, 32)), Type.MXFP4) for _ in "gu")
        down = modest_blocks(self.random, Type.NVFP4, (32, 64), 16), Type.NVFP4
        for outcome in self.run_on(), self.run_on(gate=gate, up=up, down=down):
            self.assertEqual(outcome.returncode, 0, outcome.stdout + outcome.stderr)

    def test_results_beyond_f16_are_not_called_right(self):
        outcome = self.run_on(down=np.full((3, 5), 1e9, np.float32))
        self.assertIn("WRONG", outcome.stdout)
        self.assertEqual(outcome.returncode, 1)

    def test_a_bad_file_is_refused_with_the_reason(self):
        unknown = random_blocks(self.random, Type.IQ2_XXS, (5, 256)), Type.IQ2_XXS
        for cause, outcome in (
            ("is not a little-endian GGUF file", self.run_on(lambda x: b"F" + x[1:])),
            ("is cut short", self.run_on(lambda x: x[:60])),
            ("is cut short", self.run_on(lambda x: x[:-32])),
            ("has no tensor named blk.2.ffn_gate.weight", self.run_on(gate=None)),
            ("must have rank 1 or 2", self.run_on(up=np.ones((2, 5, 3), np.float16))),
            ("cannot be imported", self.run_on(up=unknown)),
            ("must be stored just as", self.run_on(gate=np.ones((5, 3), np.float32))),
            ("must go back", self.run_on(down=np.ones((5, 3), np.float16))),
        ):
            self.assertIn(cause, outcome.stderr)
            self.assertEqual(outcome.returncode, 1)


unittest.main(argv=sys.argv[:1])
