/* An observer of PyTorch's RecordFunction, which ATen/record_function.h declares.
 *
 * PyTorch's own emit_nvtx() would start CUDA, and is the one profiler that a thread may have. An
 * observer is one of many, and sees all threads. This file speaks the C++ ABI of PyTorch 2, so that
 * one build serves every release.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/core/labels.h"
#include "collectors/core/object.h"
#include "collectors/pytorch/pytorch.h"
#include "record_writers.h"

enum scope {
	SCOPE_OPERATOR = 0,
	SCOPE_BACKWARD_NODE = 1,
	SCOPE_SCRIPT_FUNCTION = 2,
	SCOPE_USER = 7,
	SCOPE_COUNT = 10,
};

struct record_function;

/* An at::ObserverContext. PyTorch deletes it through the second of its virtual functions. */
struct context {
	void (*const *virtual_functions)(struct context *);
	event_ref range;
};

/* An at::RecordFunctionCallback. */
struct callback {
	struct context **(*start)(struct context **result, const struct record_function *function);
	void (*end)(const struct record_function *function, struct context *context);
	double sampling_probability;
	bool scopes[SCOPE_COUNT];
	bool needs_inputs;
	bool other_needs[29]; /* with room for those of later releases */
};

/* A std::vector<int64_t>, and a std::vector of those. */
struct sizes {
	int64_t *first, *end, *capacity;
};

struct inputs {
	struct sizes *first, *end, *capacity;
};

static struct {
	const char *(*name)(const struct record_function *function);
	bool (*is_async)(const struct record_function *function);
	struct inputs (*input_sizes)(const struct record_function *function, bool flattens_lists);
	void (*delete)(void *memory);
} torch;

event_ref trace_pytorch_begin(const char *name)
{
	event_ref range = record_pytorch_function(TEXT(name));

	trace_core_label_add(range);
	return range;
}

void trace_pytorch_end(event_ref range)
{
	event_end(range);
	trace_core_label_remove(range);
}

/* Returns false if the text has no room. */
static bool write_shapes(struct inputs inputs, char *text, size_t room)
{
	enum {
		MOST_FOR_A_SIZE = 32
	};
	char *end = stpcpy(text, "[");

	for (const struct sizes *input = inputs.first; input < inputs.end; input++) {
		if ((size_t)(end - text) +
			    MOST_FOR_A_SIZE * (size_t)(input->end - input->first + 1) >
		    room)
			return false;
		end = stpcpy(end, input == inputs.first ? "[" : ",[");
		for (const int64_t *size = input->first; size < input->end; size++)
			end += sprintf(end, size == input->first ? "%lld" : ",%lld",
				       (long long)*size);
		end = stpcpy(end, "]");
	}
	stpcpy(end, "]");
	return true;
}

static void add_shapes(event_ref range, struct inputs inputs)
{
	char text[4096];

	if (write_shapes(inputs, text, sizeof(text)))
		record_pytorch_shapes(range, (struct record_pytorch_shapes){TEXT(text)});
	for (struct sizes *input = inputs.first; input < inputs.end; input++)
		torch.delete(input->first);
	torch.delete(inputs.first);
}

static void delete_context(struct context *context)
{
	free(context);
}

static struct context *begin(const struct record_function *function, bool is_operator)
{
	static void (*const destructors[])(struct context *) = {NULL, delete_context};

	if (!capture_is_on())
		return NULL;

	int saved_errno = errno;
	bool has_shapes = is_operator && torch.input_sizes;
	/* First, since it may throw, which PyTorch catches. */
	struct inputs inputs = has_shapes ? torch.input_sizes(function, false) : (struct inputs){0};
	struct context *context = malloc(sizeof(*context));
	struct text name = TEXT(torch.name(function));
	event_ref range = 0;

	if (!context) {
		trace_core_count_dropped();
	} else if (torch.is_async(function)) {
		range = record_pytorch_async(name);
	} else {
		range = is_operator ? record_pytorch_operator(name) : record_pytorch_function(name);
		trace_core_label_add(range);
	}
	if (context)
		*context = (struct context){destructors, range};
	if (has_shapes)
		add_shapes(range, inputs);
	errno = saved_errno;
	return context;
}

/* These return a std::unique_ptr. On x86-64 its place is a hidden first argument. */
static struct context **on_operator(struct context **result, const struct record_function *function)
{
	*result = begin(function, true);
	return result;
}

static struct context **on_function(struct context **result, const struct record_function *function)
{
	*result = begin(function, false);
	return result;
}

static void on_end(const struct record_function *function, struct context *context)
{
	(void)function;
	if (context)
		trace_pytorch_end(context->range);
}

static bool add_observers(void)
{
	uint64_t (*add)(struct callback) =
		object_find("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");

	torch.name = object_find("_ZNK2at14RecordFunction4nameEv");
	torch.is_async = object_find("_ZNK2at14RecordFunction7isAsyncEv");
	torch.delete = object_find("_ZdlPv");
	if (!add || !torch.name || !torch.is_async || !torch.delete)
		return false;
	if (trace_core_has_option(OPTION_PYTORCH_SHAPES)) {
		torch.input_sizes =
			object_find("_ZN5torch8profiler4impl10inputSizesERKN2at14RecordFunctionEb");
		if (!torch.input_sizes)
			trace_pytorch_give_up("this release does not tell the sizes of inputs");
	}
	add((struct callback){on_function, on_end, 1, .scopes[SCOPE_USER] = true});
	if (trace_core_has_option(OPTION_PYTORCH_OPERATORS))
		add((struct callback){on_operator, on_end, 1,
				      .scopes = {[SCOPE_OPERATOR] = true,
						 [SCOPE_BACKWARD_NODE] = true,
						 [SCOPE_SCRIPT_FUNCTION] = true},
				      .needs_inputs = torch.input_sizes});
	return true;
}

bool trace_pytorch_observe(void)
{
#if defined(__x86_64__)
	const bool knows_abi = true;
#else
	const bool knows_abi = false;
#endif

	if (!knows_abi || !add_observers())
		trace_pytorch_give_up("operators, optimisers and loaders need a shared libtorch on "
				      "x86-64");
	return trace_core_has_option(OPTION_PYTORCH_FUNCTIONS) ||
	       !trace_core_has_option(OPTION_PYTORCH_OPERATORS);
}
