import csv
import html
import json
import math
import random
import re
import shutil
import subprocess
import time
import unittest
from xml.etree import ElementTree

from common import QUICK, CommandTest

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""
)

# Added to a copy of the page: for each figure, its width on screen and its marks' extents.
PROBE = """<script>
document.title = JSON.stringify([...document.querySelectorAll("svg.figure")].map(figure => ({
  width: figure.getBoundingClientRect().width,
  marks: [...figure.querySelectorAll(".mark")].map(mark => mark.getBBox().width),
})));
</script>"""


class Pages(CommandTest):
    def rows(self, name):
        return list(csv.DictReader(self.read(name).splitlines()))

    @unittest.skipUnless(BROWSER, "needs Chromium")
    def test_a_browser_draws_the_reports_figures(self):
        self.run_ok("fit data.csv -o model.json --report report.html")
        self.write("probed.html", self.read("report.html") + PROBE)
        flags = ["--headless", "--no-sandbox", f"--user-data-dir={self.folder}/profile"]
        flags += ["--disable-gpu", "--disable-background-networking", "--dump-dom"]
        page = subprocess.check_output(
            [BROWSER, *flags, (self.folder / "probed.html").as_uri()],
            encoding="utf-8",
            stderr=subprocess.DEVNULL,
            timeout=120,
        )
        figures = json.loads(html.unescape(re.search("<title>(.*)</title>", page)[1]))
        self.assertGreaterEqual(len(figures), 5)
        for figure in figures:
            self.assertGreater(figure["width"], 500)
            self.assertGreater(max(figure["marks"]), 100)

    def test_a_report_is_one_file_with_a_verdict(self):
        self.run_ok(f"fit data.csv {QUICK} --seed 5 -o model.json --report report.html")
        page = self.read("report.html")
        for part in ["This model forecasts", "A constant", "linear model", "--seed 5", "Residuals"]:
            self.assertIn(part, page)
        self.assertNotRegex(page, r"src=|href=|url\(|<script")

    def test_the_residuals_tell_a_right_model_from_one_that_misses_a_delay(self):
        self.write("lag.ode", "input u; param k, gain; x' = k*(gain*u - x)")
        for late, finding in [(0, "No test tells"), (0.3, "An input still explains")]:
            draw, x, rows = random.Random(1), 0.0, ["t,u,x"]
            u = [draw.choice([-1, 1]) for _ in range(200)]
            for t in range(200):
                rows.append(f"{t},{u[t]},{x + draw.gauss(0, 0.05)}")
                x += (u[t] + late * u[t - 6] - x) * (1 - math.exp(-0.5))
            self.write("lag.csv", "\n".join(rows))
            self.run_ok("fit lag.csv --equations lag.ode -o model.json --report report.html")
            page = self.read("report.html")
            for part in [
                finding,
                "<h2>Inputs",
                "s fit</h2>",
                "Likelihood profiles",
                ">gain</text>",
            ]:
                self.assertIn(part, page)
        self.assertRegex(page, r'<td>x<td>u<td class="number">7<.*correlated')

    def test_a_disturbed_plant_has_white_residuals_through_its_filter(self):
        draw, x, rows = random.Random(2), 0.0, ["t,x"]
        for t in range(300):
            rows.append(f"{t},{x + draw.gauss(0, 0.2)}")
            x = 0.9 * x + 0.5 + draw.gauss(0, 0.3)
        self.write("pushed.csv", "\n".join(rows))
        self.write("pushed.ode", "param a, k, s > 0; x' = a - k*x; disturb x = s")
        self.run_ok("fit pushed.csv --equations pushed.ode -o model.json --report report.html")
        for part in ["prediction of each row", "No test tells"]:
            self.assertIn(part, self.read("report.html"))

    def test_names_stay_text(self):
        self.write("odd.csv", self.read("data.csv").replace("t,x,y", 't,<script>&,"=a""*/"', 1))
        self.run_ok(f"fit odd.csv {QUICK} -o model.json --report report.html")
        table = self.run_ok("forecast model.json odd.csv --plot plot.svg")
        self.assertNotIn("<script", self.read("report.html"))
        self.assertIn("'=a\"*/_lo", next(csv.reader(table.splitlines())))
        texts = [node.text for node in ElementTree.fromstring(self.read("plot.svg")).iter()]
        self.assertIn("<script>&", texts)

    def test_many_rows_give_a_small_plot(self):
        self.run_ok(f"fit data.csv {QUICK} -o model.json")
        self.run_ok("forecast model.json data.csv --until 5000 --plot plot.svg -o out.csv")
        self.assertLess(len(self.read("plot.svg")), 150_000)

    def test_an_interrupted_study_resumes(self):
        checkpoint, steps = self.folder / "broken" / "checkpoint", 400
        while not checkpoint.exists():  # until the study lasts long enough to write one
            steps *= 2
            study = f"study injection --system henon-heiles --members 2 --steps {steps} -o"
            process = self.start(f"{study} broken --threads 1", stderr=subprocess.DEVNULL)
            while process.poll() is None and not checkpoint.exists():
                time.sleep(0.001)
            process.kill()
            process.wait()
        self.run_ok(f"{study} broken")
        self.run_ok(f"{study} whole")
        self.assertEqual(self.read("broken/results.csv"), self.read("whole/results.csv"))
        self.assertFalse(checkpoint.exists())
        rows = self.rows("whole/results.csv")
        self.assertEqual(",".join(rows[0]), "system,term,layer,member,train_loss,val_loss,rfmse")
        self.assertEqual((len(rows), rows[0]["term"], rows[0]["layer"]), (14, "", "0"))
        self.assertEqual(self.read("whole/report.html").count('class="figure"'), 5)

    def test_the_hidden_state_study_runs_every_case(self):
        self.run_ok("study hidden-state --members 1 --steps 10 -o study")
        cases = [row["case"] for row in self.rows("study/results.csv")]
        self.assertEqual(cases, ["case 1", "case 2", "case 3", "no hidden state", "zero start"])
        self.assertIn("The third species", self.read("study/report.html"))


if __name__ == "__main__":
    unittest.main()
