/* Changes where a loaded file finds a symbol. */
#pragma once

#include "inject/unwind/image.h"

/* `slot` is one that pw_image_visit_references() gave for `image`. */
void pw_redirect(const pw_image *image, uint64_t slot, const void *address);
