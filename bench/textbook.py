"""Sixty textbook systems of one to four states, each with one start to fit and one to forecast."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Exercise:
    name: str
    rates: list[str]  # of x, y, z and w
    start: list[float]
    unseen: list[float]
    span: float

    def equations(self) -> str:
        return "".join(f"{x}' = {rate}\n" for x, rate in zip("xyzw", self.rates, strict=False))


# fmt: off
POLYNOMIAL = [
    Exercise("Newton's cooling", ["0.35*(21 - x)"], [88], [4], 10),
    Exercise("Compound growth", ["0.27*x"], [3.1], [0.6], 10),
    Exercise("Verhulst", ["0.9*x*(1 - x/52)"], [3.5], [31], 10),
    Exercise("Falling with drag", ["9.81 - 0.004*x^2"], [1], [68], 12),
    Exercise("Second-order reaction", ["-0.4*x^2"], [3], [1.1], 10),
    Exercise("Strong Allee effect", ["0.5*x*(x/2 - 1)*(1 - x/9)"], [2.5], [1.6], 10),
    Exercise("Harvested fishery", ["0.8*x*(1 - x/10) - 1.2"], [2.3], [12], 14),
    Exercise("Pitchfork", ["0.6*x - 0.3*x^3"], [0.1], [-2], 10),
    Exercise("Bass diffusion", ["(0.03 + 0.6*x)*(1 - x)"], [0.01], [0.35], 12),
    Exercise("Radiative cooling", ["0.3 - 0.02*x^4"], [3.6], [0.8], 8),
    Exercise("Schlogl", ["0.6 - 1.1*x + 0.6*x^2 - 0.1*x^3"], [2.15], [4], 20),
    Exercise("Flame ball", ["x^2 - x^3"], [0.12], [0.45], 16),
    Exercise("Damped spring", ["y", "-3.2*x - 0.35*y"], [1.2, 0], [-0.3, 1.5], 10),
    Exercise("Two compartments", ["0.3*y - 0.9*x", "0.6*x - 0.3*y"], [10, 0.2], [2, 7], 10),
    Exercise("Prey with a capacity", ["x*(1.5 - 0.15*x - 0.8*y)", "y*(0.45*x - 0.9)"],
             [6, 0.6], [1.2, 2.5], 15),
    Exercise("Kermack-McKendrick", ["-0.3*x*y", "0.3*x*y - 0.6*y"], [8, 0.1], [5.5, 0.8], 10),
    Exercise("Rayleigh", ["y", "1.2*y - 0.4*y^3 - x"], [0.3, 0], [-2.5, 1], 18),
    Exercise("Hardening spring", ["y", "-x - 0.8*x^3 - 0.15*y"], [1.8, 0], [-0.4, 1.4], 14),
    Exercise("Schnakenberg", ["0.15 - x + x^2*y", "0.65 - x^2*y"], [0.4, 1.6], [1.3, 0.6], 22),
    Exercise("Hopf normal form", ["0.5*x - 2*y - x*(x^2 + y^2)", "2*x + 0.5*y - y*(x^2 + y^2)"],
             [0.08, 0], [-1, 0.5], 12),
    Exercise("Mutualists", ["x*(0.8 - 0.4*x + 0.15*y)", "y*(0.5 - 0.3*y + 0.1*x)"],
             [0.1, 4], [3.5, 0.4], 10),
    Exercise("Laser rates", ["x*(2*y - 1.5)", "1.2 - 0.4*y - 2*x*y"], [0.02, 0.3], [1, 1.3], 14),
    Exercise("Lanchester", ["-0.18*y", "-0.11*x"], [10, 7], [6, 4.2], 10),
    Exercise("Ross malaria", ["1.4*y*(1 - x) - 0.3*x", "0.9*x*(1 - y) - 0.7*y"],
             [0.01, 0.08], [0.95, 0.1], 12),
    Exercise("Bonhoeffer", ["2*(x - x^3/3 + y - 0.6)", "0.35 - 0.5*x - 0.3*y"],
             [-1.5, 1.2], [1.5, -0.5], 20),
    Exercise("Escape from a well", ["y", "-x + 0.35*x^2 - 0.1*y"], [2.2, 0], [-0.9, 0.6], 18),
    Exercise("Reaction chain", ["-0.9*x", "0.9*x - 0.35*y", "0.35*y"],
             [5, 0.2, 0.1], [2, 2, 1], 10),
    Exercise("Euler's top", ["-0.6*y*z", "1.1*x*z", "-0.5*x*y"], [1, 0.3, 1.2], [0.5, 1, 0.9], 14),
    Exercise("Viral dynamics", ["1 - 0.2*x - 0.6*x*z", "0.6*x*z - 0.8*y", "2*y - 1.5*z"],
             [5, 0.05, 0.1], [2, 1, 0.3], 16),
    Exercise("Sprott B", ["y*z", "x - y", "1 - x*y"], [0.5, -0.4, 0.3], [1.2, 0.8, -0.5], 14),
    Exercise("Food chain", ["x*(1 - 0.1*x - 0.6*y)", "y*(0.5*x - 0.4 - 0.5*z)", "z*(0.4*y - 0.5)"],
             [5, 0.5, 1], [1.5, 2, 2], 20),
    Exercise("Convection rolls", ["4*(y - x)", "x*(9 - z) - y", "x*y - 1.5*z"],
             [0.5, 1, 2], [-4, -2, 10], 10),
    Exercise("Nose-Hoover", ["y", "-x + y*z", "1 - y^2"], [0, 2, 0], [1, 0.8, 0.4], 14),
    Exercise("Genesio-Tesi", ["y", "z", "-x - 1.1*y - 0.5*z + x^2"],
             [0.25, -0.2, 0.1], [-0.1, 0.2, 0.2], 24),
    Exercise("Waning immunity", ["0.15*z - 1.3*x*y", "1.3*x*y - 0.35*y", "0.35*y - 0.15*z"],
             [0.97, 0.02, 0.01], [0.5, 0.4, 0.1], 20),
    Exercise("Shimizu-Morioka", ["y", "x - 0.9*y - x*z", "x^2 - 0.5*z"],
             [0.2, 0.3, 0.1], [-1, 0.2, 1.2], 22),
    Exercise("Coupled springs", ["y", "-3*x + z - 0.1*y", "w", "x - 2*z - 0.15*w"],
             [1, 0, -0.2, 0], [0, 0.8, 0.7, -0.4], 16),
    Exercise("SEIR", ["-1.6*x*z", "1.6*x*z - 0.7*y", "0.7*y - 0.35*z", "0.35*z"],
             [0.94, 0.04, 0.01, 0.01], [0.7, 0.05, 0.2, 0.05], 20),
    Exercise("Enzyme and complex", ["0.4*z - 1.2*x*y", "1.1*z - 1.2*x*y", "1.2*x*y - 1.1*z",
                                    "0.7*z"], [3, 1, 0.02, 0.05], [1.8, 0.6, 0.42, 0.5], 10),
    Exercise("Quartic coupling", ["y", "-x - 0.8*x*z^2", "w", "-2*z - 0.8*x^2*z"],
             [1.2, 0, 0.4, 0.9], [0.3, 0.9, -0.9, 0], 14),
]

OTHERS = [
    Exercise("Gompertz tumour", ["0.45*x*log(30/x)"], [0.8], [12], 10),
    Exercise("Saturated elimination", ["-2.2*x/(1.8 + x)"], [12], [4], 10),
    Exercise("Torricelli with inflow", ["0.4 - 0.7*sqrt(x)"], [6], [2], 10),
    Exercise("Bertalanffy", ["1.5*x^0.67 - 0.6*x"], [0.3], [24], 20),
    Exercise("Adler's phase", ["1.3 - sin(x)"], [0.2], [-2], 12),
    Exercise("Spruce budworm", ["0.6*x*(1 - x/12) - x^2/(1 + x^2)"], [0.6], [13], 40),
    Exercise("Self-activating gene", ["0.1 + 2*x^4/(1 + x^4) - 0.7*x"], [0.75], [4], 10),
    Exercise("Diode and capacitor", ["1 - 0.05*exp(1.5*x)"], [-2], [2.8], 7),
    Exercise("Swinging pendulum", ["y", "-2.4*sin(x) - 0.12*y"], [2.6, 0], [-0.8, 1.6], 14),
    Exercise("Quadratic damping", ["y", "-2*x - 0.4*y*abs(y)"], [2.5, 0], [-0.5, 1.6], 14),
    Exercise("Holling predation", ["x*(1 - x/6) - 1.2*x*y/(2 + x)", "0.9*x*y/(2 + x) - 0.4*y"],
             [5, 0.5], [1, 2.5], 36),
    Exercise("Batch culture", ["0.8*x*y/(1.5 + y)", "-1.6*x*y/(1.5 + y)"], [0.1, 8], [0.6, 5], 9),
    Exercise("Repressed gene", ["2.5/(1 + y^2) - 0.5*x", "0.8*x - 0.4*y"],
             [0.1, 0.1], [2.5, 3], 14),
    Exercise("Lengyel-Epstein", ["10 - x - 4*x*y/(1 + x^2)", "2*x - 2*x*y/(1 + x^2)"],
             [0.8, 2.5], [3.5, 6], 10),
    Exercise("Bead on a hoop", ["y", "sin(x)*(2*cos(x) - 1) - 0.2*y"], [2.6, 0], [-0.3, 0.8], 18),
    Exercise("Firing rates", ["sigmoid(6*x - 7*y) - x", "0.4*(x - y)"], [0.9, 0.1], [0.1, 0.6], 16),
    Exercise("Exothermic batch", ["-40*x*exp(-8/y)", "50*x*exp(-8/y) - 0.3*(y - 1.2)"],
             [1, 1.3], [0.7, 1.6], 10),
    Exercise("Repressilator", ["5/(1 + z^3) - x", "5/(1 + x^3) - y", "5/(1 + y^3) - z"],
             [0.2, 1, 3], [2.5, 2, 0.4], 15),
    Exercise("Phase-locked loop", ["y", "z", "-1.2*z - 2*y - 1.5*sin(x)"],
             [2.8, 0, 0], [-1.5, 1, 0.5], 18),
    Exercise("Toda pair", ["y", "exp(-x) - exp(x - z)", "w", "exp(x - z) - exp(z)"],
             [1, 0, -0.3, 0.5], [-0.4, 0.7, 0.3, 0], 14),
]
# fmt: on

# The two halves alternate. The second was written with the first, and never used for tuning.
TUNED_ON = POLYNOMIAL[0::2] + OTHERS[0::2]
HELD_BACK = POLYNOMIAL[1::2] + OTHERS[1::2]
