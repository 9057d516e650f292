#include "runtime/hook.h"

void hooks_add(Hook **list, Hook *hook) {
    hook->next = *list;
    *list = hook;
}

bool hooks_remove(Hook **list, const Hook *hook) {
    for (Hook **link = list; *link; link = &(*link)->next) {
        if (*link == hook) {
            *link = hook->next;
            return true;
        }
    }
    return false;
}

void hooks_before(const Hook *list) {
    for (const Hook *hook = list; hook; hook = hook->next) {
        if (hook->before) {
            hook->before(hook->user);
        }
    }
}

Status hooks_replace(const Hook *list, Call *call, bool *is_replaced) {
    for (const Hook *hook = list; hook && !*is_replaced; hook = hook->next) {
        if (hook->replace) {
            TRY(hook->replace(hook->user, call, is_replaced));
        }
    }
    return OK;
}

void hooks_after(const Hook *list, const Call *call) {
    for (const Hook *hook = list; hook; hook = hook->next) {
        if (hook->after) {
            hook->after(hook->user, call);
        }
    }
}
