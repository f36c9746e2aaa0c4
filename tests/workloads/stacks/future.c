/* What a sampler sees of a CPython whose version does not exist yet. */
#include <unistd.h>

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096];
char PyCode_Type[512];

__attribute__((noinline)) void _PyEval_EvalFrameDefault(void)
{
	usleep(300 * 1000);
	__asm__ volatile("");
}

int main(void)
{
	_PyEval_EvalFrameDefault();
	return 0;
}
