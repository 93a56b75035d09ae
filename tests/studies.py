"""Published tables of counts."""

from itertools import product

import pandas as pd


def patterns(tests, answers, counts):
    rows = product(answers, repeat=len(tests))
    return pd.DataFrame(rows, columns=tests).assign(freq=counts)


# Five dentists rate 3,859 teeth. Espeland and Handelman (1989), Biometrics 45(2).
CARIES = patterns(
    list("ABCDE"),
    ["sound", "carious"],
    [
        *(1880, 789, 43, 75, 23, 63, 8, 22, 188, 191, 17, 67, 15, 85, 8, 56),
        *(12, 26, 6, 14, 1, 20, 2, 17, 2, 20, 6, 27, 3, 72, 1, 100),
    ],
)
# Two tests of 162 people. Joseph, Gyorkos and Coupal (1995), Am J Epidemiol 141.
STRONGYLOIDES = patterns(["stool", "serology"], [0, 1], [35, 87, 2, 38])
