# cython: boundscheck=False, wraparound=False, cdivision=True, language_level=3
"""Loops over typed memory views, as numerical packages write them."""
from libc.math cimport ceil, fabs
from libc.stdint cimport int16_t, int64_t, uint8_t


def wrap_angles(double[::1] out, double[::1] angles, double period):
    cdef Py_ssize_t i
    for i in range(angles.shape[0]):
        out[i] = angles[i] - period * ceil(angles[i] / period - 0.5)


def smoothstep(float[::1] out, float[::1] values):
    cdef Py_ssize_t i
    cdef float t, six = 6, fifteen = 15, ten = 10
    with nogil:
        for i in range(values.shape[0]):
            t = values[i]
            out[i] = t * t * t * (t * (t * six - fifteen) + ten)


def amplify(int16_t[::1] out, int16_t[::1] samples, int gain):
    cdef Py_ssize_t i
    for i in range(samples.shape[0]):
        out[i] = max(-32768, min(32767, (samples[i] * gain) >> 8))


def blend(uint8_t[::1] out, uint8_t[::1] front, uint8_t[::1] back, uint8_t alpha):
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            out[i] = (front[i] * alpha + back[i] * (255 - alpha) + 128) >> 8


def count_between(int[::1] values, int low, int high):
    cdef Py_ssize_t i
    cdef int64_t count = 0
    for i in range(values.shape[0]):
        count += (values[i] >= low) & (values[i] < high)
    return count


def diffuse(double[:, ::1] out, double[:, ::1] grid, double rate):
    cdef Py_ssize_t y, x
    for y in range(1, grid.shape[0] - 1):
        for x in range(1, grid.shape[1] - 1):
            out[y, x] = grid[y, x] + rate * (
                grid[y - 1, x] + grid[y + 1, x] + grid[y, x - 1] + grid[y, x + 1] - 4 * grid[y, x])


def distances(double[::1] out, double[:] xs, double[:] ys, double x, double y):
    """These views may have any stride."""
    cdef Py_ssize_t i
    for i in range(out.shape[0]):
        out[i] = fabs(xs[i] - x) + fabs(ys[i] - y)
