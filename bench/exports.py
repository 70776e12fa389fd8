"""Exported C on measured plants: its score beside the library's, and its size on a Cortex-M4F.

The second needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-user.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import Array, odefit, shown

# For each, the warm-up and the inputs.
PLANTS = {
    "heat_exchanger": (30, ["flow"]),
    "tclab": (10, ["q1", "q2"]),
    "cascaded_tanks": (50, ["u"]),
}
CORTEX = (
    "arm-none-eabi-gcc -std=c99 -Os -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 "
    "-ffunction-sections -fdata-sections -Wl,--gc-sections -nostartfiles --specs=nano.specs"
)
SMALL = ["--float", "--solver", "rk4"]

# Each of these fills `predicted` from the record t, y and u.
FREE_RUN = """
static real x[PLANT_STATES];
static int run(void) {
    if (plant_start(WARMUP, t, y, u, 1, x)) return 1;
    for (int row = WARMUP; row < ROWS; row++) {
        if (plant_step_to_row(ROWS, t, u, row, x)) return 1;
        plant_outputs(t[row], x, u + row * PLANT_INPUTS, predicted + row * PLANT_OUTPUTS);
    }
    return 0;
}
"""
STEPS = """
static real x[PLANT_STATES];
static int run(void) {
    int failed = plant_initial(t[0], u, x);
    for (int row = 1; row < ROWS; row++) {
        failed |= plant_step(t[row - 1], t[row] - t[row - 1], x, u + (row - 1) * PLANT_INPUTS);
        plant_outputs(t[row], x, u + row * PLANT_INPUTS, predicted + row * PLANT_OUTPUTS);
    }
    return failed;
}
"""
FILTER = """
static plant_filter filter;
static int run(void) {
    int failed = 0;
    for (int row = 0; row < ROWS; row++) {
        failed |= plant_filter_step(&filter, t[row], row ? t[row] - t[row - 1] : 0,
                                    u + row * PLANT_INPUTS, y + row * PLANT_OUTPUTS);
        for (int j = 0; j < PLANT_OUTPUTS; j++)
            predicted[row * PLANT_OUTPUTS + j] = filter.predicted[j];
    }
    return failed;
}
"""
HOST = """
#include <stdio.h>
int main(void) { return run() || !fwrite(predicted, sizeof predicted, 1, stdout); }
"""
# With no system but qemu's, which writes and exits. Its first number is the stack that it used.
BARE = """
static void call_linux(long number, long a, const void *b, long c) {
    __asm__ volatile("mov r0, %1; mov r1, %2; mov r2, %3; mov r7, %0; svc 0"
        : : "r"(number), "r"(a), "r"(b), "r"(c) : "r0", "r1", "r2", "r7", "memory");
}
void _start(void) {
    enum { DEPTH = 20000, PAINT = 0x5aa55aa5 };
    int (*volatile call)(void) = run, depth = DEPTH;
    volatile int *top;
    __asm__("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= DEPTH; i++) top[-i] = PAINT;
    int failed = call();
    while (top[-depth] == PAINT) depth--;
    predicted[0] = 4 * depth;
    call_linux(4, 1, predicted, sizeof predicted);
    call_linux(1, failed, 0, 0);
}
"""


class Plant:
    def __init__(self, name: str, data: Path, folder: Path) -> None:
        self.warmup, inputs = PLANTS[name]
        self.folder, self.model = folder, folder / f"{name}.json"
        self.test = data / name / "test.csv"
        if not self.model.exists():
            odefit("fit", data / name / "train.csv", "--input", ",".join(inputs), "-o", self.model)
        table = np.genfromtxt(self.test, delimiter=",", names=True)
        outputs = [column for column in table.dtype.names or () if column not in ["t", *inputs]]
        self.record = {
            array: np.column_stack([table[column] for column in columns])
            for array, columns in [("t", ["t"]), ("y", outputs), ("u", inputs)]
        }

    def run(self, program: str, options: list[str], on_cortex: bool = False) -> Array:
        odefit("export", self.model, "--to", "c", "-o", self.folder / "plant.c", *options)
        single = "--float" in options
        lines = ['#include "plant.h"', f"typedef {'float' if single else 'double'} real;"]
        lines.append(f"enum {{ ROWS = {len(self.record['t'])}, WARMUP = {self.warmup} }};")
        for name, values in self.record.items():
            lines.append(f"static const real {name}[] = {{{', '.join(map(str, values.flat))}}};")
        lines += ["static real predicted[ROWS * PLANT_OUTPUTS];", program]
        (self.folder / "main.c").write_text("\n".join([*lines, BARE if on_cortex else HOST]))
        self.shell(f"{CORTEX if on_cortex else 'cc -O2'} main.c plant.c -lm -o main")
        output = self.shell("qemu-arm -cpu max main" if on_cortex else "./main")
        numbers = np.frombuffer(output, np.float32 if single else np.float64)
        return numbers.astype(float).reshape(self.record["y"].shape)

    def shell(self, command: str) -> bytes:
        return subprocess.check_output(command.split(), cwd=self.folder)

    def rmse(self, predicted: Array) -> float:
        """The mean over the columns, after the warm-up."""
        errors = (predicted - self.record["y"])[self.warmup :]
        return float(np.sqrt((errors**2).mean(axis=0)).mean())

    def flash(self, *functions: str) -> int:
        """Of the last export's functions, with the weights and what they need of libm."""
        roots = " ".join(f"-u plant_{function}" for function in functions)
        self.shell(f"{CORTEX} plant.c {roots} -e plant_{functions[0]} -lm -o alone")
        return sum(map(int, self.shell("arm-none-eabi-size alone").splitlines()[1].split()[:2]))


def print_scores(plant: Plant) -> None:
    rows = json.loads(odefit("score", plant.model, plant.test, "--warmup", plant.warmup, "--json"))
    own = float(np.mean([row["rmse"] for row in rows]))
    print(f"  odefit score {own:.4g}")
    for options in [["--member", "all"], [], SMALL]:
        found = plant.rmse(plant.run(FREE_RUN, options))
        print(f"  {' '.join(options) or 'the default':24}{found:10.4g}{found / own - 1:+9.2%}")


def print_sizes(plant: Plant) -> None:
    print(f"  {'On a Cortex-M4F':24}{'flash':>10}{'stack':>9}{'off the host in double':>25}")
    for name, program, options, functions in [
        ("steps", STEPS, [], ["step", "initial", "outputs"]),
        ("filter", FILTER, ["--filter"], ["filter_step"]),
    ]:
        exact = plant.run(program, options)
        found = plant.run(program, [*SMALL, *options], on_cortex=True)
        off = np.abs((found - exact)[1:] / plant.record["y"].std(axis=0)).max()
        print(f"  {name:24}{plant.flash(*functions):10}{found[0, 0]:9.0f}{off:22.1e} sd")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds a folder for each plant")
    parser.add_argument("--only", default="", help="only the plants with this in the name")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the fits for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in filter(lambda name: options.only in name, PLANTS):
            plant = Plant(name, options.data, options.keep or Path(scratch))
            chosen = next(row["name"] for row in shown(plant.model)["candidates"] if row["chosen"])
            print(f"{name}: {chosen}")
            print_scores(plant)
            print_sizes(plant)


if __name__ == "__main__":
    main()
