"""send_signals.py SCALESCOPE WAY: signals a recorded program in that way, and prints what it received."""

import os
import pty
import signal
import sys
from pathlib import Path


def count_signals(own_group: bool) -> None:
    """The recorded program. SIGUSR2 ends it, and `record` passes signals on in order."""
    if own_group:
        os.setpgid(0, 0)
    arrivals, handler_end = os.pipe()
    os.set_blocking(handler_end, False)
    signal.set_wakeup_fd(handler_end)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2):
        signal.signal(number, lambda *_: None)
    print("ready", "" if own_group else input(), flush=True)
    while (arrived := os.read(arrivals, 1)[0]) != signal.SIGUSR2:
        print("got", signal.Signals(arrived).name, flush=True)


def session_of(leader: int) -> list[int]:
    members = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if os.getsid(int(entry.name)) == leader:
                members.append(int(entry.name))
        except ProcessLookupError:
            continue
    return sorted(members, key=lambda member: member != leader)


def resume(record: int) -> None:
    """Lets a stopped `record` go on, and waits until it has taken its signals."""
    os.kill(record, signal.SIGCONT)
    while "ShdPnd:\t" + "0" * 16 not in Path(f"/proc/{record}/status").read_text():
        os.sched_yield()


def send(way: str, record: int, terminal: int) -> None:
    if way == "terminal":
        os.write(terminal, b"\x03")
    elif way == "group":
        # A second signal would merge with the first, unless it comes after that was handled.
        os.kill(record, signal.SIGSTOP)
        os.waitpid(record, os.WUNTRACED)
        os.killpg(record, signal.SIGTERM)
    elif way == "group-that-it-left":
        os.killpg(record, signal.SIGTERM)
    else:
        members = session_of(record)
        targets = {
            "record-alone": [record],
            "record-first": members,
            "record-last": members[::-1],
            "our-name": [each for each in members if "scalescope" in Path(f"/proc/{each}/comm").read_text()],
            "its-name": [each for each in members if __file__ in Path(f"/proc/{each}/cmdline").read_text()],
        }
        for target in targets[way]:
            os.kill(target, signal.SIGTERM)


def main(scalescope: str, way: str) -> None:
    record, terminal = pty.fork()
    if record == 0:
        os.execv(scalescope, [scalescope, "record", "--", sys.executable, __file__, "--count", way])
    os.write(terminal, b"typed\n")
    with open(terminal, closefd=False) as screen:
        for line in screen:
            if "ready" in line:
                assert way == "group-that-it-left" or "typed" in line
                send(way, record, terminal)
            elif "got" in line:
                print(line.split()[-1])
                resume(record)
                os.kill(record, signal.SIGUSR2)
            elif "nothing was recorded" in line:
                break
    os.waitpid(record, 0)


if __name__ == "__main__":
    signal.alarm(120)  # A signal that is lost must fail the test, and not hang it.
    if sys.argv[1] == "--count":
        count_signals(own_group=sys.argv[2] == "group-that-it-left")
    else:
        main(sys.argv[1], sys.argv[2])
