/* Built twice: the same addresses, with another NAME and another size of frame. */
#ifndef BYTES
#define BYTES 1
#endif

__attribute__((noipa)) static void NAME(void (*callee)(void))
{
	char room[BYTES];

	__asm__ volatile("" : : "r"(room));
	callee();
	__asm__ volatile("");
}

void enter(void (*callee)(void))
{
	NAME(callee);
	__asm__ volatile("");
}
