"""Formats: each finds the answers in one kind of table. A new one is a file and an entry here."""

from bayescrowd.reading.formats import (
    argilla,
    doccano,
    label_studio,
    labelbox,
    mturk,
    potato,
    prodigy,
    qualtrics,
    sagemaker,
    toloka,
    zooniverse,
)
from bayescrowd.reading.own_tables import long, patterns, wide

# By their names for --layout, in the order in which they are asked to recognise a table.
FORMATS = {
    "long": long.LONG,
    "wide": wide.WIDE,
    "wide-by-worker": wide.BY_WORKER,
    "patterns": patterns.PATTERNS,
    "mturk": mturk.FORMAT,
    "label-studio": label_studio.FORMAT,
    "toloka": toloka.FORMAT,
    "prodigy": prodigy.FORMAT,
    "argilla": argilla.FORMAT,
    "zooniverse": zooniverse.FORMAT,
    "doccano": doccano.FORMAT,
    "labelbox": labelbox.FORMAT,
    "sagemaker": sagemaker.FORMAT,
}
# These tools write a table of the user's own design, in a dialect that is first made plain.
DIALECTS = (qualtrics.made_plain, potato.made_plain)
