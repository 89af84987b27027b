"""The report: one HTML page that holds a result's verdict, figures and pictures."""

import base64
import io
import warnings
from dataclasses import dataclass, field
from html import escape
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, PackageLoader

from ravine import __version__
from ravine.core.atomic import PathLike, write_text
from ravine.core.errors import InputError
from ravine.core.model import Result
from ravine.report.canvas import Picture

DOTS_PER_INCH = 130

_templates = Environment(loader=PackageLoader("ravine.report", "."), autoescape=True)


@dataclass
class Page:
    """A report that needs no other file and no network. It shows itself in a notebook.

    `pictures` hold the Matplotlib figures, for use elsewhere.
    """

    title: str
    html: str = field(repr=False)
    pictures: list[Picture] = field(repr=False)

    def save(self, path: PathLike) -> None:
        """Write the page. A file already there is replaced only on success."""
        if Path(path).suffix.lower() in (".png", ".jpg", ".jpeg", ".svg", ".pdf"):
            raise InputError(
                f"A report is an HTML page, so end {path} in .html. In Python, "
                "model.plot().pictures[0].figure.savefig(path) saves one picture."
            )
        write_text(path, self.html)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles apart from the notebook's.
        return (
            f'<iframe title="{escape(self.title)}" sandbox srcdoc="{escape(self.html)}" '
            'style="width: 100%; height: 80vh; border: 0"></iframe>'
        )


def report_page(result: Result) -> Page:
    """The verdict, facts and tables of `result.summary()`, then the pictures."""
    summary = result.summary()
    pictures = pictures_of(result)
    html = _templates.get_template("page.html").render(
        title=summary.title,
        summary=summary._repr_html_(),
        pictures=[(picture, _png(picture)) for picture in pictures],
        version=__version__,
    )
    return Page(summary.title, html, pictures)


def pictures_of(result: Result) -> list[Picture]:
    """Those of `ravine.report.PACKAGE`, where PACKAGE defines the result's class or a base."""
    for cls in type(result).__mro__:
        project, _, inside = cls.__module__.partition(".")
        module = f"ravine.report.{inside.partition('.')[0]}"
        if project == "ravine" and find_spec(module):
            return list(import_module(module).pictures(result))
    return []


def _png(picture: Picture) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box; the page's own text still shows it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        picture.figure.savefig(image, format="png", dpi=DOTS_PER_INCH, metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()
