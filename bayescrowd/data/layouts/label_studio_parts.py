"""Label Studio's choices about a part of a task: a region, or one of several images."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from bayescrowd.data.choices import is_region
from bayescrowd.data.columns import Column, joined
from bayescrowd.data.layouts.exports import Response
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import matching
from bayescrowd.errors import InputError
from bayescrowd.text import listed

INDEX = "item_index"  # which image; the reader copies it from a result into its value


def without_regions(responses: list[Response], options: Options, ledger: Ledger) -> list[Response]:
    """Each annotator draws their own regions, so no two of them label the same one."""
    on_regions = {
        name
        for response in responses
        for name, values in response.by_question.items()
        if any(map(is_region, values))
    }
    if not on_regions:
        return responses
    names = _questions(responses)
    cause = f"The choices under {listed(sorted(on_regions))} are about regions, and not the task"
    wanted = [matching(names, text) for text in (options.label, *(options.questions or ())) if text]
    if names == on_regions or any(found and on_regions.issuperset(found) for found in wanted):
        others = sorted(names - on_regions)
        remedy = f"Choose among {listed(others)}" if others else "Make each region a task"
        raise InputError(f"{cause}, so annotators do not share an item. {remedy}.")
    ledger.note(f"{cause}, so they are not read.")
    return [_without(response, on_regions) for response in responses]


def by_image(responses: list[Response], ledger: Ledger) -> list[tuple[int, Response]]:
    """Each response beside its number, followed by one for each image under a perItem question."""
    indexed = [
        (response.item, name, value[INDEX])
        for response in responses
        for name, values in response.by_question.items()
        for value in values
        if INDEX in value
    ]
    if not any(index for _, _, index in indexed):
        return list(enumerate(responses))
    per_item = {name for _, name, _ in indexed}
    ledger.note(
        f"{listed(sorted(per_item))} is asked about each image of a task, so its items are named "
        f"TASK | {INDEX}."
    )
    images = {(task, index) for task, _, index in indexed}
    ids = _image_ids(images | {(response.item, 0) for response in responses})
    whole, found = _questions(responses) - per_item, []
    for number, response in enumerate(responses):
        answers: dict[int, dict[str, Any]] = defaultdict(lambda: defaultdict(list))
        for name, values in response.by_question.items():
            for value in values if name in per_item else ():
                answers[value.get(INDEX, 0)][name].append(value)
        found.append((number, replace(_without(response, per_item), not_about=per_item)))
        for index, item in ids[response.item].items():
            image = replace(response, item=item, by_question=answers[index], not_about=whole)
            found.append((number, image))
    return found


def _questions(responses: list[Response]) -> set[str]:
    return {name for response in responses for name in response.by_question}


def _without(response: Response, questions: set[str]) -> Response:
    kept = {name: v for name, v in response.by_question.items() if name not in questions}
    return replace(response, by_question=kept)


def _image_ids(images: set[tuple[str, int]]) -> dict[str, dict[int, str]]:
    pairs = sorted(images)
    texts = joined([Column.of(side) for side in zip(*pairs, strict=True)]).tolist()
    ids: dict[str, dict[int, str]] = defaultdict(dict)
    for (task, index), text in zip(pairs, texts, strict=True):
        ids[task][index] = text if task else ""
    return ids
