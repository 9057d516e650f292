// Runs a regular expression as a set of threads, at most one for each step, that all move through
// the text together. They are kept in order of where they began, so the earliest wins a step.
#include <string.h>

#include "ops/text/regex_steps.h"
#include "ops/text/unicode.h"

typedef struct {
    size_t step;
    size_t begin;
} Thread;

typedef struct {
    const Regex *regex;
    String text;
    size_t position;

    size_t *visited; // For each step, 1 + the last position at which a thread reached it.
    size_t *pending;
    Thread *threads;
    size_t thread_count;
    bool is_found;
    Match match;
} Search;

size_t regex_work_size(const Regex *regex) {
    return (regex->count + 1) * 2 * (sizeof(size_t) + sizeof(Thread));
}

uint64_t regex_cost(const Regex *regex, size_t bytes) {
    enum { COST_PER_BYTE = 32, COST_PER_STEP = 4 };
    return ((uint64_t)bytes + 1) * (COST_PER_BYTE + ((uint64_t)regex->count * COST_PER_STEP));
}

static size_t visit(Search *search, size_t pending_count, size_t step) {
    if (search->visited[step] != search->position + 1) {
        search->visited[step] = search->position + 1;
        search->pending[pending_count++] = step;
    }
    return pending_count;
}

// Follows a thread through every step that takes no character.
static void spread(Search *search, Thread thread) {
    for (size_t count = visit(search, 0, thread.step); count > 0;) {
        size_t at = search->pending[--count];
        const RegexStep *step = search->regex->steps + at;
        if (at == search->regex->count) {
            search->is_found = true;
            search->match = (Match){.begin = thread.begin, .end = search->position};
        } else if (step->kind == STEP_FORK) {
            count = visit(search, count, at + (size_t)step->a);
            count = visit(search, count, at + (size_t)step->b);
        } else if (step->kind == STEP_SET) {
            search->threads[search->thread_count++] = (Thread){at, thread.begin};
        } else if (step->a & place_flags(kind_at(search->text, search->position - 1),
                                         kind_at(search->text, search->position))) {
            count = visit(search, count, at + 1);
        }
    }
}

static bool run_threads(const Regex *regex, String text, size_t from, void *work, Match *match) {
    size_t slots = regex->count + 1;
    Search search = {.regex = regex, .text = text, .position = from, .visited = work};
    search.pending = search.visited + slots;
    search.threads = (Thread *)(search.pending + slots);

    Thread *earlier = search.threads + slots;
    memset(search.visited, 0, slots * sizeof(size_t));
    for (;;) {
        if (!search.is_found) {
            spread(&search, (Thread){0, search.position});
        }
        if (search.position == text.size || (search.is_found && search.thread_count == 0)) {
            *match = search.match;
            match->reach = search.position;
            return search.is_found;
        }
        Thread *current = search.threads;
        size_t count = search.thread_count;
        uint32_t code = utf8_next(text, &search.position);

        search.threads = earlier;
        search.thread_count = 0;
        earlier = current;
        for (size_t i = 0; i < count; i++) {
            const RegexStep *set = regex->steps + current[i].step;
            if ((!search.is_found || current[i].begin <= search.match.begin) &&
                set_holds(set, code)) {
                spread(&search, (Thread){current[i].step + 1 + (size_t)set->a, current[i].begin});
            }
        }
    }
}

bool regex_search(const Regex *regex, String text, size_t from, void *work, Match *match) {
    return (regex->automaton && automaton_search(regex, text, &from, match)) ||
           run_threads(regex, text, from, work, match);
}
