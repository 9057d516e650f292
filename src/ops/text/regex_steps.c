#include "ops/text/regex_steps.h"

#include "ops/text/unicode.h"

static bool member_holds(const RegexStep *member, uint32_t code) {
    if (member->kind == STEP_CATEGORY) {
        return (unicode_category(code) == member->a) != member->b;
    }
    return code >= (uint32_t)member->a && code <= (uint32_t)member->b;
}

static bool members_hold(const RegexStep *set, uint32_t code) {
    for (const RegexStep *member = set + 1; member <= set + set->a; member++) {
        if (member_holds(member, code)) {
            return true;
        }
    }
    return false;
}

bool set_holds(const RegexStep *set, uint32_t code) {
    bool is_held = members_hold(set, code);
    if (!is_held && (set->b & SET_IGNORES_CASE)) {
        uint32_t lower = unicode_lower(unicode_upper(code));
        is_held = members_hold(set, lower) || members_hold(set, unicode_upper(lower));
    }
    return code != NOT_UNICODE && is_held != (set->b & SET_NEGATED);
}

ByteKind byte_kind(char byte) {
    if (byte == '_' || (byte >= '0' && byte <= '9') || ((byte | 32) >= 'a' && (byte | 32) <= 'z')) {
        return BYTE_WORD;
    }
    return byte == '\n' ? BYTE_NEWLINE : BYTE_OTHER;
}

ByteKind kind_at(String text, size_t position) {
    return position < text.size ? byte_kind(text.data[position]) : BYTE_NONE;
}

int place_flags(ByteKind before, ByteKind after) {
    return (before == BYTE_NONE ? AT_TEXT_START : 0) | (after == BYTE_NONE ? AT_TEXT_END : 0) |
           (before <= BYTE_NEWLINE ? AT_LINE_START : 0) |
           (after <= BYTE_NEWLINE ? AT_LINE_END : 0) |
           ((before == BYTE_WORD) != (after == BYTE_WORD) ? AT_WORD_EDGE : AT_NO_WORD_EDGE);
}
