executable('generate-run', 'generate.c', '../../../cli/arguments.c', dependencies: report)
