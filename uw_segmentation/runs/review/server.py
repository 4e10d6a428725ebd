"""The review server. Requests from a browser on this computer go in; pages, pictures and videos come out.

Any site that the browser has open can send requests to this computer too, so those that do not come from our own
pages or from the address bar are refused.
"""

import logging
import os
import threading
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

import flask
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Forbidden, HTTPException, NotFound
from werkzeug.serving import BaseWSGIServer, make_server

from ..pages.index import INDEX
from ..pages.report import REPORT
from ..run_folder import RunFolder
from .sitting import Sitting, StalePage
from .updating import Updater

LOOPBACK = '127.0.0.1'
# The port is not checked, so that an SSH tunnel may choose its own.
_OWN_HOSTS = (LOOPBACK, 'localhost')
# A stored page or a user's SVG would run as one of our pages, so only what cannot run is served.
_MEDIA_TYPES = {'.jpg': 'image/jpeg', '.mp4': 'video/mp4', '.csv': 'text/csv'}
_HEADERS = {
    'Cache-Control': 'no-cache',
    'Content-Security-Policy': "frame-ancestors 'none'",
    'Cross-Origin-Resource-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
}
_LARGEST_REQUEST_BYTES = 4 << 20


def listen(sitting: Sitting, updater: Updater, port: int) -> BaseWSGIServer:
    """Port 0 takes any free one."""
    logging.getLogger('werkzeug').setLevel(logging.ERROR)
    return make_server(LOOPBACK, port, review_app(sitting, updater), threaded=True)


def review_app(sitting: Sitting, updater: Updater) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config['MAX_CONTENT_LENGTH'] = _LARGEST_REQUEST_BYTES
    app.before_request(_refuse_other_sites)
    one_at_a_time = threading.Lock()

    @app.get('/', defaults={'path': ''})
    @app.get('/<path:path>')
    def get(path: str) -> ResponseReturnValue:
        if media_type := _MEDIA_TYPES.get(Path(path).suffix):
            if media_type == 'text/csv':
                updater.update()
            return flask.send_file(_file(sitting.folder, path), media_type, conditional=True)
        with one_at_a_time:
            return _page(sitting, path)

    @app.post('/<path:path>')
    def post(path: str) -> ResponseReturnValue:
        # Another site's form cannot send this type, and its script would need a permission that we never give.
        if not flask.request.is_json:
            flask.abort(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, 'A verdict is sent as JSON.')
        folder, name = _run_and_name(sitting, path)
        if name != 'verdicts':
            raise NotFound
        try:
            with one_at_a_time:
                answer = sitting.judge(folder, flask.request.get_json())
        except (KeyError, TypeError, AttributeError, RecursionError):
            flask.abort(HTTPStatus.BAD_REQUEST, 'This is no verdict on an animal or event of this run.')
        updater.update_in_a_pause()
        return answer

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    for kind in (HTTPException, StalePage, ValueError, OSError):
        app.register_error_handler(kind, _as_plain_text)
    return app


def _refuse_other_sites() -> None:
    """A foreign name in `Host` is a site that has pointed its own name at this computer."""
    headers = flask.request.headers
    host = headers.get('Host', '')
    name, _, port = host.partition(':')
    is_own_host = name in _OWN_HOSTS and (not port or port.isdecimal())
    is_own_origin = headers.get('Origin', f'http://{host}') == f'http://{host}'
    is_own_referrer = f'{headers.get("Referer", f"http://{host}")}/'.startswith(f'http://{host}/')
    is_own_site = headers.get('Sec-Fetch-Site', 'none') in ('none', 'same-origin')
    if not (is_own_host and is_own_origin and is_own_referrer and is_own_site):
        raise Forbidden('Requests from other sites are refused. Type the address that uw-seg review printed.')


def _page(sitting: Sitting, path: str) -> ResponseReturnValue:
    if sitting.is_batch and path in ('', INDEX):
        return sitting.index()
    if sitting.is_batch and path == 'next':
        return _redirect_to_next(sitting, None)
    folder, name = _run_and_name(sitting, path)
    if name in ('', REPORT):
        return sitting.report(folder)
    if name == 'counts':
        return sitting.counts(folder)
    if name == 'next':
        return _redirect_to_next(sitting, folder)
    raise NotFound


def _redirect_to_next(sitting: Sitting, after: Path | None) -> ResponseReturnValue:
    folder = sitting.next_unreviewed(after) if sitting.is_batch else None
    return flask.redirect(f'/{quote(os.fsencode(folder.name))}/{REPORT}' if folder else '/')


def _run_and_name(sitting: Sitting, path: str) -> tuple[Path, str]:
    """The folder of the run that an address belongs to, and the address's last part."""
    run, _, name = path.rpartition('/')
    return _file(sitting.folder, f'{run}/{RunFolder.RECORD}'.lstrip('/')).parent, name


def _file(root: Path, path: str) -> Path:
    """Neither `..` nor a link may lead out of the results."""
    file = Path(os.path.realpath(root / path)) if '\0' not in path else root
    if root not in file.parents or not os.path.isfile(file):  # noqa: PTH113, since Path.is_file raises on a long name
        raise NotFound
    return file


def _as_plain_text(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        text, status = str(error.description), error.code or HTTPStatus.BAD_REQUEST
    elif isinstance(error, OSError):
        text, status = str(error), HTTPStatus.INTERNAL_SERVER_ERROR
    else:
        text, status = str(error), HTTPStatus.CONFLICT if isinstance(error, StalePage) else HTTPStatus.BAD_REQUEST
    return flask.Response(text.encode('utf-8', 'backslashreplace'), status, mimetype='text/plain')
