"""Fits under ids that try to be markup, formulas or control codes."""

from dataclasses import replace

import pandas as pd

NAMES = [
    "<script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "</script><!--",
    r"$\frac{1}{$ and $x$",
    "{{ 7 * 7 }} &amp;",
    "工人 🙂",
    "W" * 300,
    '=1+1,"two"',
    "007",
]
CONTROL, CONTROL_SHOWN = "a\u202eb\x00", r"a\u202eb\x00"


def renamed(fit):
    def names(ids):
        awkward = [*NAMES, CONTROL][: len(ids)]
        return pd.Index([*awkward, *ids[len(awkward) :]], dtype="str")

    labels = fit.labels
    labels = replace(
        labels,
        worker_ids=names(labels.worker_ids),
        item_ids=pd.Index([f"<b>{item}</b>" for item in labels.item_ids], dtype="str"),
        classes=names(labels.classes),
    )
    return replace(fit, labels=labels)
