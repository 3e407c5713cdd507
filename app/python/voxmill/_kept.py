"""The operations of the latest plain calls, kept for a moment so that a loop sets each up once."""

import atexit
import os
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

MOST_KEPT = 8
# Together, of the device's memory that would otherwise be free.
LARGEST_SHARE = 0.25
IDLE_SECONDS = 3.0

Result = TypeVar("Result")


class Entry(NamedTuple):
    key: object
    operation: Any
    share: float


class _Shelf:
    """An entry is taken off it while it is in use, so threads never share one."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.entries: list[tuple[Entry, float]] = []  # with when each expires, oldest first
        self.is_watched = False

    def drop_while(self, is_due: Callable[[], bool]) -> bool:
        with self.lock:
            before = len(self.entries)
            while self.entries and is_due():
                self.entries.pop(0)[0].operation.close()
            return len(self.entries) < before

    def watch(self) -> None:
        while True:
            with self.lock:
                self.drop_while(lambda: self.entries[0][1] <= time.monotonic())
                if not self.entries:
                    self.is_watched = False
                    return
                expiry = self.entries[0][1]
            time.sleep(max(expiry - time.monotonic(), 0))


# A forked child starts a new one. It must leave the parent's alone, and cannot free its GPU memory.
_shelves = [_Shelf()]
os.register_at_fork(after_in_child=lambda: _shelves.append(_Shelf()))


def take(key: object) -> Entry | None:
    shelf = _shelves[-1]
    with shelf.lock:
        for place in reversed(range(len(shelf.entries))):
            if shelf.entries[place][0].key == key:
                return shelf.entries.pop(place)[0]
    return None


def put(entry: Entry) -> None:
    shelf = _shelves[-1]
    with shelf.lock:
        shelf.entries.append((entry, time.monotonic() + IDLE_SECONDS))
        shelf.drop_while(
            lambda: (
                len(shelf.entries) > MOST_KEPT
                or sum(kept.share for kept, _ in shelf.entries) > LARGEST_SHARE
            )
        )
        if not shelf.is_watched:
            shelf.is_watched = True
            try:
                threading.Thread(target=shelf.watch, name="voxmill-idle", daemon=True).start()
            except RuntimeError:  # the interpreter is ending
                shelf.is_watched = False
                release_all()


@atexit.register
def release_all() -> bool:
    """Says whether anything was kept."""
    return _shelves[-1].drop_while(lambda: True)


def release_memory() -> None:
    """Free the memory and plans that plain calls keep for the next call like them.

    That happens by itself after three idle seconds, and whenever Voxmill needs the memory. Call
    this if another library needs it at once. What `prepare` returned has its own `close`.
    """
    release_all()


def with_room(allocate: Callable[[], Result]) -> Result:
    """Tries again with nothing kept, if it fails for lack of memory."""
    try:
        return allocate()
    except (MemoryError, RuntimeError) as error:
        # PyTorch's is no MemoryError.
        is_short = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
        if not is_short or not release_all():
            raise
    return allocate()
