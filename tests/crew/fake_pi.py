"""Stands in for Pi where a test is about windows and sockets. It logs how it was started, and its mail, in its home.

A file `mode` there makes it `crash` at the start, or `refuse`, `drop` or `garble` each `send`. Its status can be
`busy`, `queued`, or as short as that of an `old` Clawa.
"""

import json
import os
import socket
import sys


def log(name, value):
    with open(name, "a") as file:
        file.write(json.dumps(value) + "\n")


def mode():
    return open("mode").read() if os.path.exists("mode") else None


def reply_to(request):
    if request["type"] == "get_status":
        status = {"isIdle": mode() not in ("busy", "queued"), "hasPendingMessages": mode() == "queued"}
        if mode() != "old":
            status |= {"workerId": worker_id, "cwd": os.getcwd()}
        return json.dumps({"success": True, "data": status})
    log("mail", request)
    failures = {"refuse": json.dumps({"success": False, "error": "Session not ready"}), "drop": None, "garble": "<"}
    return failures.get(mode(), json.dumps({"success": True, "data": {"delivered": True}}))


if mode() == "crash":
    sys.exit("Error: no such model")
log("starts", {"args": sys.argv[1:], "env": dict(os.environ)})
worker_id = os.environ["PI_CLAWAS_WORKER_ID"]
folder = os.path.join(os.environ["PI_CLAWAS_CONTROL_SOCKET_ROOT"], os.environ["PI_CLAWAS_CONTROL_SOCKET_DIR"])
server = socket.create_server(f"{folder}/{os.getpid()}.sock", family=socket.AF_UNIX)
os.symlink(f"{os.getpid()}.sock", f"{folder}/new")
os.replace(f"{folder}/new", f"{folder}/{worker_id}.alias")
while True:
    with server.accept()[0] as connection, connection.makefile() as requests:
        if reply := reply_to(json.loads(requests.readline())):
            connection.sendall(reply.encode() + b"\n")
