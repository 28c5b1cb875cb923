"""Serve the live page."""

import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from ros2_ipd.errors import IpdError

LOOPBACK = ("127.0.0.1", "localhost")


def serve_page(host: str, port: int, page: Callable[[], str]) -> ThreadingHTTPServer:
    """Answer requests for / in the background, until the server's `shutdown`."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            # A web site whose name resolves to this machine must not be able to read the page.
            if host in LOOPBACK and urlsplit(f"//{self.headers['Host']}").hostname not in LOOPBACK:
                return self.send_error(HTTPStatus.FORBIDDEN)
            if urlsplit(self.path).path != "/":
                return self.send_error(HTTPStatus.NOT_FOUND)
            body = page().encode(errors="replace")
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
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
