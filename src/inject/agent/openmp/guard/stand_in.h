/* Makes a libomp that the program did not ask for behave as libgomp would. */
#pragma once

#include "inject/unwind/image.h"

/* Call it once, before `libomp` starts. */
void pw_prepare_stand_in(const pw_image *libomp);
