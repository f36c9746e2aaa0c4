executable('generate-run', 'generate.c', '../../trace/arguments.c', dependencies: tracer)
