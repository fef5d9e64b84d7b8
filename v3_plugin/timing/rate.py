"""Frame rates, kept exact."""

import math
from fractions import Fraction


def exact_rate(rate: Fraction | float) -> Fraction:
    """Undo the rounding of a rate such as 24000/1001, by a person or by a format that stores a float."""
    ntsc = Fraction(round(rate * 1.001) * 1000, 1001)
    return ntsc if math.isclose(ntsc, rate, rel_tol=2e-4) else Fraction(rate).limit_denominator(1001)
