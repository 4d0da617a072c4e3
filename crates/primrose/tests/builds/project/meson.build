project('kernel', 'c', 'cpp')

compiler = meson.get_compiler('c')
configure_file(output: 'answers.h', configuration: {
  'COMPILER': compiler.get_id() + compiler.version(),
  'LINKER': compiler.get_linker_id(),
  'RUNS': compiler.run('int main(void) { return 7; }').returncode(),
  'LONG': compiler.sizeof('long'),
  'OPTION': compiler.has_argument('-fno-such-option'),
  'VERSIONS': compiler.links(files('versions.c')),
})

kernel = shared_library('kernel', 'lib/kernel.c', 'lib/order.cc')
test('program', executable('program', 'tool/main.c', include_directories: 'lib', link_with: kernel))
