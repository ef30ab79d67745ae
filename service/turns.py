"""Sharing a gateway's cores among questions, by the time that each turns out to take.

A question computes freely for a few milliseconds. After that it is slow, and its checkpoints make it take turns
with other slow ones, tenant by tenant, and give way to quick ones.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from kgserve.errors import Overloaded, TooLarge

MOST_WAIT_SECONDS = 10
# Of its own thread's time, which a busy machine does not stretch; and of the clock, for work in other threads.
_FREE_SECONDS, _FREE_CLOCK_SECONDS = 0.005, 0.25
_TURN_SECONDS = 0.01
# A step that overruns its turn may be waiting for a lock, so it no longer holds up the others.
_OVERRUN_SECONDS = 0.1
# Beside quick questions, slow work computes and pauses for this long: it keeps a fifth of its speed.
_STRIDE_SECONDS, _PAUSE_SECONDS = 0.00025, 0.001
# For this long after a quick question more are expected, and only one slow one runs at a time.
_EXPECTED_SECONDS = 2
_FEW_CALLS = 4
# A tenant's slow questions. Only the oldest few get more than some turns, which bounds their memory.
_MOST_SLOW, _MOST_LONG, _BRIEF_TURNS = 32, 4, 25


class Interrupted(Exception):
    """Carries its cause past the handlers that turn one item's error into part of a reply."""


@dataclass(eq=False)
class Ticket:
    """A request that only asks, and so may be dropped at any point. `replying`: it is too late to refuse it."""

    tenant: str
    receive: Receive
    seconds: float
    began: float = field(default_factory=time.monotonic)
    gone: bool = False
    replying: bool = False

    def check(self) -> None:
        if self.gone:
            raise Interrupted(ClientDisconnect())
        if time.monotonic() - self.began > self.seconds:
            limit = f"{self.seconds:g} s (max_answer_seconds)"
            raise Interrupted(TooLarge(f"The answer was not ready within {limit}. Ask for less at once."))

    async def notice_leaving(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass
        self.gone = True


def overloaded() -> Overloaded:
    return Overloaded("Too many of your slow calls are being answered already. Wait for them to end.")


class Pacer:
    """The checkpoint of one computation, in the thread that runs it."""

    def __init__(self, turns: "Turns", ticket: Ticket, on_slow: Callable[[], object]) -> None:
        self.ticket = ticket
        self.turns_taken = 0
        self.turn_ends = 0.0
        self.is_slow = False
        self._turns = turns
        self._on_slow = on_slow
        self._began, self._thread_began = time.monotonic(), time.thread_time()
        self._due = self._began

    def __call__(self) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self.ticket.check()
        if not self.is_slow and (
            now - self._began > _FREE_CLOCK_SECONDS or time.thread_time() - self._thread_began > _FREE_SECONDS
        ):
            self.is_slow = True
            self._on_slow()
        if self.is_slow and now > self.turn_ends:
            self._turns.take(self)
        elif self._turns.must_give_way(self):
            time.sleep(_PAUSE_SECONDS)
        self._due = time.monotonic() + _STRIDE_SECONDS


class Turns:
    def __init__(self, cores: int) -> None:
        self._quick: dict[str, int] = {}
        self._last_quick = -float("inf")
        self._cores = cores
        self._lock = threading.Lock()
        # In the order in which the tenants are next served, each with its oldest first.
        self._slow: dict[str, list[Pacer]] = {}
        self._waiting: dict[Pacer, threading.Event] = {}

    def count_quick(self, tenant: str, change: int) -> None:
        """A single question has come, or has ended or proved slow."""
        if count := self._quick.get(tenant, 0) + change:
            self._quick[tenant] = count
        else:
            del self._quick[tenant]
        self._last_quick = time.monotonic()

    def must_give_way(self, pacer: Pacer) -> bool:
        """Slow work does so to any quick question, and a tenant with many calls to one that has few."""
        if pacer.is_slow:
            return bool(self._quick)
        tenant = pacer.ticket.tenant
        if self._quick.get(tenant, 0) + len(self._slow.get(tenant, ())) <= _FEW_CALLS:
            return False
        return any(count <= _FEW_CALLS for other, count in self._quick.copy().items() if other != tenant)

    def take(self, pacer: Pacer) -> None:
        """End the turn in hand, and wait for the next."""
        ticket, granted, began = pacer.ticket, threading.Event(), time.monotonic()
        with self._lock:
            slow = self._slow.setdefault(ticket.tenant, [])
            if pacer not in slow:
                if len(slow) >= _MOST_SLOW and not ticket.replying:
                    raise Interrupted(overloaded())
                slow.append(pacer)
            pacer.turn_ends, self._waiting[pacer] = 0, granted
            self._grant()
        while not granted.wait(_OVERRUN_SECONDS):
            ticket.check()
            if time.monotonic() - began > MOST_WAIT_SECONDS and not ticket.replying:
                raise Interrupted(overloaded())
            with self._lock:
                self._grant()

    def leave(self, pacer: Pacer) -> None:
        with self._lock:
            self._waiting.pop(pacer, None)
            tenant = pacer.ticket.tenant
            self._slow[tenant] = [other for other in self._slow.get(tenant, ()) if other is not pacer]
            if not self._slow[tenant]:
                del self._slow[tenant]
            self._grant()

    def _grant(self) -> None:
        now = time.monotonic()
        running = sum(
            now < each.turn_ends + _OVERRUN_SECONDS for slow in self._slow.values() for each in slow
        )
        most = 1 if now - self._last_quick < _EXPECTED_SECONDS else self._cores
        while running < most and (pacer := self._next()):
            pacer.turns_taken, pacer.turn_ends = pacer.turns_taken + 1, now + _TURN_SECONDS
            self._waiting.pop(pacer).set()
            self._slow[pacer.ticket.tenant] = self._slow.pop(pacer.ticket.tenant)
            running += 1

    def _next(self) -> Pacer | None:
        """Of the next tenant that has one, the question that has waited longest and may go on."""
        for slow in self._slow.values():
            oldest = slow[:_MOST_LONG]
            for pacer in self._waiting:
                if pacer in oldest or (pacer.turns_taken < _BRIEF_TURNS and pacer in slow):
                    return pacer
        return None
