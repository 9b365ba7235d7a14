"""The Windows command under Wine, judged by NumPy: all that it asks of the operating system.

Usage: test_command.py WINE TILEGEMM_EXE
"""

import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from judges import np

COMMAND = sys.argv[1:3]
# No one code page has all of these, and the last takes two units of UTF-16.
FOLDER = Path("données 行列 Ω 🙂")
# As bytes, the product has a line feed, a carriage return and DOS's end-of-file mark.
A = np.frombuffer(b"\n\r\x1a@" * 6, np.float32).reshape(2, 3)
B = np.array([[1, 0], [0, 2], [0, 0]], np.float32)


def run(*arguments, status=0, **options):
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([*COMMAND, *arguments], stderr=subprocess.PIPE, check=False, **options)
    assert done.returncode == status, (done.returncode, done.stderr)
    return done


def windows_path(path):
    return "Z:" + str(path.resolve()).replace("/", "\\")


def drafts():
    return list(Path().rglob(".tilegemm-*"))


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        np.save("a.npy", A)
        np.save("b.npy", B)

    def tearDown(self):
        self.assertEqual(drafts(), [])

    def test_paths_are_utf_8_in_either_spelling(self):
        FOLDER.mkdir()
        np.save(FOLDER / "α.npy", A)
        output = windows_path(FOLDER / "积.npy")
        said = run("matmul", FOLDER / "α.npy", "b.npy", "-o", output).stdout
        np.testing.assert_array_equal(np.load(FOLDER / "积.npy"), A @ B)
        self.assertIn(output, said.decode())
        said = run("matmul", FOLDER / "无.npy", "b.npy", "-o", "d.npy", status=2).stderr
        self.assertIn(f"{FOLDER}/无.npy: No such file", said.decode())

    def test_a_shard_is_found_beside_its_index(self):
        FOLDER.mkdir()
        run("matmul", "a.npy", "b.npy", "-o", FOLDER / "shard.safetensors")
        shard = (FOLDER / "shard.safetensors").read_bytes()
        header = json.loads(shard[8 : 8 + int.from_bytes(shard[:8], "little")])
        (name,) = set(header) - {"__metadata__"}
        index = FOLDER / "index.json"
        index.write_text(json.dumps({"weight_map": {name: "shard.safetensors"}}))
        run("matmul", f"{windows_path(index)}:{name}", "a.npy", "-o", "d.npy")
        np.testing.assert_array_equal(np.load("d.npy"), A @ B @ A)

    def test_an_output_is_replaced_and_not_rewritten(self):
        Path("d.npy").write_bytes(b"old")
        os.link("d.npy", "witness")
        run("matmul", "a.npy", "b.npy", "-o", "d.npy")
        np.testing.assert_array_equal(np.load("d.npy"), A @ B)
        self.assertEqual(Path("witness").read_bytes(), b"old")

    def test_an_output_may_be_an_input(self):
        run("matmul", "a.npy", "b.npy", "-o", "a.npy")
        np.testing.assert_array_equal(np.load("a.npy"), A @ B)

    def test_outputs_that_cannot_be_written_are_refused(self):
        FOLDER.mkdir()
        for output, cause in (FOLDER, b"directory"), ("none\\d.npy", b"No such file"):
            self.assertIn(cause, run("matmul", "a.npy", "b.npy", "-o", output, status=2).stderr)

    def test_the_standard_streams_carry_bytes_unharmed(self):
        with open("a.npy", "rb") as a:
            written = run("matmul", "/dev/stdin", "b.npy", "-o", "/dev/stdout", stdin=a).stdout
        self.assertIn(b"\n\r\x1a", written)
        np.testing.assert_array_equal(np.load(io.BytesIO(written)), A @ B)
        # In text mode this would end at the mark, and be a valid profile.
        profile = (Path(__file__).parents[2] / "profiles/lavapipe.json").read_bytes()
        plan = ("plan", "--shape", "8x8x8", "--profile", "/dev/stdin")
        run(*plan, input=profile)
        run(*plan, input=profile + b"\x1a!", status=2)

    def test_nul_takes_an_output(self):
        run("matmul", "a.npy", "b.npy", "-o", "NUL")
        self.assertEqual(sorted(os.listdir()), ["a.npy", "b.npy"])

    def test_an_interruption_leaves_no_draft(self):
        side = 4096  # The result takes long enough to write for its draft to be seen.
        np.save("a.npy", np.ones((side, 1), np.float32))
        np.save("b.npy", np.ones((1, side), np.float32))
        with subprocess.Popen([*COMMAND, "matmul", "a.npy", "b.npy", "-o", "d.npy"]) as process:
            while not any(has_bytes(draft) for draft in drafts()):
                self.assertIsNone(process.poll(), "it ended before a draft was seen")
            process.send_signal(signal.SIGINT)
        self.assertEqual(process.returncode, 0xC000013A & 0xFF)  # STATUS_CONTROL_C_EXIT
        np.testing.assert_array_equal(np.load("d.npy"), np.ones((side, side)))

    def test_folders_are_made_for_spirv(self):
        run("plan", "--shape", "8x8x8", "--profile", "lavapipe", "--emit-spirv", f"{FOLDER}\\a/b")
        self.assertTrue(list((FOLDER / "a/b").glob("*.spv")))

    def test_tunings_are_merged(self):
        for shape in "8x8x8", "16x8x8":
            run("tune", "--shape", shape, "--kernel", "skinny", "--budget", "0.01", "-o", "t.json")
        self.assertEqual(len(json.loads(Path("t.json").read_text())["entries"]), 2)

    def test_a_benchmark_becomes_a_page(self):
        Path("run.json").write_bytes(run("bench", "--shape", "16x16x16", "--json").stdout)
        run("report", "run.json", "-o", "run.html")
        page = Path("run.html").read_bytes()
        self.assertIn(b"llvmpipe", page)
        self.assertTrue(page.endswith(b"</html>\n"))


def has_bytes(path):
    try:
        return path.stat().st_size > 0
    except FileNotFoundError:
        return False


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
