"""Runs the built command on arrays, as a user would. The arguments are its path and a device."""

import json
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from pathlib import Path
from typing import NamedTuple

from judges import np, write_gguf


class Blocks(NamedTuple):
    """A quantised tensor, which is saved as GGUF."""

    data: np.ndarray
    kind: int


class Bits(NamedTuple):
    """Elements of a type that NumPy lacks, which are saved as safetensors."""

    data: np.ndarray
    dtype: str


def bf16(values):
    """Drops the bits that it cannot hold."""
    return Bits((values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16), "BF16")


def save(stem, value):
    if isinstance(value, Blocks):
        write_gguf(f"{stem}.gguf", {"w": value})
        return f"{stem}.gguf:w"
    if isinstance(value, Bits):
        entry = {"dtype": value.dtype, "shape": value.data.shape}
        header = json.dumps({"w": {**entry, "data_offsets": [0, value.data.nbytes]}}).encode()
        contents = struct.pack("<Q", len(header)) + header + value.data.tobytes()
        Path(f"{stem}.safetensors").write_bytes(contents)
        return f"{stem}.safetensors:w"
    if isinstance(value, np.ndarray):
        np.save(f"{stem}.npy", value)
        return f"{stem}.npy"
    return str(value)


class MatmulCase(unittest.TestCase):
    command = device = None
    subcommand = "matmul"

    def setUp(self):
        self.random = np.random.default_rng(zlib.crc32(self.id().encode()))
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def whole(self, shape, dtype=np.float32, least=-4, most=4):
        """Small whole numbers, whose sums are exact in any order."""
        return self.random.integers(least, most + 1, shape).astype(dtype)

    def run_command(self, operands, options):
        """An option whose value is a list is given once for each item."""
        words = [save(self.folder / f"operand{i}", each) for i, each in enumerate(operands)]
        for name, values in options.items():
            for i, value in enumerate(values if isinstance(values, list) else [values]):
                if value is not False:
                    words.append("--" + name.replace("_", "-"))
                    words += [] if value is True else [save(self.folder / f"{name}{i}", value)]
        words += ["--device", self.device, "--json", "-o", self.folder / "d.npy"]
        return subprocess.run(
            [self.command, self.subcommand, *words], capture_output=True, text=True
        )

    def multiply(self, *operands, **options):
        """Leaves what --json printed in self.report, and the rest in self.notes."""
        outcome = self.run_command(operands, options)
        self.assertEqual(outcome.returncode, 0, outcome.stderr)
        self.report, self.notes = json.loads(outcome.stdout), outcome.stderr
        self.assertEqual(self.report["dropped"], [])
        return np.load(self.folder / "d.npy")

    def assert_exact(self, result, expected):
        self.assertEqual(result.shape, expected.shape)
        np.testing.assert_array_equal(result, expected)

    def assert_refused(self, cause, *operands, **options):
        outcome = self.run_command(operands, options)
        self.assertIn(cause, outcome.stderr)
        self.assertEqual(outcome.returncode, 2)


def main():
    MatmulCase.command, MatmulCase.device = sys.argv[1:3]
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
