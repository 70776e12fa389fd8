"""odefit-mpi beside one process."""

import os
import subprocess
import unittest
from pathlib import Path

from common import ODEFIT, CommandTest

PROGRAM = Path(ODEFIT).with_name("odefit-mpi")
# Open MPI otherwise refuses root, and more ranks than cores; and it leaks by design.
PERMISSIONS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "ASAN_OPTIONS": "detect_leaks=0",
}


@unittest.skipUnless(PROGRAM.exists(), "this build has no MPI")
class Ranks(CommandTest):
    def mpirun(self, ranks, words):
        return subprocess.run(
            ["mpirun", "-n", str(ranks), PROGRAM, *words.split()],
            cwd=self.folder,
            env=os.environ | PERMISSIONS,
            capture_output=True,
            encoding="utf-8",
        )

    def test_any_number_of_ranks_gives_the_same_files(self):
        for words, files in [
            ("fit data.csv --measured x --effort quick -o m.json --report r.html", "m.json r.html"),
            (
                "study injection --system lorenz --steps 50 --members 3 -o .",
                "results.csv report.html",
            ),
        ]:
            self.run_ok(words)
            alone = [self.read(name) for name in files.split()]
            for ranks in [2, 3]:
                for name in files.split():
                    (self.folder / name).unlink()
                done = self.mpirun(ranks, words)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertEqual([self.read(name) for name in files.split()], alone)

    def test_a_job_that_fails_is_reported_once(self):
        self.write("gaps.csv", "t,x\n0,1\n1,\n2,3\n3,\n4,2\n")
        words = "fit gaps.csv --method derivative --optimizer adam --steps 5 -o m.json"
        done = self.mpirun(2, words)
        self.assertEqual(done.returncode, 2)
        self.assertEqual(done.stderr.count("odefit: no two neighbouring rows"), 1)


if __name__ == "__main__":
    unittest.main()
