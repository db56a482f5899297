"""Loopback links that carry Kafka frames, and can stall or reset in the middle of one."""

import asyncio
import socket
import struct
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field


@dataclass
class Cut:
    """Stops the next frame of at least `least_bytes` after `fraction` of it; then resets, or goes on."""

    side: str
    direction: str
    least_bytes: int
    fraction: float
    stall_seconds: float
    reset: bool
    done: Future = field(default_factory=Future)


class Links:
    def __init__(self):
        self._cuts, self._servers, self._tasks = [], [], set()
        self.silent_sides = set()  # their frames wait, as on a link that has been cut
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def add(self, side, port, target, *, accepts_tls=None, dials_tls=None):
        """The last two are TLS contexts. A link ends TLS, since it must see where frames end."""

        async def serve(*near):
            # The loop's own reference is weak.
            self._tasks.add(task := asyncio.current_task())
            task.add_done_callback(self._tasks.discard)
            with suppress(asyncio.CancelledError):
                await self._serve(side, near, target, dials_tls)

        server = asyncio.start_server(serve, "127.0.0.1", port, limit=1 << 20, ssl=accepts_tls)
        self._servers.append(self._call(server))

    def arm(self, cut):
        self._loop.call_soon_threadsafe(self._cuts.append, cut)

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _close(self):
        for server in self._servers:
            server.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, side, near, target, tls):
        options = {"ssl": tls, "server_hostname": "localhost"} if tls else {}
        try:
            far = await asyncio.open_connection("127.0.0.1", target, limit=1 << 20, **options)
        except OSError:
            return _reset(near[1])
        await asyncio.gather(self._carry(side, "request", near, far), self._carry(side, "reply", far, near))

    async def _carry(self, side, direction, source, sink):
        (reader, back), (_, writer) = source, sink
        try:
            while True:
                frame = await reader.readexactly(4)
                frame += await reader.readexactly(int.from_bytes(frame))
                while side in self.silent_sides:
                    await asyncio.sleep(0.05)
                if cut := self._take_cut(side, direction, len(frame)):
                    at = 1 + int(cut.fraction * (len(frame) - 1))
                    writer.write(frame[:at])
                    await asyncio.sleep(cut.stall_seconds)
                    cut.done.set_result(f"after {at} of {len(frame)} bytes")
                    if cut.reset:
                        return _reset(writer, back)
                    frame = frame[at:]
                if writer.is_closing():
                    return
                writer.write(frame)
                await writer.drain()
        except (asyncio.IncompleteReadError, OSError):
            pass
        finally:
            writer.close()

    def _take_cut(self, side, direction, size):
        for cut in self._cuts:
            if (cut.side, cut.direction) == (side, direction) and size >= cut.least_bytes:
                self._cuts.remove(cut)
                return cut
        return None


def _reset(*writers):
    for writer in writers:
        with suppress(OSError, AttributeError):  # A TLS transport that has closed has no socket.
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        writer.transport.abort()
