"""QEMU has one qtest socket, and each card needs one for its interrupt line."""
from __future__ import annotations

import select
import socket
import threading
from collections import deque


class SharedQtest:
    """Passes on the lines of two ends. QEMU answers in order, so an answer is for the end that has waited longest."""

    def __init__(self, qtest: socket.socket) -> None:
        self._qtest = qtest
        pairs = [socket.socketpair() for _ in range(2)]
        self._ours = [pair[0] for pair in pairs]
        self.ends = [pair[1] for pair in pairs]
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def _relay(self) -> None:
        unfinished = {one: b"" for one in (self._qtest, *self._ours)}
        waiting: deque[socket.socket] = deque()
        while True:
            for ready in select.select(list(unfinished), [], [])[0]:
                if not (data := ready.recv(4096)):
                    return
                *lines, unfinished[ready] = (unfinished[ready] + data).split(b"\n")
                for line in lines:
                    if ready is not self._qtest:
                        waiting.append(ready)
                    (waiting.popleft() if ready is self._qtest else self._qtest).sendall(line + b"\n")

    def close(self) -> None:
        """After the cards have ended."""
        for end in self.ends:
            end.close()
        self._thread.join()
        for one in self._ours:
            one.close()
