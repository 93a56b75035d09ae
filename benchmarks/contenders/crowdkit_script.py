"""What a crowd-kit user runs for labels. Usage: LABELS.csv OUT.csv"""

import sys

import pandas as pd
from crowdkit.aggregation import DawidSkene

if __name__ == "__main__":
    labels = pd.read_csv(sys.argv[1]).rename(columns={"item": "task"})
    DawidSkene().fit_predict(labels).to_csv(sys.argv[2])
