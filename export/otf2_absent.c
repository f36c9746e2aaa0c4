/* Stands in for the OTF2 export in a build without libotf2. */
#include "base/failure.h"
#include "export/formats.h"

int otf2_write(const struct tracks *tracks, const char *folder, const char *name)
{
	(void)tracks;
	(void)folder;
	(void)name;
	return fail("this trace was built without libotf2; install version 3 and build it again");
}
