// Sources over files, for the builds that have a file system.
#pragma once

#include "base/status.h"

Status file_source_open(const char *path, weft_source *source);

// An `open_external` callback whose `user` is the model's path. It opens only files inside the
// model's folder or, when the model is a link, inside the folder of the file that it links to.
Status file_source_open_beside(void *model_path, const char *location, weft_source *source);
