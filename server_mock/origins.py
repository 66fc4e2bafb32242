"""Keeping web pages away from the mock server. A browser names the page's site in the Origin header, and cannot lie."""

import ipaddress
import socket
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

_REFUSAL = "Web pages may not connect. A bot must send no Origin header, or connect to this server's IP address.\n"


def refuse_pages(listening_on: str, connection: ServerConnection, request: Request) -> Response | None:
    """Most clients send no Origin. Some send the server's own address, from which no page can have come."""
    origins, hosts = ([value.lower() for value in request.headers.get_all(name)] for name in ("Origin", "Host"))
    if origins and not (len(hosts) == 1 and origins == [f"http://{hosts[0]}"] and _is_ours(hosts[0], listening_on)):
        return connection.respond(HTTPStatus.FORBIDDEN, _REFUSAL)
    return None


def _is_ours(host: str, listening_on: str) -> bool:
    """A stranger can point a name of their own at this machine (DNS rebinding), but cannot move an IP address."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    names = {"localhost", listening_on.lower()}
    if (address := _ip_address(listening_on)) and not address.is_loopback:
        # Neighbours on the network can claim these names, but they can reach such a server anyway.
        machine = socket.gethostname().lower()
        names |= {machine, f"{machine}.local"}
    return name in names or _ip_address(name) is not None


def _ip_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
