#include "ops/text/unicode.h"

// `span` capitals from `upper` on match as many small letters from `lower` on. Where the two
// differ by one, capitals and small letters alternate, so only every other code is a capital.
typedef struct {
    uint32_t upper;
    uint32_t lower : 24;
    uint32_t span : 8;
} CaseRun;

// The one-to-one case mappings of Unicode 14: those that hold both ways, and then the others.
static const CaseRun paired[] = {
    {0x41, 0x61, 26},       {0xC0, 0xE0, 23},       {0xD8, 0xF8, 7},        {0x100, 0x101, 47},
    {0x132, 0x133, 5},      {0x139, 0x13A, 15},     {0x14A, 0x14B, 45},     {0x178, 0xFF, 1},
    {0x179, 0x17A, 5},      {0x181, 0x253, 1},      {0x182, 0x183, 3},      {0x186, 0x254, 1},
    {0x187, 0x188, 1},      {0x189, 0x256, 2},      {0x18B, 0x18C, 1},      {0x18E, 0x1DD, 1},
    {0x18F, 0x259, 1},      {0x190, 0x25B, 1},      {0x191, 0x192, 1},      {0x193, 0x260, 1},
    {0x194, 0x263, 1},      {0x196, 0x269, 1},      {0x197, 0x268, 1},      {0x198, 0x199, 1},
    {0x19C, 0x26F, 1},      {0x19D, 0x272, 1},      {0x19F, 0x275, 1},      {0x1A0, 0x1A1, 5},
    {0x1A6, 0x280, 1},      {0x1A7, 0x1A8, 1},      {0x1A9, 0x283, 1},      {0x1AC, 0x1AD, 1},
    {0x1AE, 0x288, 1},      {0x1AF, 0x1B0, 1},      {0x1B1, 0x28A, 2},      {0x1B3, 0x1B4, 3},
    {0x1B7, 0x292, 1},      {0x1B8, 0x1B9, 1},      {0x1BC, 0x1BD, 1},      {0x1C4, 0x1C6, 1},
    {0x1C7, 0x1C9, 1},      {0x1CA, 0x1CC, 1},      {0x1CD, 0x1CE, 15},     {0x1DE, 0x1DF, 17},
    {0x1F1, 0x1F3, 1},      {0x1F4, 0x1F5, 1},      {0x1F6, 0x195, 1},      {0x1F7, 0x1BF, 1},
    {0x1F8, 0x1F9, 39},     {0x220, 0x19E, 1},      {0x222, 0x223, 17},     {0x23A, 0x2C65, 1},
    {0x23B, 0x23C, 1},      {0x23D, 0x19A, 1},      {0x23E, 0x2C66, 1},     {0x241, 0x242, 1},
    {0x243, 0x180, 1},      {0x244, 0x289, 1},      {0x245, 0x28C, 1},      {0x246, 0x247, 9},
    {0x370, 0x371, 3},      {0x376, 0x377, 1},      {0x37F, 0x3F3, 1},      {0x386, 0x3AC, 1},
    {0x388, 0x3AD, 3},      {0x38C, 0x3CC, 1},      {0x38E, 0x3CD, 2},      {0x391, 0x3B1, 17},
    {0x3A3, 0x3C3, 9},      {0x3CF, 0x3D7, 1},      {0x3D8, 0x3D9, 23},     {0x3F7, 0x3F8, 1},
    {0x3F9, 0x3F2, 1},      {0x3FA, 0x3FB, 1},      {0x3FD, 0x37B, 3},      {0x400, 0x450, 16},
    {0x410, 0x430, 32},     {0x460, 0x461, 33},     {0x48A, 0x48B, 53},     {0x4C0, 0x4CF, 1},
    {0x4C1, 0x4C2, 13},     {0x4D0, 0x4D1, 95},     {0x531, 0x561, 38},     {0x10A0, 0x2D00, 38},
    {0x10C7, 0x2D27, 1},    {0x10CD, 0x2D2D, 1},    {0x13A0, 0xAB70, 80},   {0x13F0, 0x13F8, 6},
    {0x1C90, 0x10D0, 43},   {0x1CBD, 0x10FD, 3},    {0x1E00, 0x1E01, 149},  {0x1EA0, 0x1EA1, 95},
    {0x1F08, 0x1F00, 8},    {0x1F18, 0x1F10, 6},    {0x1F28, 0x1F20, 8},    {0x1F38, 0x1F30, 8},
    {0x1F48, 0x1F40, 6},    {0x1F59, 0x1F51, 1},    {0x1F5B, 0x1F53, 1},    {0x1F5D, 0x1F55, 1},
    {0x1F5F, 0x1F57, 1},    {0x1F68, 0x1F60, 8},    {0x1F88, 0x1F80, 8},    {0x1F98, 0x1F90, 8},
    {0x1FA8, 0x1FA0, 8},    {0x1FB8, 0x1FB0, 2},    {0x1FBA, 0x1F70, 2},    {0x1FBC, 0x1FB3, 1},
    {0x1FC8, 0x1F72, 4},    {0x1FCC, 0x1FC3, 1},    {0x1FD8, 0x1FD0, 2},    {0x1FDA, 0x1F76, 2},
    {0x1FE8, 0x1FE0, 2},    {0x1FEA, 0x1F7A, 2},    {0x1FEC, 0x1FE5, 1},    {0x1FF8, 0x1F78, 2},
    {0x1FFA, 0x1F7C, 2},    {0x1FFC, 0x1FF3, 1},    {0x2132, 0x214E, 1},    {0x2160, 0x2170, 16},
    {0x2183, 0x2184, 1},    {0x24B6, 0x24D0, 26},   {0x2C00, 0x2C30, 48},   {0x2C60, 0x2C61, 1},
    {0x2C62, 0x26B, 1},     {0x2C63, 0x1D7D, 1},    {0x2C64, 0x27D, 1},     {0x2C67, 0x2C68, 5},
    {0x2C6D, 0x251, 1},     {0x2C6E, 0x271, 1},     {0x2C6F, 0x250, 1},     {0x2C70, 0x252, 1},
    {0x2C72, 0x2C73, 1},    {0x2C75, 0x2C76, 1},    {0x2C7E, 0x23F, 2},     {0x2C80, 0x2C81, 99},
    {0x2CEB, 0x2CEC, 3},    {0x2CF2, 0x2CF3, 1},    {0xA640, 0xA641, 45},   {0xA680, 0xA681, 27},
    {0xA722, 0xA723, 13},   {0xA732, 0xA733, 61},   {0xA779, 0xA77A, 3},    {0xA77D, 0x1D79, 1},
    {0xA77E, 0xA77F, 9},    {0xA78B, 0xA78C, 1},    {0xA78D, 0x265, 1},     {0xA790, 0xA791, 3},
    {0xA796, 0xA797, 19},   {0xA7AA, 0x266, 1},     {0xA7AB, 0x25C, 1},     {0xA7AC, 0x261, 1},
    {0xA7AD, 0x26C, 1},     {0xA7AE, 0x26A, 1},     {0xA7B0, 0x29E, 1},     {0xA7B1, 0x287, 1},
    {0xA7B2, 0x29D, 1},     {0xA7B3, 0xAB53, 1},    {0xA7B4, 0xA7B5, 15},   {0xA7C4, 0xA794, 1},
    {0xA7C5, 0x282, 1},     {0xA7C6, 0x1D8E, 1},    {0xA7C7, 0xA7C8, 3},    {0xA7D0, 0xA7D1, 1},
    {0xA7D6, 0xA7D7, 3},    {0xA7F5, 0xA7F6, 1},    {0xFF21, 0xFF41, 26},   {0x10400, 0x10428, 40},
    {0x104B0, 0x104D8, 36}, {0x10570, 0x10597, 11}, {0x1057C, 0x105A3, 15}, {0x1058C, 0x105B3, 7},
    {0x10594, 0x105BB, 2},  {0x10C80, 0x10CC0, 51}, {0x118A0, 0x118C0, 32}, {0x16E40, 0x16E60, 32},
    {0x1E900, 0x1E922, 34},
};
static const CaseRun only_to_lower[] = {
    {0x130, 0x69, 1},  {0x1C5, 0x1C6, 1}, {0x1C8, 0x1C9, 1},  {0x1CB, 0x1CC, 1}, {0x1F2, 0x1F3, 1},
    {0x3F4, 0x3B8, 1}, {0x1E9E, 0xDF, 1}, {0x2126, 0x3C9, 1}, {0x212A, 0x6B, 1}, {0x212B, 0xE5, 1},
};
static const CaseRun only_to_upper[] = {
    {0x49, 0x131, 1},    {0x53, 0x17F, 1},    {0x1C4, 0x1C5, 1},  {0x1C7, 0x1C8, 1},
    {0x1CA, 0x1CB, 1},   {0x1F1, 0x1F2, 1},   {0x392, 0x3D0, 1},  {0x395, 0x3F5, 1},
    {0x398, 0x3D1, 1},   {0x399, 0x345, 1},   {0x399, 0x1FBE, 1}, {0x39A, 0x3F0, 1},
    {0x39C, 0xB5, 1},    {0x3A0, 0x3D6, 1},   {0x3A1, 0x3F1, 1},  {0x3A3, 0x3C2, 1},
    {0x3A6, 0x3D5, 1},   {0x412, 0x1C80, 1},  {0x414, 0x1C81, 1}, {0x41E, 0x1C82, 1},
    {0x421, 0x1C83, 2},  {0x422, 0x1C85, 1},  {0x42A, 0x1C86, 1}, {0x462, 0x1C87, 1},
    {0x1E60, 0x1E9B, 1}, {0xA64A, 0x1C88, 1},
};

static uint32_t map_case(const CaseRun *runs, size_t count, uint32_t code, bool to_upper) {
    for (const CaseRun *run = runs; run < runs + count; run++) {
        uint32_t offset = code - (to_upper ? run->lower : run->upper);
        if (offset < run->span && (run->lower != run->upper + 1U || offset % 2 == 0)) {
            return (to_upper ? run->upper : run->lower) + offset;
        }
    }
    return code;
}

static inline __attribute__((always_inline)) uint32_t ascii_case(uint32_t code, bool to_upper) {
    return code - (to_upper ? 'a' : 'A') < 26 ? code ^ ('a' - 'A') : code;
}

uint32_t unicode_lower(uint32_t code) {
    if (code < 0x80) {
        return ascii_case(code, false);
    }
    uint32_t mapped = map_case(paired, COUNT_OF(paired), code, false);
    return mapped != code ? mapped : map_case(only_to_lower, COUNT_OF(only_to_lower), code, false);
}

uint32_t unicode_upper(uint32_t code) {
    if (code < 0x80) {
        return ascii_case(code, true);
    }
    uint32_t mapped = map_case(paired, COUNT_OF(paired), code, true);
    return mapped != code ? mapped : map_case(only_to_upper, COUNT_OF(only_to_upper), code, true);
}

uint32_t utf8_next(String text, size_t *position) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text.data + *position;
    size_t left = text.size - (*position)++;
    if (bytes[0] < 0x80) {
        return bytes[0];
    }
    size_t tail = (size_t)(bytes[0] >= 0xC0) + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    if (tail == 0 || tail >= left || bytes[0] >= 0xF8) {
        return NOT_UNICODE;
    }
    uint32_t code = bytes[0] & (0x3FU >> tail);
    for (size_t i = 1; i <= tail; i++) {
        if ((bytes[i] & 0xC0) != 0x80) {
            return NOT_UNICODE;
        }
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    if (code < least[tail] || code > LAST_UNICODE || (code >= 0xD800 && code <= 0xDFFF)) {
        return NOT_UNICODE;
    }
    *position += tail;
    return code;
}

// Writes up to four bytes, and gives their number.
static size_t utf8_put(char *bytes, uint32_t code) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    size_t tail = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = tail; i > 0; i--) {
        bytes[i] = (char)(0x80 | (code & 0x3F));
        code >>= 6;
    }
    bytes[0] = (char)(leads[tail] | code);
    return tail + 1;
}

Status utf8_check(String text) {
    for (size_t position = 0; position < text.size;) {
        if ((uint8_t)text.data[position] < 0x80) {
            position++;
        } else {
            REQUIRE(utf8_next(text, &position) != NOT_UNICODE, "byte %zu of a string is not UTF-8",
                    position - 1);
        }
    }
    return OK;
}

Status utf8_change_case(Arena *arena, String text, bool to_upper, String *changed) {
    TRY(utf8_check(text));
    // No letter's other case is more than half as long again.
    char *bytes = arena_alloc(arena, (uint64_t)text.size + text.size / 2, 1);
    TRY_ALLOC(bytes);
    size_t size = 0;
    for (size_t position = 0; position < text.size;) {
        uint32_t code = (uint8_t)text.data[position];
        if (code < 0x80) {
            bytes[size++] = (char)ascii_case(code, to_upper);
            position++;
        } else {
            code = utf8_next(text, &position);
            size += utf8_put(bytes + size, to_upper ? unicode_upper(code) : unicode_lower(code));
        }
    }
    *changed = (String){bytes, size};
    return OK;
}
