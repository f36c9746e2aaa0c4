# Only headers are needed: CUPTI and the driver are found at run time.
toolkit_homes = [get_option('toolkit')]
if get_option('toolkit') == ''
  nvcc = find_program('nvcc', required: false)
  toolkit_homes = [run_command('printenv', 'CUDA_HOME', check: false).stdout().strip()]
  toolkit_homes += nvcc.found() ? [fs.parent(fs.parent(nvcc.full_path()))] : []
  toolkit_homes += ['/usr/local/cuda', meson.project_source_root() / 'build-deps/cuda', '/usr']
endif

toolkit = ''
foreach home : get_option('cuda').disabled() ? [] : toolkit_homes
  cuda_includes = []
  foreach folder : ['include', 'extras/CUPTI/include', 'targets/x86_64-linux/include',
                    'targets/sbsa-linux/include']
    if home != '' and fs.is_dir(home / folder)
      cuda_includes += ['-idirafter', home / folder]
      if fs.exists(home / folder / 'driver_types.h')
        driver_types = home / folder / 'driver_types.h'
      endif
    endif
  endforeach
  # The newest thing that we use, from CUDA 12.0.
  if cuda_includes != [] and cc.has_header_symbol('cupti.h', 'cuKernelGetAttribute',
                                                   args: cuda_includes)
    toolkit = home
    break
  endif
endforeach

# `trace doctor` uses this too.
cupti_search = declare_dependency(
  link_with: static_library('cupti_search', files('cupti_search.c'),
    link_with: common,
    c_args: '-DBUILD_TOOLKIT="@0@"'.format(toolkit),
    include_directories: top,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
)

if toolkit != ''
  runtime_errors = custom_target('runtime_errors',
    input: driver_types,
    output: 'runtime_errors.h',
    command: [python, '-B', files('runtime_errors.py'), '@INPUT@'],
    capture: true,
  )
  # For its demangler alone. Loading a libstdc++ could displace the one that the program needs.
  demangler = declare_dependency(
    dependencies: cc.find_library('supc++', static: true, required: false),
    link_args: ['-Wl,-u,__cxa_demangle', '-Wl,--exclude-libs,ALL'],
  )
  # The driver's code drives ours out of the caches at each launch, so a launch's path, which runs
  # through many files, must be short and in one piece.
  lto = cc.get_id() == 'gcc' ? ['-flto'] : []
  cuda_library = shared_library('trace-cuda',
    files('activities.c', 'api.c', 'arguments.c', 'backtraces.c', 'calls.c', 'cupti_clock.c',
      'devices.c', 'errors.c', 'graph_nodes.c', 'injection.c', 'kernel_names.c',
      'ledger.c', 'libraries.c'),
    runtime_errors,
    dependencies: [core, sites, demangler, cupti_search,
      declare_dependency(compile_args: cuda_includes + lto, link_args: lto)],
    kwargs: collector_settings,
  )
  shared_library('trace-cuda-entry', 'entry.c', link_with: cuda_library, kwargs: entry_settings)
elif get_option('cuda').enabled()
  error('no headers of CUDA and CUPTI 12 or later were found; name a toolkit with -Dtoolkit=DIR')
endif

summary('CUDA', toolkit != '' ? 'with the headers in ' + toolkit
  : 'left out, for want of the headers of CUDA and CUPTI 12 or later (-Dtoolkit=DIR)',
  section: 'Collectors')
