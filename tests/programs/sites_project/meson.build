project('sites', 'c', 'cpp', default_options: ['werror=true'])

executable('program', 'main.cc',
	link_with: [static_library('archive', 'archive.cc'), shared_library('library', 'library.c')])
