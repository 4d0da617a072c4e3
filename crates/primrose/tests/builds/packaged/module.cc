// It is C++, so that it loads only if the C++ compiler linked it.
#include <Python.h>
#include <vector>

extern "C" void scale(int *to, const int *from, int by, int count);

static PyObject *last(PyObject *, PyObject *number) {
  const int count = PyLong_AsLong(number);
  std::vector<int> from(count, 2), to(count);
  scale(to.data(), from.data(), count, count);
  return PyLong_FromLong(to.back());
}

static PyMethodDef methods[] = {{"last", last, METH_O, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "scaling", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_scaling() { return PyModule_Create(&definition); }
