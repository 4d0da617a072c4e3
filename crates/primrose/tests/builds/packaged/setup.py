from setuptools import Extension, setup

setup(ext_modules=[Extension("scaling", ["module.cc", "scale.c"])], packages=[])
