#include "ops/weft/domain.h"

Status check_vector(const Call *call, int index, TypeSet types) {
    REQUIRE(is_present(call->in[index]), "input %d is missing", index);
    TRY(check_type(call, index, types));
    return check_rank(call, index, 1, 1);
}

Shape with_rows(const Shape *shape, size_t rows) {
    Shape result = *shape;
    result.dims[0] = (int64_t)rows;
    return result;
}

Status read_index(const Tensor *tensor, size_t position, size_t limit, size_t *index) {
    int64_t value = index_at(tensor, position);
    REQUIRE((uint64_t)value < limit, "index %lld at position %zu is not in [0, %zu)",
            (long long)value, position, limit);
    *index = (size_t)value;
    return OK;
}

Status reserve_segments(Call *call, size_t count, size_t *offset) {
    return reserve_scratch(call, count, sizeof(Segment), offset);
}

Status segments_by_lengths(const Tensor *lengths, size_t total, bool is_exact, Segment *segments) {
    size_t count = tensor_count(lengths);
    uint32_t end = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t length = index_at(lengths, i);
        REQUIRE((uint64_t)length <= total - end,
                "segment %zu has length %lld, where %zu positions are left", i, (long long)length,
                total - end);
        segments[i] = (Segment){end, end + (uint32_t)length};
        end = segments[i].end;
    }
    REQUIRE(!is_exact || end == total, "the lengths add up to %u, not %zu", end, total);
    return OK;
}

Status segments_by_offsets(const Tensor *offsets, size_t total, size_t count, Segment *segments) {
    size_t offset_count = tensor_count(offsets);
    int64_t begin = offset_count ? index_at(offsets, 0) : 0;
    REQUIRE(begin == 0, "the offsets start at %lld, not 0", (long long)begin);
    for (size_t i = 0; i < count; i++) {
        int64_t end = i + 1 < offset_count ? index_at(offsets, i + 1) : (int64_t)total;
        REQUIRE(end >= begin && end <= (int64_t)total,
                "segment %zu runs from offset %lld to %lld, among %zu positions", i,
                (long long)begin, (long long)end, total);
        segments[i] = (Segment){(uint32_t)begin, (uint32_t)end};
        begin = end;
    }
    return OK;
}
