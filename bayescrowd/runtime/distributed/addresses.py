"""Where one host of a joint run listens, and where it finds the others."""

import ipaddress
import socket
from dataclasses import dataclass
from typing import Self

from bayescrowd.errors import InputError
from bayescrowd.text import quoted

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Host:
    coordinator: str  # process 0, as host:port
    rank: int
    bind: str  # the one IP address that this host listens on

    @classmethod
    def checked(cls, coordinator: str, rank: int, size: int, bind: str | None) -> Self:
        name, _, port = coordinator.rpartition(":")
        name = name.strip("[]")
        if not name or not port.isdecimal() or not 0 < int(port) < 2**16:
            raise InputError(
                f"--coordinator is {quoted(coordinator)}, but must be the host and a free port of "
                "process 0, such as node1:7700."
            )
        if not 0 <= rank < size:
            raise InputError(
                f"--process-id is {rank}, but with --processes {size} it must be 0 to {size - 1}."
            )
        leader = _resolved(name, "--coordinator")
        if bind is None and not ipaddress.ip_address(leader).is_loopback:
            raise InputError(
                "Name the address that this host should listen on, with --bind. Choose one on a "
                "network that you trust: the traffic is neither encrypted nor authenticated."
            )
        own = leader if bind is None else _resolved(bind.strip("[]"), "--bind")
        if rank == 0 and own != leader:
            raise InputError(
                f"Process 0 is the coordinator, but --bind gives {own} and --coordinator gives "
                f"{leader}. Make them the same address."
            )
        if ipaddress.ip_address(own).is_loopback and not ipaddress.ip_address(leader).is_loopback:
            raise InputError(
                f"--bind gives {own}, which other hosts cannot reach. Give this host's IP address "
                "on the network that it shares with them."
            )
        _check_free(own, int(port) if rank == 0 else 0)
        return cls(with_port(leader, port), rank, own)


def with_port(address: str, port: str) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def _resolved(name: str, flag: str) -> str:
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"{flag} names {quoted(name)}, which is not a known host. Give an IP address."
        ) from error
    address = str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])
    if ipaddress.ip_address(address).is_unspecified:
        raise InputError(
            f"{flag} is {address}, which stands for every network. Give one host's own address."
        )
    return address


def _check_free(address: str, port: int) -> None:
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((address, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {with_port(address, str(port)) if port else address}: "
            f"{error.strerror}. --bind must be an address of this host, and the port of "
            "--coordinator must be free."
        ) from error
