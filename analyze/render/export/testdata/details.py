"""Checks what read_trace.py's totals leave out against facts of stream.c, whose trace it is given."""

import hashlib
import sys

import read_trace as ptr

chunks = list(ptr.chunks(sys.argv[1]))
assert [c.seq for c in chunks] == list(range(len(chunks)))
assert chunks[-1].kind == ptr.END and chunks[-1].part("value")["exit_code"] == 0
api = chunks[0].part("api")


def of(kind):
    return [c for c in chunks if c.kind == kind]


calls = [
    (api[function]["name"], args, command)
    for c in of(ptr.CALLS)
    for function, args, command in zip(c.plain("function"), ptr.arguments(c, api), c.ids("command"), strict=True)
]
assert [args["kernelName"] for name, args, _ in calls if name == "clCreateKernel"] == [b"increment"]
sizes = {args["globalWorkSize"] for name, args, _ in calls if name == "clEnqueueNDRangeKernel"}
assert sizes == {(65536).to_bytes(8, "little")}

moved = {command: size for c in of(ptr.COMMANDS) for command, size in zip(c.delta("id"), c.runs("bytes"), strict=True)}
assert [moved[command] for name, _, command in calls if name == "clEnqueueWriteBuffer"] == [1024 << n for n in range(15)] * 6

buffers = [row[1:] for c in of(ptr.OBJECTS) for row in zip(c.runs("type"), c.runs("change"), c.runs("size"), strict=True) if row[0] == 5]
assert buffers == [(1, 16 << 20), (-1, 16 << 20)]

(content,) = [p["content"] for c in of(ptr.DESCRIPTIONS) for p in c.part("value").get("programs", [])]
source = b"".join(chunks[seq].part("data") for seq in content["chunks"])
assert source.startswith(b"kernel void increment") and hashlib.sha256(source).hexdigest() == content["hash"]
