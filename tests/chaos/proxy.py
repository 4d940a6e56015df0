"""A loopback proxy that lets a fault strike at a chosen point of a conversation."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"


class Link:
    """One connection through the proxy."""

    def __init__(self, client: socket.socket, server: socket.socket) -> None:
        self.client, self.server = client, server
        self.false_reply: bytes | None = None
        """What the client gets in place of the next answer, before it is cut off."""
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def cut(self) -> None:
        for end in (self.client, self.server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


Tap = Callable[[Link, bytes], bytes]
"""Sees bytes on their way, and returns those to pass on."""


def untouched(_link: Link, data: bytes) -> bytes:
    return data


class Proxy:
    """Stands in front of the server at a URL. Its own `url` leads through it."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.upstream = (parts.hostname, parts.port or 0)
        self.listener = socket.create_server((LOOPBACK, 0))
        login = "".join(parts.netloc.rpartition("@")[:2])
        self.url = parts._replace(netloc=f"{login}{LOOPBACK}:{self.listener.getsockname()[1]}").geturl()
        self.links: list[Link] = []
        self.on_request: Tap = untouched
        self.on_reply: Tap = untouched
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, spared: Link | None = None) -> None:
        for link in list(self.links):
            if link is not spared:
                link.cut()

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.cut()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(self.upstream) as server:
            link = Link(client, server)
            self.links.append(link)
            replies = threading.Thread(target=self._pass_replies, args=[link], daemon=True)
            replies.start()
            with suppress(OSError):
                while data := client.recv(1 << 16):
                    self.flowing.wait()
                    server.sendall(self.on_request(link, data))
            link.cut()
            replies.join()
            self.links.remove(link)

    def _pass_replies(self, link: Link) -> None:
        with suppress(OSError):
            while data := link.server.recv(1 << 16):
                self.flowing.wait()
                if link.false_reply is not None:
                    link.client.sendall(link.false_reply)
                    break
                link.client.sendall(self.on_reply(link, data))
        link.cut()
