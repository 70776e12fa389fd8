"""The accuracy suite's textbook systems."""

from dataclasses import dataclass


@dataclass(frozen=True)
class System:
    name: str
    rates: list[str]  # of x, y and z
    low: list[float]  # starts are drawn between these two corners
    high: list[float]
    span: float  # of a training run
    horizon: float  # of a forecast
    polynomial: bool

    def equations(self) -> str:
        return "".join(f"{x}' = {rate}\n" for x, rate in zip("xyz", self.rates, strict=False))


# fmt: off
TUNED_ON = [
    System("Lotka-Volterra", ["x*(1.3 - 0.9*y)", "y*(0.5*x - 1.8)"],
           [1, 0.5], [6, 3], 12, 12, True),
    System("Van der Pol", ["y", "2*(1 - x^2)*y - x"],
           [-2.5, -2.5], [2.5, 2.5], 12, 12, True),
    System("Lorenz", ["10*(y - x)", "x*(28 - z) - y", "x*y - 8/3*z"],
           [-12, -12, 10], [12, 12, 35], 4, 1.5, True),
    System("Rossler", ["-y - z", "x + 0.2*y", "0.2 + z*(x - 5.7)"],
           [-7, -7, 0], [7, 7, 1], 20, 15, True),
    System("Brusselator", ["1 + x^2*y - 3.5*x", "2.5*x - x^2*y"],
           [0.3, 0.5], [2.5, 4], 15, 15, True),
    System("Pendulum", ["y", "-9.81*sin(x) - 0.3*y"],
           [-2.4, -2], [2.4, 2], 8, 8, False),
    System("Rosenzweig-MacArthur", ["x*(1 - x/4) - x*y/(1 + x)", "0.7*x*y/(1 + x) - 0.38*y"],
           [0.5, 0.5], [3.5, 2.5], 40, 40, False),
    System("Toggle switch", ["4/(1 + y^2.5) - x", "3/(1 + x^3) - y"],
           [0.2, 0.2], [4, 3.5], 6, 6, False),
    System("Thomas", ["sin(y) - 0.25*x", "sin(z) - 0.25*y", "sin(x) - 0.25*z"],
           [-3, -3, -3], [3, 3, 3], 30, 15, False),
    System("Morris-Lecar", ["(100 - 2*(x + 60) - 8*y*(x + 84)"
                            " - 2.2*(1 + tanh((x + 1.2)/18))*(x - 120))/20",
                            "0.04*(0.5 + 0.5*tanh((x - 2)/30) - y)*cosh((x - 2)/60)"],
           [-50, 0.05], [30, 0.5], 180, 180, False),
]
# fmt: on

HELD_BACK: list[System] = []
