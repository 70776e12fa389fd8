import json
import os
import pty
import subprocess
import unittest

from common import QUICK, CommandTest

COMMANDS = ["fit", "forecast", "score", "simulate", "show", "analyze", "export", "study"]


class Commands(CommandTest):
    def test_the_main_job(self):
        self.run_ok("fit - -o model.json", stdin=self.read("data.csv"))
        shown = json.loads(self.run_ok("show model.json --json"))
        values = [round(param["value"], 4) for param in shown["params"].values()]
        self.assertEqual(values, [1.3, -0.9, -1.8, 0.5])
        scores = json.loads(self.run_ok("score model.json data.csv --json"))
        self.assertLess(max(row["nrmse"] for row in scores), 1e-4)
        lines = self.run_ok("forecast model.json data.csv --until 13").splitlines()
        self.assertEqual(lines[0], "t,x,x_lo,x_hi,y,y_lo,y_hi")
        self.assertEqual([line.split(",")[0] for line in lines[-2:]], ["12.9", "13"])

    def test_shown_equations_can_be_simulated(self):
        self.run_ok("fit data.csv -o model.json")
        self.write("found.ode", self.run_ok("show model.json"))
        ends = [
            self.run_ok(f"simulate {name} --from x=2,y=1 --until 12 --step 12").split(",")[-1]
            for name in ["found.ode", "model.json", "examples/two-species.ode"]
        ]
        for end in ends:
            self.assertAlmostEqual(float(end), float(ends[-1]), places=3)

    def test_threads_do_not_change_the_model(self):
        for options in ["--recipe pgnn --inject x*y@1 --members 3", "--measured x --effort quick"]:
            for name, more in enumerate(["--threads 1", "--threads 2", "--seed 1"]):
                self.run_ok(f"fit data.csv {options} {more} -o {name}.json")
            self.assertEqual(self.read("0.json"), self.read("1.json"))
            self.assertNotEqual(self.read("0.json"), self.read("2.json"))

    def test_several_files_are_several_runs(self):
        self.write("other.csv", "y;x;t\n1;2;0\n0,9;2,1;0,1\n0,8;2,2;0,2\n")
        _, _, said = self.odefit(f"fit data.csv other.csv {QUICK} -o model.json")
        self.assertIn("124 rows in 2 runs", said)

    def test_encodings_give_the_same_model(self):
        text = self.read("data.csv").replace("t,x,y", "t,température (°C),débit à l'entrée", 1)
        for encoding in ["utf-8", "utf-8-sig", "utf-16", "windows-1252"]:
            self.write("named.csv", text, encoding)
            self.run_ok(f"fit named.csv {QUICK} -o {encoding}.json")
            self.assertEqual(self.read(f"{encoding}.json"), self.read("utf-8.json"))

    def test_bad_input_leaves_the_output_alone(self):
        self.write("model.json", "precious")
        self.write("bad.csv", "t,x\n0,1\n1,one\n2,3\n")
        self.write("bad.ode", "state x, y\n\nx' = -x*z\n")
        for words, message in [
            ("fit bad.csv", "bad.csv:3: 'one'"),
            ("fit data.csv --equations bad.ode", "bad.ode:3:9: unknown name 'z'"),
            ("fit data.csv --inject x*y@7", "cannot join layer 7"),
            ("fit data.csv --members 0", "--members takes a whole number"),
            ("fit data.csv --memebrs 2", "did you mean 'members'"),
            ("fit data.csv --hidden 1 --method derivative", "--method trajectory"),
            ("fit missing.csv", "missing.csv: cannot read"),
            ("fit model.json", "overwrite an input"),
            ("forecast data.csv data.csv", "data.csv:1:"),
            ("simulate examples/lorenz.ode --from x=1 --until 1 --step 1", "'y' has no start"),
        ]:
            status, out, said = self.odefit(f"{words} -o model.json")
            self.assertEqual((status, out), (2, ""), said)
            self.assertIn(message, said)
            self.assertEqual(said.count("odefit:"), 1)
            self.assertEqual(self.read("model.json"), "precious")

    def test_a_blow_up_gives_its_rows_and_status_1(self):
        status, out, said = self.odefit("simulate - --from x=1 --until 2 --step 0.4", "x' = x^2")
        self.assertEqual((status, len(out.splitlines())), (1, 4))
        self.assertIn("blows up", said)

    def test_each_command_has_help_with_an_example(self):
        for command in COMMANDS:
            self.assertIn(command, self.run_ok("--help"))
            self.assertIn(f"Example:\n  odefit {command} ", self.run_ok(f"{command} --help"))

    def test_the_manual_page_and_the_completion_know_the_options(self):
        self.assertIn("\\fB\\-\\-time\\-unit", self.run_ok("--man"))
        for line, expected in [
            ("ana", "analyze"),
            ("fit --eff", "--effort"),
            ("export --to f", "fmu fmu3"),
            ("study inj", "injection"),
        ]:
            probe = f"COMP_WORDS=(odefit {line}); COMP_CWORD={len(line.split())}; _odefit"
            script = f"{self.run_ok('--completion')}{probe}; echo ${{COMPREPLY[@]}}"
            self.assertEqual(
                subprocess.check_output(["bash", "-c", script]).decode(), expected + "\n"
            )

    def test_an_analysis_is_text_or_json(self):
        words = "analyze examples/two-species.ode --at x=3.6,y=1"
        self.assertIn("marginal\n    at x = 3.6, y = 1.44444\n", self.run_ok(words))
        found = json.loads(self.run_ok(f"{words} --json"))["linearisation"]["A"]
        self.assertEqual([[round(a, 9) for a in row] for row in found], [[0.4, -3.24], [0.5, 0]])

    def test_progress_is_a_bar_only_on_a_terminal(self):
        words = f"fit data.csv {QUICK} -o model.json"
        self.assertIn("Training 3 members...\n", self.odefit(words)[2])
        terminal, child = pty.openpty()
        self.start(words, stderr=child, env=os.environ | {"TERM": "xterm"}).wait()
        seen = ""
        while "Free-run" not in seen:
            seen += os.read(terminal, 4096).decode()
        os.close(terminal)
        os.close(child)
        self.assertRegex(seen, r"\r\[ +\] +0%  Training 3 members")


if __name__ == "__main__":
    unittest.main()
