"""Receives video that is sent to a UDP port. The address goes in; each datagram comes out to `Senders`."""

import contextlib
import errno
import ipaddress
import socket
import threading
import time

from .activity import Activity
from .address import Address
from .senders import Senders

POLL_S = 0.1
"""A thread that waits for the network looks this often whether it should stop."""
MOST_DATAGRAM_BYTES = 1 << 16
# A keyframe comes as one burst of packets, which must fit while another thread holds the interpreter.
_BUFFER_BYTES = 4 << 20
_ADVICE = {
    errno.EADDRINUSE: ' Another program, such as QGroundControl, has the port: have the vehicle send to a second one.',
    errno.EADDRNOTAVAIL: " The address must be this computer's and not the sender's; 0.0.0.0 stands for all of them.",
}


def udp_socket(host: str, port: int, activity: Activity) -> socket.socket:
    """A bound socket, which has joined the group if `host` is a multicast address."""
    family, kind, _, _, place = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    address = ipaddress.ip_address(place[0])
    with contextlib.ExitStack() as on_error:
        receiver = on_error.enter_context(socket.socket(family, kind))
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        if receiver.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) < _BUFFER_BYTES:
            activity.buffer_advice = f' If the link is good, run: sudo sysctl -w net.core.rmem_max={_BUFFER_BYTES}'
        if address.is_multicast:
            # Only a group's port is shared. Sharing another would take the packets away from the pilot's display.
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            on_default_interface = address.packed + bytes(4)
            if address.version == 4:
                receiver.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, on_default_interface)
            else:
                receiver.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, on_default_interface)
        receiver.bind(place)
        receiver.settimeout(POLL_S)
        on_error.pop_all()
    return receiver


def listen(address: Address, senders: Senders, activity: Activity, stop: threading.Event) -> None:
    """Receive until `stop` is set. Raises `OSError` with a sentence for the user."""
    try:
        receiver = udp_socket(address.host, address.port, activity)
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, '')
        raise OSError(f'Cannot listen on {address.endpoint}: {error.strerror}.{advice}') from error
    except UnicodeError as error:
        raise OSError(f'Cannot listen on {address.endpoint}: that is no host name.') from error
    activity.failure = ''
    with receiver:
        while not stop.is_set():
            try:
                datagram, origin = receiver.recvfrom(MOST_DATAGRAM_BYTES)
            except TimeoutError:
                continue
            senders.feed(datagram, origin, time.monotonic_ns())
