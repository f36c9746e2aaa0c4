/* For lines.py: functions that differ only in their names, so that a sample's machine code tells
 * which line of Python it must have. */
#define SPINNER(name)                                                                              \
	void name(int turns)                                                                       \
	{                                                                                          \
		for (volatile int turn = 0; turn < turns; turn++)                                  \
			continue;                                                                  \
		__asm__ volatile("# " #name);                                                      \
	}

SPINNER(spin_a)
SPINNER(spin_b)
SPINNER(spin_c)
SPINNER(spin_d)
SPINNER(spin_e)
SPINNER(spin_f)
