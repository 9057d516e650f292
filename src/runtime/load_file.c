// Loading by path. It stands alone so that the web binaries, which have no files, leave it out.
#include "onnx/file_source.h"

weft_status weft_load_file(const char *path, const weft_options *options, weft_model **model) {
    weft_options beside = options ? *options : (weft_options){0};
    if (!beside.open_external) {
        beside.open_external = file_source_open_beside;
        beside.user = (void *)path;
    }
    weft_source source;
    *model = NULL;
    TRY(file_source_open(path, &source));
    return weft_load(&source, &beside, model);
}
