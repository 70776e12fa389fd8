"""Runs the manual's `sh` and `python` blocks, page by page, with the installed package."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


class Manual(unittest.TestCase):
    def test_the_commands_run(self):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        ran = 0
        for page in PAGES:
            with self.subTest(page.name), tempfile.TemporaryDirectory() as folder:
                Path(folder, "examples").symlink_to(ROOT / "examples")
                for kind, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text()):
                    how = {"cwd": folder, "env": os.environ | {"PATH": path}, "text": True}
                    done = subprocess.run([*RUNNERS[kind], code], capture_output=True, **how)
                    self.assertEqual(done.returncode, 0, code + done.stderr)
                    ran += 1
        self.assertGreater(ran, 8)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                linked = page.parent / target if target else page
                self.assertTrue(linked.exists(), f"{page.name}: {target}")
                if anchor:
                    headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
                    slugs = [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
                    self.assertIn(anchor, slugs, page.name)


if __name__ == "__main__":
    unittest.main()
