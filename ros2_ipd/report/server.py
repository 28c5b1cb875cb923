"""Serve the live page."""

import threading
from collections import ChainMap
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from ros2_ipd.errors import IpdError
from ros2_ipd.report.page import Banner, Contents, render_page
from ros2_ipd.run.gallery import Snapshot

LOOPBACK = ("127.0.0.1", "localhost")
EARLIER_PAGES = 3


class LivePage:
    def __init__(self, contents: Callable[[], Contents], banner: Callable[[], Banner]) -> None:
        self._contents, self._banner = contents, banner
        self._snapshots: ChainMap[str, Snapshot] = ChainMap()
        """Of the last few pages, since the run may drop a picture that a browser has yet to ask for."""

    def html(self, with_scripts: bool) -> str:
        contents = self._contents()
        self._snapshots = ChainMap(contents.snapshots, *self._snapshots.maps[:EARLIER_PAGES])
        return render_page(contents, self._banner(), with_scripts)

    def picture(self, key: str, side: str) -> bytes:
        snapshot = self._snapshots.get(key)
        return snapshot.jpegs[side == "sim"] if snapshot else b""


def serve_page(host: str, port: int, page: LivePage) -> ThreadingHTTPServer:
    """Answer in the background, until the server's `shutdown`."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            # A web site whose name resolves to this machine must not be able to read the page.
            if host in LOOPBACK and urlsplit(f"//{self.headers['Host']}").hostname not in LOOPBACK:
                return self.send_error(HTTPStatus.FORBIDDEN)
            match urlsplit(self.path).path.split("/")[1:]:
                case ["" | "fresh" as name]:
                    body, kind = page.html(with_scripts=not name).encode(errors="replace"), "text/html; charset=utf-8"
                case ["pictures", key, side] if body := page.picture(key, side):
                    kind = "image/jpeg"
                case _:
                    return self.send_error(HTTPStatus.NOT_FOUND)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.send_header("Cache-Control", "max-age=60" if kind == "image/jpeg" else "no-store")
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body)
            return None

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise IpdError(
            f"Cannot serve the live page on {host}:{port}: {error.strerror}. Set another page_port."
        ) from None
    threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
    return server
