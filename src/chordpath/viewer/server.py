"""The editor's web server. It answers only on loopback, to its own pages, under a random token."""

import logging
import secrets
from threading import Lock
from urllib.parse import quote

from flask import Flask, Response, abort, jsonify, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from chordpath.analysis import FORMATS, known_format
from chordpath.files import InputError
from chordpath.formats.labels.analysis_table import printable
from chordpath.formats.pieces import SUFFIXES
from chordpath.music.label import Key
from chordpath.viewer.editing import OpenPiece
from chordpath.viewer.library import Library
from chordpath.viewer.line import key_words
from chordpath.viewer.page import TEMPLATES, filled_page

HOST = "127.0.0.1"
MAX_EDIT_BYTES = 100_000
KEY_NAMES = [key_words(Key(fifths + 3 * minor, minor)) for minor in (False, True) for fifths in range(-7, 8)]
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # The address holds the token.
    "X-Content-Type-Options": "nosniff",
}


def listening(library: Library) -> tuple[BaseWSGIServer, str]:
    """A server that is ready to `serve_forever`, and the address of its first page."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    token = secrets.token_urlsafe(24)
    server = make_server(HOST, 0, editor_app(library, token), threaded=True)
    first = "open" * (len(library.jobs) == 1)
    return server, f"http://{HOST}:{server.port}/{token}/{first}"


def editor_app(library: Library, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_EDIT_BYTES
    home = f"/{token}/"
    one_at_a_time = Lock()

    def address(name: str, route: str = "piece") -> str:
        return f"{home}{route}?name={quote(name)}"

    def asked_for() -> OpenPiece:
        """A piece is only ever looked up among those that were found: no request names a path."""
        name = request.args.get("name", "")
        if name not in library.jobs:
            abort(404, "There is no such piece among those given to chordpath edit.")
        return library.open(name)

    def list_page(problem: str = "") -> str:
        pieces = [
            {"name": name, "address": address(name), "progress": printable(library.progress(name))}
            for name in library.jobs
        ]
        return TEMPLATES.get_template("pieces.html").render(
            title="Pieces" if pieces else "chordpath",
            pieces=pieces,
            checked=sum(piece["progress"] == "Checked" for piece in pieces),
            problem="\n".join(map(printable, filter(None, [problem, *library.notices]))),
            inbox=library.inbox,
            suffixes=SUFFIXES,
            editor={"home": home},
        )

    @app.before_request
    def admit() -> None:
        hosts = [f"{name}:{request.environ['SERVER_PORT']}" for name in (HOST, "localhost")]
        host = request.headers.get("Host")
        if host not in hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "The editor answers only its own pages.")
        if not secrets.compare_digest(request.path[: len(home)].encode(errors="replace"), home.encode()):
            abort(403, "Open the whole address that chordpath edit printed.")

    @app.after_request
    def seal(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(Exception)
    def in_one_line(error: Exception) -> ResponseReturnValue:
        if isinstance(error, HTTPException):
            return Response(error.description, error.code, mimetype="text/plain")
        fault = f"{request.args.get('name')}: could not be analysed ({error!r})"
        line = printable(str(error) if isinstance(error, InputError) else fault)
        if request.endpoint == "page":
            return list_page(line), 422
        return Response(line, 422, mimetype="text/plain")

    @app.get(home)
    def pieces() -> str:
        with one_at_a_time:
            library.search()
            return list_page()

    @app.get(f"{home}open")
    def only_piece() -> ResponseReturnValue:
        return redirect(next(map(address, library.jobs), home))

    @app.get(f"{home}piece")
    def page() -> str:
        with one_at_a_time:
            opened = asked_for()
            names = list(library.jobs)
            following = names[names.index(request.args["name"]) + 1 :]
            piece = opened.analysis.piece
            first = piece.measures[0]
            editor = {
                "home": home,
                "api": address(request.args["name"], "analysis"),
                "next": following and address(following[0]),
                "formats": FORMATS,
                "key_names": KEY_NAMES,
                "styles": library.model.styles,
                "parts": piece.parts,
                "meter": "" if piece.live else f"{first['numerator']}/{first['denominator']}",
                "pickup": f"{first['duration'] / piece.beat_lengths[0] * bool(first['offset']):g}",
            }
            return filled_page(opened.analysis, opened.drawing(), opened.view(), editor=editor)

    @app.get(f"{home}analysis")
    def analysis() -> ResponseReturnValue:
        """The view, or nothing if the page has this revision already. With a format, the result as a file."""
        with one_at_a_time:
            opened = asked_for()
            if "format" in request.args:
                name = known_format(request.args["format"])
                file_name = quote(f"{opened.stem}.analysis{FORMATS[name]}", errors="replace")
                content = opened.analysis.render(name)
                return Response(
                    content, mimetype="application/octet-stream", headers={"File-Name": file_name}
                )
            return ("", 204) if request.args.get("revision") == opened.revision else jsonify(opened.view())

    @app.post(f"{home}analysis")
    def edit() -> Response:
        change = request.get_json()
        with one_at_a_time:
            opened = asked_for()
            message = opened.edit(change)
            return jsonify(opened.view() | {"message": message})

    @app.post(f"{home}upload")
    def upload() -> Response:
        request.max_content_length = 2**62  # The library applies the readers' limit, and names the file.
        with one_at_a_time:
            return Response(
                address(library.add(request.args.get("name", ""), request.stream)), mimetype="text/plain"
            )

    return app
