"""Starts `clawgs` by forking a process that has already done the usual imports, which are most of what a command costs.

A command is still a process of its own, with pipes, an environment, signals and an exit status.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from concurrent import futures
from contextlib import closing, suppress
from functools import cache

OURS = ["agents.claude.reader", "agents.codex.reader", "cli.group", "cli.search_results", "ingest.intake"]
LIBRARIES = ("genai_prices.data", "pkgutil", "psutil", *(f"clawgs_store.{name}" for name in OURS))
# These would make every fork slower, so `serve` has a parent of its own.
FOR_SERVING = ("clawgs_store.service.serve", "clawgs_store.web.app", "uvicorn")


class Fork:
    """What tests use of `subprocess.Popen`, for a Python script with all three streams piped."""

    def __init__(self, command, *, env, cwd, text=False, bufsize=-1):
        self.args, self.returncode = command, None
        self._parent = _parent(LIBRARIES + FOR_SERVING if "serve" in command else LIBRARIES)
        (their_stdin, stdin), (stdout, their_stdout), (stderr, their_stderr) = os.pipe(), os.pipe(), os.pipe()
        theirs = [their_stdin, their_stdout, their_stderr]
        os.umask(umask := os.umask(0o077))
        self.pid = self._ask([command, env, str(cwd), umask], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        kind, encoding = ("", "utf-8") if text else ("b", None)
        ours = [(stdin, "w"), (stdout, "r"), (stderr, "r")]
        self.stdin, self.stdout, self.stderr = (os.fdopen(end, mode + kind, bufsize, encoding) for end, mode in ours)

    def poll(self):
        if self.returncode is None:
            self.returncode = self._ask(self.pid)
        return self.returncode

    def wait(self, timeout=120):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.002)
        return self.returncode

    def communicate(self, input=None, timeout=120):
        deadline = time.monotonic() + timeout
        with self, futures.ThreadPoolExecutor() as pool:
            jobs = [pool.submit(self.stdout.read), pool.submit(self.stderr.read), pool.submit(self._feed, input)]
            try:
                futures.wait(jobs, timeout)
                self.wait(deadline - time.monotonic())
            finally:
                self.kill()
            return tuple(job.result() for job in jobs)[:2]

    def send_signal(self, number):
        # Its parent collects it only when asked, so until then the id cannot be another process's.
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with closing(self.stdin), closing(self.stdout), closing(self.stderr):
            self.wait()

    def _feed(self, input):
        with suppress(BrokenPipeError), closing(self.stdin):
            if input:
                self.stdin.write(input)

    def _ask(self, request, streams=()):
        socket.send_fds(self._parent, [b"!"], streams)
        self._parent.sendall(json.dumps(request).encode() + b"\n")
        return json.loads(self._parent.recv(16))


@cache
def _parent(libraries):
    """It ends when this process closes the socket."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", __file__, *libraries]
        env = {"LANG": "C.UTF-8", "HOME": os.devnull, "OPENBLAS_NUM_THREADS": "1"}
        # Python sets up its streams by what they are at its start, so these are pipes too.
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(command, stdin=theirs, env=env, cwd="/", **pipes)
    atexit.register(process.communicate)
    atexit.register(ours.close)
    return ours


def _next_fork():
    """Answers a command with a fork's id, and an id with its exit status or null. Returns only in a fork."""
    with socket.socket(fileno=os.dup(0)) as tests:
        while (message := socket.recv_fds(tests, 1, 3))[0]:
            with tests.makefile("rb") as lines:
                request, streams = json.loads(lines.readline()), message[1]
            if not streams:
                has_ended, status = os.waitpid(request, os.WNOHANG)
                answer = os.waitstatus_to_exitcode(status) if has_ended else None
            elif not (answer := os.fork()):
                return streams, *request
            for descriptor in streams:
                os.close(descriptor)
            tests.sendall(json.dumps(answer).encode())
    sys.exit()


def _serve():
    for library in sys.argv[1:]:
        importlib.import_module(library)
    gc.freeze()
    streams, sys.argv, env, cwd, umask = _next_fork()
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    os.umask(umask)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _serve()
