// A library whose busy function is in the namespace that -DSPACE names.
namespace SPACE
{
template <typename Number> __attribute__((noinline)) void spin(int steps)
{
	volatile Number sink = 0;

	while (steps--)
		sink = sink + 1;
}
} // namespace SPACE

extern "C" void plugin_work()
{
	static volatile int steps = 100000;

	SPACE::spin<double>(steps);
}
