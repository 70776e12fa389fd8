"""What the installed wheel carries, and what it does to its host."""

import importlib.metadata
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

import odefit

NATIVE = Path(odefit.__file__).parent / "native"
COPIES = NATIVE.parents[1] / "odefit.libs"


def run_python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True)


@unittest.skipIf("ODEFIT_LIBRARY" in os.environ, "this is a build, not a wheel")
class Wheel(unittest.TestCase):
    def test_it_has_a_manylinux_tag(self):
        tags = importlib.metadata.distribution("odefit").read_text("WHEEL")
        self.assertRegex(tags, r"Tag: py3-none-manylinux_2_\d+_")

    def test_it_takes_only_the_c_library_and_zlib_from_the_system(self):
        listing = subprocess.check_output(["ldd", NATIVE / "odefit"], text=True)
        self.assertNotIn("not found", listing)
        for name, path in re.findall(r"(\S+)\.so\S* => (\S+)", listing):
            if not Path(path).resolve().is_relative_to(COPIES.resolve().parent):
                promised = "libc libm libdl libpthread libz libgcc_s libstdc++ libexpat"
                self.assertIn(name, promised.split())

    def test_its_copies_have_names_of_their_own_and_openssl_is_not_one(self):
        names = [path.name for path in COPIES.iterdir()]
        self.assertTrue(any(name.startswith("libgomp") for name in names))
        for name in names:
            self.assertRegex(name, r"-[0-9a-f]{8}\.so")
            self.assertNotRegex(name, "crypto|ssl")
        self.assertIn("SSL", run_python("import odefit, ssl; print(ssl.OPENSSL_VERSION)"))

    def test_every_copy_has_its_licence(self):
        files = importlib.metadata.files("odefit")
        packages = [file.parent.name for file in files if file.name == "copyright"]
        copies = [re.match("lib[a-z]+", path.name)[0] for path in COPIES.iterdir()]
        for name in [*copies, "libopenblas", "libudunits2-data"]:
            self.assertTrue(any(package.startswith(name) for package in packages), name)
        self.assertIn("GPL-3", [file.name for file in files])

    def test_loading_it_starts_no_thread(self):
        code = f"import ctypes, os; ctypes.CDLL('{NATIVE}/libodefit.so')"
        self.assertEqual(run_python(f"{code}; print(len(os.listdir('/proc/self/task')))"), "1\n")


if __name__ == "__main__":
    unittest.main()
