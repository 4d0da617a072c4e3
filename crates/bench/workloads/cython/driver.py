"""`driver.py KERNEL PERCENT` prints a checksum and the CPU seconds of the calls. Alone, it lists the kernels."""
import random
import sys
import time
import zlib
from array import array

import kernels

SIDE = 128
SIZE = SIDE * SIDE


def zeros(kind):
    return array(kind, [0]) * SIZE


def reals(kind, low, high):
    return array(kind, (random.uniform(low, high) for _ in range(SIZE)))


def integers(kind, low, high):
    return array(kind, random.choices(range(low, high), k=SIZE))


def square(values):
    return memoryview(values).cast("B").cast(values.typecode, (SIDE, SIDE))


# The calls in a full run, and the arguments. A kernel writes to the first, or returns its result.
CASES = {
    "wrap_angles": (6000, lambda: (zeros("d"), reals("d", -100, 100), 6.283)),
    "smoothstep": (20000, lambda: (zeros("f"), reals("f", 0, 1))),
    "amplify": (15000, lambda: (zeros("h"), integers("h", -30000, 30000), 300)),
    "blend": (20000, lambda: (zeros("B"), integers("B", 0, 256), integers("B", 0, 256), 77)),
    "count_between": (20000, lambda: (integers("i", 0, 1000), 250, 750)),
    "diffuse": (15000, lambda: (square(zeros("d")), square(reals("d", 0, 1)), 0.2)),
    "distances": (20000, lambda: (zeros("d"), reals("d", 0, 1), reals("d", 0, 1), 0.3, 0.6)),
}


def run(name, percent):
    random.seed(1)
    calls, make_arguments = CASES[name]
    kernel, arguments = getattr(kernels, name), make_arguments()
    start = time.process_time()
    for _ in range(calls * int(percent) // 100):
        result = kernel(*arguments)
    seconds = time.process_time() - start
    print(zlib.crc32(bytes(arguments[0]) + repr(result).encode()), seconds)


if len(sys.argv) > 1:
    run(*sys.argv[1:])
else:
    print(*CASES, sep="\n")
