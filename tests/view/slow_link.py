"""A link to a viewer on the loopback interface that delays all it carries, as a far tunnel does."""

import asyncio
import threading
from contextlib import contextmanager, suppress


class SlowLink:
    def __init__(self, port, round_trip_s):
        self.port = port
        self.delay_s = round_trip_s / 2
        self.is_open = threading.Event()
        self.is_open.set()

    async def carry(self, source, target):
        """What is sent together arrives together: each piece is late by the same time."""
        clock = asyncio.get_running_loop().time
        on_the_way = asyncio.Queue()

        async def deliver():
            while (item := await on_the_way.get())[1]:
                await asyncio.sleep(item[0] - clock())
                while not self.is_open.is_set():
                    await asyncio.sleep(0.02)
                target.write(item[1])
            target.close()

        delivery = asyncio.create_task(deliver())
        with suppress(ConnectionError):
            while data := await source.read(1 << 16):
                on_the_way.put_nowait((clock() + self.delay_s, data))
        on_the_way.put_nowait((0, b""))
        await delivery

    async def connect(self, from_browser, to_browser):
        from_viewer, to_viewer = await asyncio.open_connection("127.0.0.1", self.port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(
                self.carry(from_browser, to_viewer), self.carry(from_viewer, to_browser)
            )
        to_browser.close()
        to_viewer.close()


@contextmanager
def slow_link(viewer, round_trip_s):
    """Gives the link, whose `url` leads to the viewer. It holds all back while `is_open` is not."""
    link = SlowLink(viewer.port, round_trip_s)
    is_listening, is_done = threading.Event(), threading.Event()

    async def serve():
        server = await asyncio.start_server(link.connect, "127.0.0.1", 0)
        link.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}{viewer.root}"
        is_listening.set()
        await asyncio.to_thread(is_done.wait)
        server.close()

    thread = threading.Thread(target=lambda: asyncio.run(serve()))
    thread.start()
    try:
        assert is_listening.wait(60)
        yield link
    finally:
        is_done.set()
        thread.join()
