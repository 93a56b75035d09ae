from dataclasses import dataclass

import pytest

from docs.reference import generate


@pytest.mark.parametrize("name", generate.PAGES)
def test_the_page_is_complete_and_up_to_date(name):
    text = generate.PAGES[name]()
    assert generate.gaps(text) == []
    committed = (generate.FOLDER / name).read_text("utf-8")
    assert committed == text, "Run `python docs/reference/generate.py`, and commit the pages."


def gaps(blocks):
    return generate.gaps("\n".join(["# Heading", *blocks]))


def test_an_argument_or_a_result_without_a_description_is_found():
    def scale(value: float, factor: float) -> float:
        """Multiply.

        Args:
            value: A number.
            by: An argument that has been renamed.
        """

    factor, renamed, result = gaps(generate.function("scale", scale))
    assert "`factor`" in factor
    assert "`by`" in renamed
    assert "Returns" in result


def test_a_field_without_a_description_is_found_unless_it_is_internal():
    @dataclass
    class Result:
        """A result.

        `cache` is internal.

        Attributes:
            size: A number.
        """

        size: int
        cache: dict
        colour: str

    (colour,) = gaps(generate.class_with_members("Result", Result))
    assert "`colour`" in colour
