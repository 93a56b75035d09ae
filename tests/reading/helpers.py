import csv
import io
import json
import re
import shlex
import warnings
import zipfile

import openpyxl
import pandas as pd
import pytest

from bayescrowd.errors import BayescrowdWarning, InputError
from bayescrowd.reading.api import read_labels, read_questions

# Six items, each labelled by three of four workers.
ROWS = [
    (f"p{item}", worker, ("cat", "dog", "fox")[(item + (item * number) % 2) % 3])
    for item in range(1, 7)
    for number, worker in enumerate(("ann", "bob", "cy", "di"))
    if (item + number) % 4
]
HEADER = ("item", "worker", "label")


def frame(rows=ROWS):
    return pd.DataFrame(rows, columns=list(HEADER))


def wide_frame(rows=ROWS):
    return frame(rows).pivot(index="item", columns="worker", values="label")


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def long_csv(rows=ROWS, header=HEADER, **dialect):
    return as_csv([header, *rows], **dialect)


def as_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_zip(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def as_xlsx(sheets, edit=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    if edit:
        edit(book)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def stream(content):
    """Text or bytes as an open file. Anything else is a source already."""
    content = content.encode() if isinstance(content, str) else content
    return io.BytesIO(content) if isinstance(content, bytes) else content


def read(content, **options):
    """Read quietly. The account holds everything that the warnings say."""
    with warnings.catch_warnings(action="ignore", category=BayescrowdWarning):
        return read_labels(stream(content), **options)


def refusal(content, **options):
    with pytest.raises(InputError) as caught:
        read(content, **options)
    return str(caught.value)


def offered(message):
    """The options of each command that a refusal offers."""
    commands = (re.sub(r"(--[\w-]+)=", r"\1 ", own) for own in re.findall(r"`(--.*?)`", message))
    return [
        {flag[2:].replace("-", "_"): value for flag, value in zip(own[::2], own[1::2], strict=True)}
        for own in map(shlex.split, commands)
    ]


def readings(content, **options):
    """What each command that the refusal offers reads. Each of them must work."""
    found = [options | own for own in offered(refusal(content, **options))]
    is_form = {"questions", "question_column"}.intersection
    return [(read_form if is_form(own) else read)(content, **own) for own in found]


def rows_of(labels):
    return sorted(labels.to_frame().itertuples(index=False, name=None))


def notes_of(labels):
    return " ".join(labels.account.notes)


def gold_of(labels):
    pairs = zip(labels.item_ids, labels.gold, strict=True)
    return {item: labels.classes[code] for item, code in pairs if code >= 0}


def read_form(content, **options):
    with warnings.catch_warnings(action="ignore", category=BayescrowdWarning):
        return read_questions(stream(content), **options)


def form_refusal(content, **options):
    with pytest.raises(InputError) as caught:
        read_form(content, **options)
    return str(caught.value)


def ticks_of(form, question=None):
    """The tags that each worker ticked on each item, as one text."""
    ticked = {}
    for tag, key in sorted(form.tags[question or next(iter(form.tags))].items()):
        assert list(form.labels[key].classes) == ["0", "1"]
        for item, worker, label in rows_of(form.labels[key]):
            ticked.setdefault((item, worker), []).extend([tag] * int(label))
    return {pair: "+".join(tags) for pair, tags in ticked.items()}
