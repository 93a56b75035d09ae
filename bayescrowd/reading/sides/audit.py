"""An audit that comes back from the expert."""

from typing import Any

import pandas as pd

from bayescrowd.data.labels import text_index
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.pairs import CLASSES
from bayescrowd.errors import InputError
from bayescrowd.reading.containers.sources import read_each
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table
from bayescrowd.text import listed

COLUMNS = "item", "truth", "probability", "draw"


def read_audit(source: Any, ledger: Ledger) -> pd.DataFrame:
    """The `COLUMNS` and any pair's, as text but for the probability. Others are the user's own."""
    audit = pd.concat(read_each(source, _read, Options(), ledger), ignore_index=True)
    audit = audit[(audit != "").any(axis=1)]
    number = audit["probability"].str.replace(",", ".")  # A spreadsheet may save a decimal comma.
    return audit.assign(probability=pd.to_numeric(number, errors="coerce").astype(float))


def _read(table: Table) -> pd.DataFrame:
    if lacking := [name for name in COLUMNS if not table.has(name)]:
        raise InputError(
            f"It has no column {listed(lacking)}. Give the table that `audit` made, with truth "
            "filled in and its other columns kept."
        )
    positions = {name: table.require(name, name) for name in COLUMNS}
    positions |= {name: table.require(name, name) for name in CLASSES[:2] * table.has(*CLASSES[:2])}
    table.load(*positions.values())
    return pd.DataFrame({name: text_index(table[p].tolist()) for name, p in positions.items()})
