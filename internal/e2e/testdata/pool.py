"""pool.py fork|spawn: four tasks in a pool, each with five launches."""

import multiprocessing
import sys

import numpy as np
import pyopencl as cl


def task(n):
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    kernel = cl.Program(context, "kernel void tick(global int *p) { ++*p; }").build().tick
    value = np.array([n], np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value)
    for _ in range(5):
        kernel(queue, (1,), None, buffer)
    cl.enqueue_copy(queue, value, buffer)
    return int(value[0])


if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(pool.map(task, range(4)))
