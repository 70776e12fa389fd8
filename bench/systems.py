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

    def equations(self) -> str:
        return "".join(f"{x}' = {rate}\n" for x, rate in zip("xyz", self.rates, strict=False))


# fmt: off
TUNED_ON = [
    System("Lotka-Volterra", ["x*(1.3 - 0.9*y)", "y*(0.5*x - 1.8)"],
           [1, 0.5], [6, 3], 12, 12),
    System("Van der Pol", ["y", "2*(1 - x^2)*y - x"],
           [-2.5, -2.5], [2.5, 2.5], 12, 12),
    System("Lorenz", ["10*(y - x)", "x*(28 - z) - y", "x*y - 8/3*z"],
           [-12, -12, 10], [12, 12, 35], 4, 1.5),
    System("Rossler", ["-y - z", "x + 0.2*y", "0.2 + z*(x - 5.7)"],
           [-7, -7, 0], [7, 7, 1], 20, 15),
    System("Brusselator", ["1 + x^2*y - 3.5*x", "2.5*x - x^2*y"],
           [0.3, 0.5], [2.5, 4], 15, 15),
    System("Pendulum", ["y", "-9.81*sin(x) - 0.3*y"],
           [-2.4, -2], [2.4, 2], 8, 8),
    System("Rosenzweig-MacArthur", ["x*(1 - x/4) - x*y/(1 + x)", "0.7*x*y/(1 + x) - 0.38*y"],
           [0.5, 0.5], [3.5, 2.5], 40, 40),
    System("Toggle switch", ["4/(1 + y^2.5) - x", "3/(1 + x^3) - y"],
           [0.2, 0.2], [4, 3.5], 6, 6),
    System("Thomas", ["sin(y) - 0.25*x", "sin(z) - 0.25*y", "sin(x) - 0.25*z"],
           [-3, -3, -3], [3, 3, 3], 30, 15),
    System("Morris-Lecar", ["(100 - 2*(x + 60) - 8*y*(x + 84)"
                            " - 2.2*(1 + tanh((x + 1.2)/18))*(x - 120))/20",
                            "0.04*(0.5 + 0.5*tanh((x - 2)/30) - y)*cosh((x - 2)/60)"],
           [-50, 0.05], [30, 0.5], 180, 180),
    System("FitzHugh-Nagumo", ["x - x^3/3 - y + 0.5", "0.08*(x + 0.7 - 0.8*y)"],
           [-2, -0.5], [2, 1.5], 50, 50),
    System("SIRS epidemic", ["0.05*(1 - x - y) - 0.9*x*y", "0.9*x*y - 0.25*y"],
           [0.4, 0.01], [0.9, 0.1], 50, 50),
    System("Goodwin", ["1/(1 + z^4) - 0.3*x", "x - 0.3*y", "0.3*y - 0.3*z"],
           [0.1, 0.3, 0.3], [1.2, 2.5, 2], 30, 30),
    System("Morse oscillator", ["y", "2*(exp(-2*x) - exp(-x)) - 0.1*y"],
           [-0.3, -0.6], [1, 0.6], 15, 15),
    System("Stirred reactor", ["0.085*(1 - x)*exp(y/(1 + y/20)) - x",
                               "0.68*(1 - x)*exp(y/(1 + y/20)) - 1.3*y"],
           [0.1, 0.5], [0.8, 4], 6, 6),
]

# Written after the tuning had stopped, and never used for it.
HELD_BACK = [
    System("Selkov glycolysis", ["-x + 0.08*y + x^2*y", "0.6 - 0.08*y - x^2*y"],
           [0.2, 0.5], [1.5, 2.2], 25, 25),
    System("Competing species", ["x*(3 - x - 1.5*y)", "y*(2 - 0.5*x - 1.4*y)"],
           [0.1, 0.1], [3, 2], 6, 6),
    System("Double well", ["y", "x - x^3 - 0.2*y"],
           [-1.5, -1], [1.5, 1], 15, 15),
    System("Rikitake dynamo", ["z*y - x", "(z - 2)*x - y", "1 - x*y"],
           [-2, -2, 1], [2, 2, 4], 12, 5),
    System("Monod chemostat", ["0.3*(4 - x) - 1.6*x*y/(0.8 + x)", "0.8*x*y/(0.8 + x) - 0.3*y"],
           [0.2, 0.1], [4, 2], 20, 20),
    System("Glider", ["-sin(y) - 0.3*x^2", "x - cos(y)/x"],
           [0.7, -0.6], [1.4, 0.5], 12, 12),
    System("Wilson-Cowan", ["sigmoid(12*x - 10*y - 2.5) - x", "sigmoid(10*x - 2*y - 5) - y"],
           [0.05, 0.05], [0.9, 0.9], 15, 15),
    System("Gompertz with immunity", ["0.6*x*log(5/x) - 0.5*x*y", "0.2 + 0.3*x*y/(1 + x) - 0.4*y"],
           [0.3, 0.2], [4.5, 2], 15, 15),
]
# fmt: on

# What a user may know of each. The first has about half of the true terms, with their constants.
# The second leaves one unknown function, of only the variables that it reads.
# fmt: off
PHYSICS = {
    "Lotka-Volterra": ["x' = 1.3*x + net(x, y); y' = -1.8*y + net(x, y)",
                       "let eaten = net(x, y); x' = 1.3*x - 0.9*eaten; y' = 0.5*eaten - 1.8*y"],
    "Van der Pol": ["x' = y; y' = net(x, y)", "x' = y; y' = y*net(x) - x"],
    "Lorenz": ["x' = 10*(y - x); y' = -y + net(x, y, z); z' = -8/3*z + net(x, y, z)",
               "x' = 10*(y - x); y' = x*net(z) - y; z' = x*y - 8/3*z"],
    "Rossler": ["x' = -y - z; y' = x + net(x, y, z); z' = net(x, y, z)",
                "x' = -y - z; y' = x + 0.2*y; z' = 0.2 + z*net(x)"],
    "Brusselator": ["x' = 1 - 3.5*x + net(x, y); y' = 2.5*x + net(x, y)",
                    "let r = net(x, y); x' = 1 - 3.5*x + r; y' = 2.5*x - r"],
    "Pendulum": ["x' = y; y' = net(x, y)", "x' = y; y' = net(x) - 0.3*y"],
    "Rosenzweig-MacArthur": ["x' = x*(1 - x/4) + net(x, y); y' = -0.38*y + net(x, y)",
                             "let r = y*net(x); x' = x*(1 - x/4) - r; y' = 0.7*r - 0.38*y"],
    "Toggle switch": ["x' = net(x, y) - x; y' = net(x, y) - y",
                      "x' = net(y) - x; y' = 3/(1 + x^3) - y"],
    "Thomas": ["x' = net(x, y, z) - 0.25*x; y' = net(x, y, z) - 0.25*y; z' = net(x, y, z) - 0.25*z",
               "x' = sin(y) - 0.25*x; y' = sin(z) - 0.25*y; z' = net(x) - 0.25*z"],
    "Morris-Lecar": ["x' = (100 - 2*(x + 60) - 8*y*(x + 84))/20 + net(x, y); y' = net(x, y)",
                     "x' = (100 - 2*(x + 60) - 8*y*(x + 84) - net(x)*(x - 120))/20;"
                     "y' = 0.04*(0.5 + 0.5*tanh((x - 2)/30) - y)*cosh((x - 2)/60)"],
    "FitzHugh-Nagumo": ["x' = net(x, y); y' = 0.08*(x + 0.7 - 0.8*y)",
                        "x' = net(x) - y + 0.5; y' = 0.08*(x + 0.7 - 0.8*y)"],
    "SIRS epidemic": ["x' = 0.05*(1 - x - y) + net(x, y); y' = net(x, y) - 0.25*y",
                      "let r = net(x, y); x' = 0.05*(1 - x - y) - r; y' = r - 0.25*y"],
    "Goodwin": ["x' = net(x, y, z) - 0.3*x; y' = net(x, y, z) - 0.3*y; z' = net(x, y, z) - 0.3*z",
                "x' = net(z) - 0.3*x; y' = x - 0.3*y; z' = 0.3*y - 0.3*z"],
    "Morse oscillator": ["x' = y; y' = net(x, y)", "x' = y; y' = net(x) - 0.1*y"],
    "Stirred reactor": ["x' = net(x, y) - x; y' = net(x, y) - 1.3*y",
                        "let r = (1 - x)*net(y); x' = 0.085*r - x; y' = 0.68*r - 1.3*y"],
    "Selkov glycolysis": ["x' = net(x, y) - x; y' = 0.6 + net(x, y)",
                          "let r = y*net(x); x' = r - x; y' = 0.6 - r"],
    "Competing species": ["x' = x*(3 - x) + net(x, y); y' = y*(2 - 1.4*y) + net(x, y)",
                          "x' = x*(3 - x - 1.5*y); y' = y*(2 - 1.4*y + net(x))"],
    "Double well": ["x' = y; y' = net(x, y)", "x' = y; y' = net(x) - 0.2*y"],
    "Rikitake dynamo": ["x' = net(x, y, z) - x; y' = net(x, y, z) - y; z' = 1 + net(x, y, z)",
                        "x' = z*y - x; y' = (z - 2)*x - y; z' = 1 + net(x, y)"],
    "Monod chemostat": ["x' = 0.3*(4 - x) + net(x, y); y' = net(x, y) - 0.3*y",
                        "let r = y*net(x); x' = 0.3*(4 - x) - 2*r; y' = r - 0.3*y"],
    "Glider": ["x' = net(x, y) - sin(y); y' = x + net(x, y)",
               "x' = net(x) - sin(y); y' = x - cos(y)/x"],
    "Wilson-Cowan": ["x' = net(x, y) - x; y' = net(x, y) - y",
                     "x' = net(x, y) - x; y' = sigmoid(10*x - 2*y - 5) - y"],
    "Gompertz with immunity": ["x' = net(x, y) - 0.5*x*y; y' = 0.2 + net(x, y) - 0.4*y",
                               "x' = x*net(x) - 0.5*x*y; y' = 0.2 + 0.3*x*y/(1 + x) - 0.4*y"],
}
# fmt: on
