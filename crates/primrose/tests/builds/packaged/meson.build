project('scaling', 'c', default_options: ['b_lto=true', 'buildtype=debugoptimized'])
executable('main', 'main.c', link_with: static_library('scale', 'scale.c'), install: true)
