"""The short summary that a Fit shows in a notebook."""

from html import escape

import pandas as pd

from bayescrowd.results import tables
from bayescrowd.results.record import Record
from bayescrowd.text import counted, for_terminal

WORKERS_SHOWN, LONGEST_ID = 5, 60


def summary_html(fit: Record) -> str:
    labels, table = fit.labels, tables.workers(fit.labels, fit.reported, 0.9)
    state = "Converged." if fit.converged else "Not converged."
    verdict = fit.estimate.convergence.verdict if fit.estimate.convergence else state
    sizes = (
        f"{counted(labels.n_labels, 'label')}, {counted(labels.n_items, 'item')}, "
        f"{counted(labels.n_workers, 'worker')}, {labels.n_classes:,} classes."
    )
    weakest = table.nsmallest(WORKERS_SHOWN, "accuracy")
    shown = {
        "least accurate workers": weakest["worker"].map(lambda name: for_terminal(_cut(name))),
        "labels": weakest["n_labels"].map("{:,}".format),
        "accuracy": weakest["accuracy"].map("{:.2f}".format),
    }
    if fit.has_intervals:
        shown["90% interval"] = [
            f"{row.accuracy_low:.2f} to {row.accuracy_high:.2f}" for row in weakest.itertuples()
        ]
    # The classes keep MathJax from reading a pair of dollar signs in an id as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{_safe(fit.model.name)} by {_safe(fit.method.name)}.</strong> "
        f"{_safe(verdict)}<br>{sizes} {fit.wrong_labels.sentence(0.9)}</p>"
        + "".join(f"<p><strong>Warning:</strong> {_safe(text)}</p>" for text in fit.warnings)
        + pd.DataFrame(shown).to_html(index=False, border=0)
        + "<p>Tables: <code>.items()</code>, <code>.workers()</code>, <code>.confusion()</code>, "
        "<code>.classes()</code>, <code>.diagnostics()</code></p></div>"
    )


def _safe(text: str) -> str:
    return escape(for_terminal(text))


def _cut(name: str) -> str:
    return name if len(name) <= LONGEST_ID else name[: LONGEST_ID - 1] + "…"
