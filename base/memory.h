/* Allocation in the tracer's own processes, which end with a message when memory runs out.
 * Collectors cannot do that, and never use this. */
#pragma once

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

/* Frees a pointer when its variable goes out of scope. */
#define AUTO_FREE __attribute__((cleanup(free_indirectly)))

static inline void free_indirectly(void *variable)
{
	free(*(void **)variable);
}

/* Returns `pointer`, unless it is NULL. */
void *must_have(void *pointer) __attribute__((returns_nonnull));

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* NULL for NULL. */
char *copy_text(const char *text);

char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* A growing array; all zeros is an empty one. */
#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/* Returns `items` with room for `count` of them. New room is zeroed. */
void *vector_grow(void *items, size_t *capacity, size_t count, size_t size)
	__attribute__((returns_nonnull));

#define vector_reserve(vector, wanted)                                                             \
	((vector)->items = vector_grow((vector)->items, &(vector)->capacity, (wanted),             \
				       sizeof(__typeof__(*(vector)->items))))

/* The new last item, to be assigned: *vector_push(&list) = item. */
#define vector_push(vector)                                                                        \
	(vector_reserve(vector, (vector)->count + 1), &(vector)->items[(vector)->count++])

#define vector_for_each(item, vector)                                                              \
	for (__typeof__(*(vector)->items) *(item) = (vector)->items;                               \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* Texts that the list owns. A NULL follows the last, as in argv. */
typedef VECTOR(char *) text_list;

/* Takes over `text`. */
void text_list_add(text_list *list, char *text);
void text_list_free(text_list *list);
