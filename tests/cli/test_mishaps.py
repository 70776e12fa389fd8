"""Signals, kills, full disks, closed pipes and tight memory."""

import json
import os
import random
import resource
import signal
import subprocess
import time
import unittest

from common import QUICK, CommandTest

ENDLESS = "--method trajectory --optimizer adam --steps 1000000000 --members 2 --layers 8"


class Mishaps(CommandTest):
    def files(self):
        return {path.name for path in self.folder.iterdir()} - {"examples", "data.csv"}

    def start_training(self, words):
        process = self.start(words, stderr=subprocess.PIPE, encoding="utf-8")
        self.addCleanup(process.stderr.close)
        self.addCleanup(process.kill)
        for line in process.stderr:
            if "members..." in line:
                return process
        self.fail("the training never began")

    def test_a_signal_saves_the_best_so_far_and_leaves_the_model(self):
        self.write("model.json", "precious")
        for number in [signal.SIGINT, signal.SIGTERM]:
            process = self.start_training(f"fit data.csv {ENDLESS} -o model.json")
            time.sleep(0.7)
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
            self.assertIn("model.json.unfinished", process.stderr.read())
            self.assertEqual(self.read("model.json"), "precious")
            self.run_ok("forecast model.json.unfinished data.csv")
            (self.folder / "model.json.unfinished").unlink()

    def test_resuming_after_a_kill_gives_the_unbroken_result(self):
        fit = (
            "fit data.csv --method trajectory --optimizer adam --layers 8 --threads 1 --members 12"
        )
        steps = 50
        while True:  # until the fit lasts long enough to write a checkpoint
            steps *= 2
            process = self.start_training(f"{fit} --steps {steps} -o broken.json")
            while process.poll() is None and "broken.json.checkpoint" not in self.files():
                time.sleep(0.01)
            time.sleep(0.05)
            process.kill()
            if process.wait() and "broken.json.checkpoint" in self.files():
                break
        _, _, said = self.odefit(f"{fit} --steps {steps} -o broken.json --resume --threads 2")
        self.assertRegex(said, "Took [1-9][0-9]* finished job")
        self.run_ok(f"{fit} --steps {steps} -o whole.json --threads 2")
        self.assertEqual(self.read("broken.json"), self.read("whole.json"))
        self.assertEqual(self.files(), {"broken.json", "whole.json"})

    def test_a_file_that_is_no_checkpoint_is_not_taken_for_one(self):
        self.write("notes.txt", "precious")
        status, _, said = self.odefit(f"fit data.csv {QUICK} --checkpoint notes.txt -o model.json")
        self.assertEqual((status, self.read("notes.txt")), (2, "precious"))
        self.assertIn("notes.txt is no checkpoint", said)

    def test_a_kill_at_any_moment_leaves_the_old_model_or_the_new(self):
        """Most of this fit's time goes to writing its wide network."""
        fit = "fit data.csv --recipe pgnn --layers 200,200 --steps 1 --members 2 -o model.json"
        self.run_ok(f"{fit} --seed 1")
        new, began = self.read("model.json"), time.perf_counter()
        self.run_ok(fit)
        old, seconds = self.read("model.json"), time.perf_counter() - began
        self.assertNotEqual(json.loads(old), json.loads(new))
        moments = random.Random(0)
        for _ in range(25):
            self.write("model.json", old)
            process = self.start(f"{fit} --seed 1", stderr=subprocess.DEVNULL)
            time.sleep(moments.uniform(0, 1.1 * seconds))
            process.kill()
            process.wait()
            self.assertTrue(self.read("model.json") in (old, new))

    def test_a_full_disk_damages_nothing(self):
        self.write("model.json", "precious")
        process = self.start(
            f"fit data.csv {QUICK} -o model.json",
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        )
        self.assertIn(b"model.json: cannot write", process.communicate()[1])
        self.assertEqual((process.returncode, self.read("model.json")), (2, "precious"))
        self.assertEqual(self.files(), {"model.json"})

    def test_an_export_that_fails_on_its_second_file_writes_neither(self):
        export = "export examples/lorenz.ode --to c -o plant.c"
        self.run_ok(export)
        header, source = (len(self.read(name)) for name in ["plant.h", "plant.c"])
        self.assertLess(header + 100, source)
        (self.folder / "plant.c").unlink()
        self.write("plant.h", "precious")
        process = self.start(
            export,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (header + 100,) * 2),
        )
        self.assertIn(b"plant.c: cannot write", process.communicate()[1])
        self.assertEqual((process.returncode, self.read("plant.h")), (2, "precious"))
        self.assertEqual(self.files(), {"plant.h"})

    def test_an_open_descriptor_is_written_from_where_it_stands(self):
        simulate = "simulate examples/two-species.ode --from x=2,y=1 --until 12 --step 0.1 -o"
        (self.folder / "link").symlink_to("/dev/stdout")
        for mode in ["ab", "wb"]:
            for name in ["/dev/stdout", "/dev/fd/{}", "/proc/self/fd/{}", "link"]:
                self.write("log.txt", "")
                with self.subTest(name), open(self.folder / "log.txt", mode, buffering=0) as log:
                    log.write(b"before\n")
                    words = f"{simulate} {name.format(log.fileno())}"
                    process = self.start(words, stdout=log, pass_fds=[log.fileno()])
                    self.assertEqual(process.wait(), 0)
                    log.write(b"after\n")
                    expected = f"before\n{self.read('data.csv')}after\n"
                    self.assertEqual(self.read("log.txt"), expected)

    def test_a_link_stays_and_its_file_is_replaced(self):
        (self.folder / "latest.csv").symlink_to("first.csv")
        for _ in range(2):  # the first time, it leads to no file
            self.run_ok(
                "simulate examples/lorenz.ode --from x=1,y=1,z=1 --until 1 --step 1 -o latest.csv"
            )
            self.assertTrue((self.folder / "latest.csv").is_symlink())
            self.assertIn("t,x,y,z", self.read("first.csv"))

    @unittest.skipIf(os.environ.get("ODEFIT_SANITIZE") == "1", "ASan maps terabytes")
    def test_under_any_limit_on_memory_a_command_works_or_says_that_it_ran_out(self):
        fit = "fit data.csv --inject x*y --effort quick --hidden 0 --threads 8 -o"
        self.run_ok(f"{fit} free.json")
        for words in [f"{fit} tight.json", "forecast free.json data.csv", "analyze free.json"]:
            statuses = set()
            for megabytes in [80, 130, 160, 175, 190, 250, 330, 600, 1100]:

                def limit(size=megabytes << 20):
                    resource.setrlimit(resource.RLIMIT_AS, (size, size))
                    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # ends a spin

                how = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
                process = self.start(words, preexec_fn=limit, **how)
                said = process.communicate()[1]
                statuses.add(process.returncode)
                if process.returncode:
                    self.assertIn(b"odefit: out of memory", said, f"{words}: {megabytes} MB")
            self.assertEqual(statuses, {0, 1})
        self.assertEqual(self.read("tight.json"), self.read("free.json"))

    def test_a_bad_output_is_refused_before_the_training(self):
        for outputs, message in [
            ("-o nowhere/model.json", "cannot write"),
            ("-o examples", "it is a directory"),
            ("-o ./data.csv", "overwrite an input"),
            ("-o model.json --report data.csv", "overwrite an input"),
            ("-o model.json --report ./model.json", "two outputs"),
        ]:
            status, _, said = self.odefit(f"fit data.csv {ENDLESS} {outputs}")
            self.assertEqual((status, said.count("\n")), (2, 1), said)
            self.assertIn(message, said)

    def test_a_closed_pipe_ends_the_program_quietly(self):
        words = "simulate examples/two-species.ode --from x=2,y=1 --until 100 --step 0.001"
        process = self.start(
            words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, restore_signals=False
        )
        process.stdout.readline()
        process.stdout.close()
        with process.stderr:
            self.assertEqual((process.stderr.read(), process.wait()), (b"", -signal.SIGPIPE))


if __name__ == "__main__":
    unittest.main()
