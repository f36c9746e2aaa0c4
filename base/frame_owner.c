#include "base/frame_owner.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "common/choice.h"
#include "common/environment.h"

enum subject {
	LIBRARY,  /* the object's base name */
	FUNCTION, /* for code that is linked statically, or inlined from a header */
	SOURCE,	  /* the path of a compiled function's file */
	MODULE,	  /* the path of the object, or of an interpreted function's file */
};

/* The first that matches decides. */
static const struct rule {
	enum frame_owner owner;
	enum subject subject;
	const char *patterns; /* with a blank between them */
} rules[] = {
	{OWNER_TRACER, LIBRARY, COLLECTOR_PREFIX "*"},
	{OWNER_MPI, LIBRARY,
	 "libmpi.so* libmpich* libmpifort* libmpicxx* libmpi_mpifh* libmpi_usempi* libmpi_cxx* "
	 "libmpi_abi* libmpi_cray* libmpi_gnu* libmpi_intel* libmpi_nvidia* libmpi_gtl* "
	 "libmpi_ibm* libopen-pal* libopen-rte* libmca_* mca_*.so libpmi.so* libpmi2.so* libpmix* "
	 "libuc[cmpst].so* libuc[ct]_* libfabric* libpsm2* libpsm_* libibverbs* libmlx5* "
	 "libhcoll* libxpmem* libcxi.so*"},
	{OWNER_MPI, FUNCTION, "MPI::*"},
	{OWNER_GPU, LIBRARY, "libcuda.so* libcudart* libcupti* libnccl* libnvidia-*"},
	{OWNER_GPU, FUNCTION, "__cudart* libcudart_static_* __device_stub_*"},
	{OWNER_GPU, SOURCE, "*/cuda_runtime.h *.stub.c"},
	{OWNER_RUNTIME, LIBRARY,
	 "libc.so* libc-2.* libm.so* libm-2.* libmvec* libpthread[.-]* libdl[.-]* librt[.-]* "
	 "ld-linux* ld-2.* libgcc_s* libstdc++* libc++* libgfortran* libquadmath* libifcore* "
	 "libifport* libimf.* libsvml.* libintlc.* libirc.* libnvf.* libnvc.* libnvcpumath.* "
	 "libflang* libgomp* libomp.* libiomp5.* libnvomp.* [[]*"},
	{OWNER_RUNTIME, FUNCTION, "_start _gfortran_* std::* __gnu_cxx::*"},
	{OWNER_RUNTIME, SOURCE, "*/include/c++/* */include/*bits/* */lib/gcc/*/include/*"},
	{OWNER_INTERPRETER, LIBRARY, "python python[23]* libpython[23]* libffi.so*"},
	{OWNER_INTERPRETER, FUNCTION, "_Py[A-Z_]* PyEval_* PyObject_* PyRun_*"},
	{OWNER_INTERPRETER, MODULE, "*/mpi4py/* <frozen* */pytorch_ranges.py"},
	{OWNER_PACKAGE, LIBRARY, "libtorch* libc10*"},
	{OWNER_PACKAGE, MODULE, "*/site-packages/* */dist-packages/*"},
	{OWNER_INTERPRETER, MODULE, "*/lib/python3* */lib64/python3*"},
};

static bool matches(const char *patterns, const char *text)
{
	char pattern[64];

	for (size_t length; text && *patterns; patterns += length + (patterns[length] == ' ')) {
		length = strcspn(patterns, " ");
		snprintf(pattern, sizeof(pattern), "%.*s", (int)length, patterns);
		if (fnmatch(pattern, text, 0) == 0)
			return true;
	}
	return false;
}

enum frame_owner frame_owner(const char *function, const char *file, const char *object)
{
	bool is_interpreted = file && (!object || has_suffix(file, ".py") || *file == '<');
	const char *subjects[] = {
		[LIBRARY] = object && !is_interpreted ? base_name(object) : NULL,
		[FUNCTION] = is_interpreted ? NULL : function,
		[SOURCE] = is_interpreted ? NULL : file,
		[MODULE] = is_interpreted ? file : object,
	};

	for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
		if (matches(rule->patterns, subjects[rule->subject]))
			return rule->owner;
	/* A mark such as [kernel] has neither. */
	return object || file ? OWNER_PROGRAM : OWNER_RUNTIME;
}

const char *frame_owner_name(enum frame_owner owner)
{
	static const char *const names[] = {
		[OWNER_PROGRAM] = "program", [OWNER_PACKAGE] = "package",
		[OWNER_RUNTIME] = "runtime", [OWNER_INTERPRETER] = "interpreter",
		[OWNER_MPI] = "mpi",	     [OWNER_GPU] = "gpu",
		[OWNER_TRACER] = "tracer",
	};

	return names[owner];
}
