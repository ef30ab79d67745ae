"""Who may call: hosts, origins and keys."""

import hashlib
from dataclasses import dataclass, replace

from kgserve.errors import Forbidden, InvalidInput, Unauthorized
from kgserve.ids import ID, ID_RULE
from kgserve.machine import is_loopback
from kgserve.settings import Settings, split_commas

DEFAULT_TENANT = "default"


@dataclass(frozen=True)
class Caller:
    """`sees_all`: whether the figures of the whole server are its own, or it is the operator."""

    tenant: str = DEFAULT_TENANT
    read_only: bool = False
    sees_all: bool = True


class Access:
    def __init__(self, settings: Settings) -> None:
        self._callers = _parse_keys(settings.api_keys.get_secret_value()) if settings.api_keys else {}
        if len({caller.tenant for caller in self._callers.values()}) > 1:
            for key, caller in self._callers.items():
                self._callers[key] = replace(caller, sees_all=caller.tenant == settings.operator)
        exposed = not is_loopback(settings.host)
        if exposed and not self._callers:
            raise InvalidInput(
                f"Binding to {settings.host!r} would let anyone in. Set KGSERVE_API_KEYS, or use 127.0.0.1."
            )
        hosts = {_host_name(host) for host in split_commas(settings.allowed_hosts)}
        self._any_host = exposed and not hosts
        self._hosts = {"localhost", "127.0.0.1", "::1", settings.host.lower(), *hosts}
        self.origins = [origin.lower().rstrip("/") for origin in split_commas(settings.allowed_origins)]

    def check_source(self, host: str, origin: str | None) -> None:
        """Keep out other sites' pages, which a browser would let reach a server on the user's own machine."""
        if not self._any_host and _host_name(host) not in self._hosts:
            raise Forbidden(
                f"The Host {host[:200]!r} is not this server's. KGSERVE_ALLOWED_HOSTS admits others."
            )
        if origin is not None and origin.lower() not in (*self.origins, *_own_origins(host)):
            raise Forbidden(f"The Origin {origin[:200]!r} is foreign. KGSERVE_ALLOWED_ORIGINS admits others.")

    def identify(self, authorization: bytes) -> Caller:
        if not self._callers:
            return Caller()
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() == b"bearer" and (caller := self._callers.get(_digest(key.strip()))):
            return caller
        raise Unauthorized("Send a valid key in the header 'Authorization: Bearer KEY'.")


def _parse_keys(text: str) -> dict[bytes, Caller]:
    callers: dict[bytes, Caller] = {}
    for position, entry in enumerate(split_commas(text), start=1):
        match [part.strip() for part in entry.split(":")]:
            case [key]:
                caller = Caller()
            case [tenant, key] | [tenant, key, "ro"] as parts if key not in ("", "ro") and ID.fullmatch(
                tenant
            ):
                caller = Caller(tenant, read_only=len(parts) == 3)
            case _:
                raise InvalidInput(
                    f"Entry {position} of KGSERVE_API_KEYS is not KEY, TENANT:KEY or TENANT:KEY:ro. "
                    f"A tenant is an id. {ID_RULE}"
                )
        if callers.setdefault(_digest(key.encode()), caller) != caller:
            raise InvalidInput(f"Entry {position} of KGSERVE_API_KEYS repeats a key with other rights.")
    if not callers:
        raise InvalidInput("KGSERVE_API_KEYS is set but holds no key.")
    return callers


def _digest(key: bytes) -> bytes:
    """Keys are looked up by digest, so that the time taken says nothing about them."""
    return hashlib.sha256(key).digest()


def _own_origins(host: str) -> tuple[str, str]:
    return f"http://{host.lower()}", f"https://{host.lower()}"


def _host_name(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return (name if colon and port.isdecimal() else host.lower()).strip("[]")
