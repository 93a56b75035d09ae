"""Draw the pictures of the README and docs/getting-started.md, from their simulated crowds.

The picture of the report needs Playwright, and `chromium` on the PATH.
"""

import shutil
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

import bayescrowd as bc
from bayescrowd.report import canvas

DOCS = Path(__file__).resolve().parents[1] / "docs"
MIXED = bc.OneCoin(prior_diagonal=3, prior_off_diagonal=0.6)
BAR = 0.6
VERDICTS = {
    "block": ("block", canvas.ORANGE),
    "need-more": ("too early to say", canvas.GREY),
    "keep": ("keep", canvas.BLUE),
}


def verdicts() -> Figure:
    crowd = bc.simulate(items=300, workers=12, per_item=4, activity=1.6, model=MIXED)
    table = bc.decide(bc.fit(crowd.labels, "dawid-skene"), BAR).workers().sort_values("accuracy")
    table = table.assign(row=range(len(table)), truth=table["worker"].map(crowd.accuracy))

    figure = canvas.new_figure(7.6, 3.9, "Each worker's accuracy, inferred without an answer key")
    axes = figure.subplots()
    canvas.style(axes, x="accuracy, with its 90% interval (a simulated crowd)", grid="x")
    axes.axvline(BAR, color=canvas.INK, linewidth=0.9, linestyle="--")
    axes.text(BAR, len(table) - 0.3, " your bar", size=canvas.SMALL, color=canvas.INK)
    for verdict, (name, colour) in VERDICTS.items():
        rows = table[table["verdict"] == verdict]
        bounds = rows["accuracy_low"], rows["accuracy_high"]
        axes.hlines(rows["row"], *bounds, color=colour, alpha=0.3, linewidth=7, capstyle="round")
        axes.plot(rows["accuracy"], rows["row"], "o", color=colour, markersize=6, label=name)
    axes.plot(table["truth"], table["row"], "|", c=canvas.INK, ms=9, mew=1.4, label="true accuracy")
    canvas.name_ticks(axes.yaxis, (f"{count} labels" for count in table["n_labels"]))
    axes.set_ylim(-0.7, len(table) + 0.4)
    axes.spines["left"].set_visible(False)
    canvas.as_percent(axes.xaxis)
    canvas.legend_below(figure, axes)
    return figure


def first_screen(fit: bc.Fit) -> bytes:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = bc.write_report(fit, folder, min_accuracy=0.7, target=0.95, cost_per_label=0.05)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1120, "height": 1130})
        page.goto(file.as_uri())
        return page.screenshot()


def drawn(figure: Figure, dpi: int = canvas.DPI) -> bytes:
    stream = BytesIO()
    figure.savefig(stream, format="png", dpi=dpi)
    return stream.getvalue()


def save(png: bytes, name: str) -> None:
    """With a palette, which makes the file about a third of the size."""
    image = Image.open(BytesIO(png)).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(DOCS / name, optimize=True)


def main() -> None:
    save(drawn(verdicts(), dpi=150), "picture.png")
    fit = bc.fit(bc.simulate(workers=8, model=MIXED).labels, "auto")
    save(drawn(bc.plots.workers(fit)), "workers.png")
    save(drawn(bc.plots.confusion(fit)), "confusion.png")
    save(first_screen(fit), "report.png")


if __name__ == "__main__":
    main()
