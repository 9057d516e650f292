// The tables in docs/operators.md are what the descriptors say. With --update, it rewrites them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "runtime/control_flow.h"
#include "support/model.h"

static const char path[] = "docs/operators.md";
static const char marker[] = "<!-- Generated from the operators' descriptors. -->\n";

enum { MOST_OPERATORS = 1024, LARGEST_PAGE = 1 << 20 };

static int domain_length(const Operator *op) {
    const char *colon = strchr(operator_name(op->id), ':');
    return colon ? (int)(colon - operator_name(op->id)) : 0;
}

static const char *domain_of(const Operator *op) {
    return domain_length(op) ? formatted("%.*s", domain_length(op), operator_name(op->id))
                             : "ai.onnx";
}

static int by_name(const void *left, const void *right) {
    const Operator *a = *(const Operator *const *)left;
    const Operator *b = *(const Operator *const *)right;
    int order = (domain_length(a) > 0) - (domain_length(b) > 0);
    order = order ? order : strcmp(operator_name(a->id), operator_name(b->id));
    return order ? order : a->since - b->since;
}

static void gather(const Operator *family, const Operator **all, size_t *count) {
    for (const Operator *op = family; op->id; op++) {
        CHECK_THAT(op->expand || op->run || op->flags & OP_VIEW || op->flags & OP_MAY_VIEW,
                   "%s cannot run", operator_name(op->id));
        CHECK(*count < MOST_OPERATORS);
        if (strcmp(domain_of(op), "internal") != 0) {
            all[(*count)++] = op;
        }
    }
}

// One row for the descriptors from `first` to `last`, which have one name.
static void add_row(Text *text, const Operator *first, const Operator *last) {
    int length = domain_length(first);
    text_add(text, "| %s | %d", operator_name(first->id) + length + (length > 0),
             MAX(first->since, 1));
    if (last->until) {
        text_add(text, " to %d", last->until);
    } else {
        text_add(text, "+");
    }
    text_add(text, " | %s |\n", last->expand ? "rewritten at load" : "");
}

static void add_tables(Text *text) {
    const Operator *all[MOST_OPERATORS];
    size_t count = 0;
    gather(control_flow_operators, all, &count);
    for (const Operator *const *family = operator_families; *family; family++) {
        gather(*family, all, &count);
    }
    qsort((void *)all, count, sizeof(const Operator *), by_name);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        for (; last + 1 < count && all[last + 1]->id == all[first]->id; last++) {
            CHECK_THAT(all[last]->until + 1 == all[last + 1]->since,
                       "the opsets of %s overlap or have a gap", operator_name(all[last]->id));
        }
        if (first == 0 || strcmp(domain_of(all[first]), domain_of(all[first - 1])) != 0) {
            text_add(text, "\n## %s\n\n| Operator | Opsets | Note |\n|---|---|---|\n",
                     domain_of(all[first]));
        }
        add_row(text, all[first], all[last]);
    }
}

static void test_every_name_has_a_descriptor(void) {
    for (int id = 1; id < OPERATOR_ID_COUNT; id++) {
        bool is_found = false;
        for (int opset = 1; opset <= OPSET_NEWEST && !is_found; opset++) {
            is_found = operator_find(id, opset) || family_find(control_flow_operators, id, opset);
        }
        CHECK_THAT(is_found, "%s has no descriptor", operator_name(id));
        CHECK_EQUAL(operator_named(operator_name(id)), id);
    }
}

int main(int argc, char **argv) {
    test_every_name_has_a_descriptor();
    char *page = test_memory(LARGEST_PAGE);
    FILE *file = fopen(path, "r");
    CHECK(file && fread(page, 1, LARGEST_PAGE - 1, file) > 0 && fclose(file) == 0);
    const char *start = strstr(page, marker);
    CHECK(start);

    Text text = {0};
    text_add(&text, "%.*s%s", (int)(start - page), page, marker);
    add_tables(&text);
    if (argc > 1 && strcmp(argv[1], "--update") == 0) {
        file = fopen(path, "w");
        CHECK(file && fputs(text_chars(&text), file) >= 0 && fclose(file) == 0);
    } else {
        CHECK_THAT(strcmp(page, text_chars(&text)) == 0, "%s is out of date: run %s --update", path,
                   argv[0]);
    }
    text_free(&text);
    return 0;
}
