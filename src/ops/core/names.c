#include "ops/core/names.h"

#include <string.h>

static const char *const names[OPERATOR_ID_COUNT] = {
    "",
#define FAMILY(name)
#define OP(domain, name) domain##_DOMAIN #name,
#include "ops/core/operator_list.h"
#undef OP
#undef FAMILY
};

const char *operator_name(OperatorId id) {
    return names[id];
}

OperatorId operator_named(const char *name) {
    for (int id = 1; id < OPERATOR_ID_COUNT; id++) {
        if (names[id][0] == name[0] && strcmp(names[id], name) == 0) {
            return (OperatorId)id;
        }
    }
    return NO_OPERATOR;
}
