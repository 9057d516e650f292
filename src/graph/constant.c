#include "graph/constant.h"

#include <string.h>

#include "base/convert.h"
#include "graph/module.h"

// A constant may have a pack for each of very many uses. Past this, a duplicate beats a search.
enum { PACKS_SEARCHED = 32 };

typedef struct Pack {
    PackFormat format;
    void *bytes;
    struct Pack *next;
    max_align_t key[];
} Pack;

Status constant_create_lazy(Module *module, DType type, const Shape *shape,
                            const weft_source *source, uint64_t offset, Constant **constant) {
    TRY(shape_check(shape, type));
    TRY_ALLOC(*constant = arena_alloc(&module->arena, 1, sizeof(Constant)));
    **constant = (Constant){
        .tensor = {.kind = WEFT_TENSOR, .type = type, .shape = *shape, .buffer = &constant_buffer},
        .source = source,
        .offset = offset,
        .next = module->constants,
    };
    module->constants = *constant;
    return OK;
}

Status constant_create(Module *module, DType type, const Shape *shape, Constant **constant) {
    TRY(constant_create_lazy(module, type, shape, NULL, 0, constant));
    TRY_ALLOC((*constant)->tensor.data = mem_zeroed(shape_count(shape), dtype_size(type)));
    return OK;
}

Status constant_reshape(Module *module, const Constant *original, const Shape *shape,
                        Constant **constant) {
    DType type = original->tensor.type;
    if (original->source) {
        return constant_create_lazy(module, type, shape, original->source, original->offset,
                                    constant);
    }
    TRY(constant_create(module, type, shape, constant));
    return constant_read(original, 0, shape_count(shape), (*constant)->tensor.data);
}

static Status read_bytes(const Constant *constant, uint64_t start, size_t size, void *bytes) {
    return constant->source->read(constant->source->user, constant->offset + start, size, bytes);
}

static Status read_packed(const Constant *constant, size_t first, size_t count, uint8_t *elements) {
    DType type = constant->tensor.type;
    size_t per_byte = 8 / (size_t)dtype_bits(type);
    size_t skipped = first % per_byte;
    if (skipped) {
        uint8_t shared[8];
        size_t taken = MIN(count, per_byte - skipped);
        TRY(read_bytes(constant, first / per_byte, 1, shared));
        unpack_bits(type, shared, shared, per_byte);
        memcpy(elements, shared + skipped, taken);
        first += taken;
        count -= taken;
        elements += taken;
    }
    TRY(read_bytes(constant, first / per_byte, divide_up(count, per_byte), elements));
    unpack_bits(type, elements, elements, count);
    return OK;
}

Status constant_read(const Constant *constant, size_t first, size_t count, void *elements) {
    const Tensor *tensor = &constant->tensor;
    size_t size = dtype_size(tensor->type);
    if (count == 0) {
        return OK;
    }
    if (tensor->data) {
        memcpy(elements, (const char *)tensor->data + first * size, count * size);
        return OK;
    }
    if (dtype_bits(tensor->type) < 8) {
        return read_packed(constant, first, count, elements);
    }
    TRY(read_bytes(constant, (uint64_t)first * size, count * size, elements));
    if (tensor->type == WEFT_BOOL) {
        // Operators rely on a bool being 0 or 1.
        convert(WEFT_UINT8, elements, WEFT_BOOL, elements, count);
    }
    return OK;
}

Status constant_read_as(const Constant *constant, size_t first, size_t count, DType type,
                        void *elements) {
    DType stored = constant->tensor.type;
    if (stored == type) {
        return constant_read(constant, first, count, elements);
    }
    REQUIRE(stored != WEFT_STRING, "expected numbers, got a constant of strings");
    uint64_t piece[2048];
    size_t step = sizeof piece / dtype_size(stored);
    for (size_t done = 0; done < count; done += step) {
        size_t length = MIN(step, count - done);
        TRY(constant_read(constant, first + done, length, piece));
        convert(stored, piece, type, (char *)elements + done * dtype_size(type), length);
    }
    return OK;
}

Status constant_load(Constant *constant) {
    Tensor *tensor = &constant->tensor;
    if (tensor->data) {
        return OK;
    }
    void *data = mem_alloc(tensor_count(tensor), dtype_size(tensor->type));
    TRY_ALLOC(data);
    Status status = constant_read(constant, 0, tensor_count(tensor), data);
    if (status == OK) {
        tensor->data = data;
    } else {
        mem_free(data);
    }
    return status;
}

void constant_unload(Constant *constant) {
    mem_free(constant->tensor.data);
    constant->tensor.data = NULL;
}

static bool same_format(const PackFormat *a, const PackFormat *b) {
    return a->fill == b->fill && a->size == b->size && a->key_size == b->key_size &&
           (a->key_size == 0 || memcmp(a->key, b->key, a->key_size) == 0);
}

static void free_pack(Pack *pack) {
    mem_free(pack->bytes);
    mem_free(pack);
}

Status constant_pack(Constant *constant, const PackFormat *format, const void **packed) {
    const Pack *known = constant->packs;
    for (int i = 0; known && i < PACKS_SEARCHED; i++, known = known->next) {
        if (same_format(&known->format, format)) {
            *packed = known->bytes;
            return OK;
        }
    }
    Pack *pack = mem_alloc(sizeof(Pack) + format->key_size, 1);
    TRY_ALLOC(pack);
    *pack =
        (Pack){.format = *format, .bytes = mem_zeroed(format->size, 1), .next = constant->packs};
    if (format->key_size) {
        pack->format.key = memcpy(pack->key, format->key, format->key_size);
    }
    Status status =
        pack->bytes ? format->fill(constant, format->key, pack->bytes) : WEFT_OUT_OF_MEMORY;
    if (status != OK) {
        free_pack(pack);
        return status;
    }
    constant->packs = pack;
    *packed = pack->bytes;
    return OK;
}

void constant_free_packs(Constant *constant) {
    while (constant->packs) {
        Pack *pack = constant->packs;
        constant->packs = pack->next;
        free_pack(pack);
    }
}
