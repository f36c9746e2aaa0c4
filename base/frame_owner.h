/* Whose code a frame of a stack is. It is here, and not in model/, since stacks are also trimmed by
 * it while they are recorded. model/frames.h applies it to a report's stacks. */
#pragma once

enum frame_owner {
	OWNER_PROGRAM,	   /* with the libraries that no other owner claims, such as BLAS */
	OWNER_PACKAGE,	   /* an installed Python package, with its compiled parts */
	OWNER_RUNTIME,	   /* the kernel, libc, libm, and the runtimes of C++, Fortran and OpenMP */
	OWNER_INTERPRETER, /* Python with its standard library, mpi4py, and our own script */
	OWNER_MPI,	   /* with its bindings, and the libraries below it */
	OWNER_GPU,	   /* CUDA and NCCL */
	OWNER_TRACER,
};

/* `function` is demangled. `file` and `object` are paths, and may be NULL. */
enum frame_owner frame_owner(const char *function, const char *file, const char *object);

/* The word for it in SQL. */
const char *frame_owner_name(enum frame_owner owner);
