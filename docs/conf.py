"""The site: sphinx-build -qEW -c docs . build/site

The repository is the source folder, so a relative link means the same there and on the site. With
-W, a link to a missing page, heading, image or file fails the build. -E reads every page afresh.
"""

import shutil
from pathlib import Path

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

NAVIGATION = {
    "Start": ["docs/getting-started", "CHANGELOG"],
    "Guides": [
        "docs/labelling-project",
        "docs/rater-study",
        "docs/judges",
        "docs/ratings-and-questions",
    ],
    "Understanding": ["docs/model", "docs/choosing", "docs/checks", "docs/auto"],
    "Look-up": [
        "docs/input",
        "docs/outputs",
        "docs/report",
        "docs/numpyro",
        "docs/scale",
        "docs/crowd-kit",
    ],
    "Reference": [
        "docs/reference/commands",
        "docs/reference/python",
        "docs/reference/warnings",
        "docs/development",
    ],
    "Notebooks": ["notebooks/*"],
    "Results": ["results/README", "results/*"],
}

project = html_title = "bayescrowd"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "notebooks/*.ipynb", "results/*.md"]
exclude_patterns = [".*", "build"]  # These are not searched.
extensions = ["myst_nb"]
nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath", "html_image"]
myst_dmath_allow_space = myst_dmath_allow_digits = False  # As on GitHub, $5 and $10 are prices.
myst_heading_anchors = 4
smartquotes = False  # It would turn the -- of a flag into a dash.
highlight_language = "text"
html_theme = "furo"
html_show_copyright = html_copy_source = False


def add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """The README is also read in the repository, so the sidebar is added to it only here."""
    if page == root_doc:
        for caption, pages in NAVIGATION.items():
            lines = ["```{toctree}", f":caption: {caption}", ":glob:", ":hidden:", *pages, "```"]
            source[0] += "\n\n" + "\n".join(lines)


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", add_navigation)
    app.connect("build-finished", add_index)
