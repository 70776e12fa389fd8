"""Runs the command under test in a scratch directory."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ODEFIT = os.environ["ODEFIT"]
ROOT = Path(__file__).resolve().parents[2]
QUICK = "--method derivative --optimizer adam --steps 200 --members 3 --layers 8,8"


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        (self.folder / "examples").symlink_to(ROOT / "examples")
        self.run_ok(
            "simulate examples/two-species.ode --from x=2,y=1 --until 12 --step 0.1 -o data.csv"
        )

    def start(self, words, **how):
        arguments = words.split() if isinstance(words, str) else words
        return subprocess.Popen([ODEFIT, *arguments], cwd=self.folder, **how)

    def odefit(self, words, stdin=""):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = self.start(words, encoding="utf-8", **pipes)
        out, err = process.communicate(stdin)
        return process.returncode, out, err

    def run_ok(self, words, stdin=""):
        status, out, err = self.odefit(words, stdin)
        self.assertEqual(status, 0, err)
        return out

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def write(self, name, text, encoding="utf-8"):
        (self.folder / name).write_text(text, encoding=encoding)
