"""A virtual display, and a user who works the viewer on it with a real mouse and keyboard."""

import ctypes
import json
import os
import subprocess
import time
from contextlib import contextmanager

import numpy as np
from PIL import ImageGrab

OWN_DISPLAY = os.environ.get("VOXMILL_TEST_DISPLAY") != "1"


@contextmanager
def virtual_display(size="1280x800"):
    read_end, write_end = os.pipe()
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", str(write_end), "-screen", "0", f"{size}x24", "-noreset"],
        pass_fds=[write_end],
        stderr=subprocess.DEVNULL,
    )
    os.close(write_end)
    try:
        with os.fdopen(read_end) as answer:
            yield f":{int(answer.readline())}"
    finally:
        server.terminate()
        server.wait()


@contextmanager
def xlib(display):
    """Xlib, with its calls bound to a connection to the display."""
    library = ctypes.CDLL("libX11.so.6")
    library.XOpenDisplay.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(library.XOpenDisplay(display.encode()))

    def call(name, *arguments):
        function = getattr(library, name)
        function.restype = ctypes.c_long
        return function(
            connection, *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
        )

    call.connection = connection.value
    try:
        yield call
    finally:
        call("XCloseDisplay")


def set_dpi(display, dpi):
    resource_manager, string = 23, 31
    text = f"Xft.dpi:\t{dpi}\n".encode()
    with xlib(display) as x:
        x(
            "XChangeProperty",
            x("XDefaultRootWindow"),
            resource_manager,
            string,
            8,
            0,
            text,
            len(text),
        )


class User:
    """Starts `voxmill view`, and finds its widgets in the report that it writes for each frame."""

    def __init__(self, display, folder, *arguments):
        self.display = display
        self.report = folder / "frame.json"
        self.report.unlink(missing_ok=True)
        self.environment = os.environ | {
            "DISPLAY": display,
            "VOXMILL_TEST_REPORT": str(self.report),
            "XDG_STATE_HOME": str(folder / "state"),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }
        self.environment.pop("WAYLAND_DISPLAY", None)
        self.pings = 0
        self.xdotool("mousemove", 300, 8)
        self.process = subprocess.Popen(
            ["voxmill", "view", *map(str, arguments)], cwd=folder, env=self.environment
        )

    def close(self):
        self.process.kill()
        self.process.wait()

    def xdotool(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=self.environment, check=True)

    @property
    def state(self):
        return json.loads(self.report.read_text())

    def until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (self.report.exists() and condition(state := self.state)):
            assert self.process.poll() is None, "the viewer has ended"
            assert time.monotonic() < deadline, self.state
            time.sleep(0.01)
        return state

    def settle(self):
        return self.until(lambda state: state["settled"])

    def do(self, *words, settle=True):
        """The Pause key comes last, and the report counts it, so all before it has been seen."""
        self.xdotool(*words)
        self.xdotool("key", "Pause")
        self.pings += 1
        ready = "settled" if settle else "laid_out"
        return self.until(lambda state: state["pings"] == self.pings and state[ready])

    def box(self, name):
        widgets = self.until(lambda state: name in state["widgets"], 10)["widgets"]
        return [round(side) for side in widgets[name]]

    def at(self, name, across=0.5, down=0.5):
        left, top, right, bottom = self.box(name)
        return round(left + across * (right - left)), round(top + down * (bottom - top))

    def move(self, point):
        return self.do("mousemove", *point)

    def click(self, target, button=1, repeat=1, settle=True):
        point = self.at(target) if isinstance(target, str) else target
        # A pane takes the button only once it is pointed at.
        self.do("mousemove", *point, settle=False)
        press = ("click", "--delay", 1, "--repeat", repeat, button)
        return self.do(*press, settle=settle)

    def drag(self, start, end, button=1):
        self.do("mousemove", *start, settle=False)
        self.do("mousedown", button, "mousemove", *end, settle=False)
        return self.do("mouseup", button)

    def key(self, *keys, settle=True):
        return self.do("key", *keys, settle=settle)

    def enter(self, text, settle=True):
        self.xdotool("type", "--delay", 1, "--", text)
        return self.key("Return", settle=settle)

    def fill(self, name, text, settle=True):
        self.click(name, settle=False)
        return self.enter(text, settle)

    def choose(self, name, option):
        self.click(name)
        return self.click(f"{name}/{option}")

    def compare(self, mode):
        if f"Compare/{mode}" not in self.state["widgets"]:
            self.click("Compare")
        return self.click(f"Compare/{mode}")

    def add_step(self, name):
        self.click("Add step")
        return self.click(f"Add/{name}")

    def voxel_under(self, point):
        words = self.move(point)["cursor"].split()
        return tuple(int(words[words.index(axis) + 1]) for axis in "zyx")

    def screen(self):
        return ImageGrab.grab(xdisplay=self.display)

    def pixels(self, name):
        return np.asarray(self.screen().crop(self.box(name))).astype(int)

    def picture(self, pane):
        """As a figure has it, with black around the volume."""
        pixels = self.pixels(pane)
        return np.where((pixels == (14, 16, 19)).all(axis=2, keepdims=True), 0, pixels)

    def colour(self, point):
        return self.screen().getpixel(point)

    def drop(self, path):
        """Drags a file onto the window, as a file manager does, by the XDND protocol."""
        search = ["xdotool", "search", "--class", "Voxmill"]
        window = int(subprocess.check_output(search, env=self.environment).split()[-1])
        with xlib(self.display) as x:

            def atom(name):
                return x("XInternAtom", name.encode(), 0)

            def send(kind, *fields):
                event = (ctypes.c_long * 24)(kind, 0, 1, x.connection, *fields)
                x("XSendEvent", window, 0, 0, event)
                x("XFlush")

            client_message, selection_request, selection_notify = 33, 30, 31
            source = x("XCreateSimpleWindow", x("XDefaultRootWindow"), 0, 0, 1, 1, 0, 0, 0)
            x("XSetSelectionOwner", atom("XdndSelection"), source, 0)
            uris = atom("text/uri-list")
            send(client_message, window, atom("XdndEnter"), 32, source, 5 << 24, uris)
            send(client_message, window, atom("XdndDrop"), 32, source)
            request = (ctypes.c_long * 24)()
            while request[0] & 0xFF != selection_request:
                x("XNextEvent", request)
            text = f"{path.as_uri()}\r\n".encode()
            x("XChangeProperty", window, request[8], uris, 8, 0, text, len(text))
            send(selection_notify, window, request[6], uris, request[8])
            self.until(lambda state: path.name in state["layers"])
