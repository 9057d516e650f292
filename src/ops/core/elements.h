// Elements of any numeric type, by position, for operators that compute in one wide type. Pool
// tasks may use all but read_type_attribute.
#pragma once

#include "graph/graph.h"

void *element_at(const Tensor *tensor, size_t index);

void load_doubles(const Tensor *tensor, size_t first, size_t count, double *values);
void load_floats(const Tensor *tensor, size_t first, size_t count, float *values);
void store_doubles(const Tensor *tensor, size_t first, size_t count, const double *values);
void store_floats(const Tensor *tensor, size_t first, size_t count, const float *values);
void store_double(const Tensor *tensor, size_t index, double value);
void store_int(const Tensor *tensor, size_t index, int64_t value);

// Copies elements between tensors of one type, which may be strings.
void copy_elements(const Tensor *target, size_t to, const Tensor *source, size_t from,
                   size_t count);

// An attribute that numbers an element type. If it is absent, the type is `fallback`.
Status read_type_attribute(Node *node, const char *name, DType fallback, TypeSet allowed,
                           DType *type);
