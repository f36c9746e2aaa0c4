/* Puts a function of a test in the place of one that the product calls. */
#pragma once

/* Declares simulated_NAME, which the linker's --wrap=NAME puts in NAME's place, and real_NAME. */
#define REPLACE(name)                                                                              \
	__typeof__(name) simulated_##name __asm__("__wrap_" #name);                                \
	__typeof__(name) real_##name __asm__("__real_" #name)
