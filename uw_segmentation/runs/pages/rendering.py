"""A template's name and its values go in, and a whole page comes out, with its style and scripts inside it."""

import base64
import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from .wording import duration_text, percent_text

_FOLDER = Path(__file__).parent
# Nothing is loaded from a network, and no script runs but ours, whatever a label or a file's name holds.
_POLICY = (
    "default-src 'none'; img-src 'self' file: data:; media-src 'self' file:; connect-src 'self'; "
    "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; script-src 'sha256-{}'"
)


def render_page(template: str, scripts: Sequence[str], **values: Any) -> bytes:
    script = '\n'.join(map(_source, scripts))
    policy = _POLICY.format(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())
    return render(template, policy=policy, style=Markup(_source('pages.css')), script=Markup(script), **values)


def render(template: str, **values: Any) -> bytes:
    """In UTF-8. Bytes of a file's name that are no text are spelled out."""
    return _templates().get_template(template).render(values).encode('utf-8', 'backslashreplace')


@functools.cache
def _source(name: str) -> str:
    return (_FOLDER / name).read_text('utf-8')


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(duration=duration_text, percent=percent_text, number='{:,}'.format)
    templates.policies['json.dumps_kwargs'] = {'separators': (',', ':')}
    return templates
