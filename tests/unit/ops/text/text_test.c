// What the string operators refuse, and their edges.
#include <string.h>

#include "support/one_node.h"

static const char *matching(const char *pattern) {
    return formatted("RegexFullMatch(a) pattern=\"%s\"", pattern);
}

static void test_bad_patterns(void) {
    static const char *const cases[][2] = {
        {"\\C", "lacks the class \\C"},
        {"\\p{Lu}", "Unicode classes"},
        {"\\p{Greek}", "Unicode classes"},
        {"\\p", "Unicode classes"},
        {"[a-\\pL]", "escape \\p"},
        {"((a{1000}){40}){0}((a{1000}){40}){0}", "100000 steps"},
        {"(a)\\1", "backreferences"},
        {"(?=a)", "lookaround"},
        {"(?<!a)", "lookaround"},
        {"(?x)", "unknown flag"},
        {"(a", "')' is missing"},
        {"(?P<a", "'>' is missing"},
        {"a)", "closes no group"},
        {"[a", "']' is missing"},
        {"[b-a]", "backwards"},
        {"[[:vowel:]]", "unknown name"},
        {"*a", "nothing to repeat"},
        {"a**", "nothing to repeat"},
        {"a{3,2}", "{3,2}"},
        {"a{1001}", "1001"},
        {"(a{1000}){1000}", "100000 steps"},
        {"\\y", "escape \\y"},
        {"a\\", "escape"},
        {"\\x{110000}", "escape \\x"},
        {"\xFF", "not UTF-8"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        check_call_refused(matching(cases[i][0]), TEXTS("string[1] = a"), cases[i][1]);
    }
    check_call_refused(matching(memset(test_memory(5001), '(', 5000)), TEXTS("string[1] = a"),
                       "nest");
}

static void test_strings(void) {
    // A matcher that backtracks would never finish this.
    const char *run = formatted("string[2] = %s ab", (char *)memset(test_memory(5001), 'a', 5000));
    check_call(matching("(a*)*(a|aa)+b"), TEXTS(run), "bool[2] = 0 1");
    check_call(matching(""), TEXTS("string[2] = \"\" a"), "bool[2] = 1 0");
    check_call(matching("(?i)(?P<word>σ+)\\Bx|."), TEXTS("string[2] = \"Σςx\" \"\xC3\""),
               "bool[2] = 0");
    check_call(matching("(?i)(?P<word>σ+)"), TEXTS("string[1] = \"Σςσ\""), "bool[1] = 1");

    const char *upper = "StringNormalizer(a) case_change_action=\"UPPER\"";
    check_call(upper, TEXTS("string[1] = \"ɐɐɐß\""), "string[1] = \"ⱯⱯⱯß\"");
    check_call_refused(upper, TEXTS("string[1] = \"a\xE4\xB8\""), "byte 1");
    check_call_refused(upper, TEXTS("string[2,1] = a"), "[2,1]");
    check_call_refused(formatted("%s locale=\"tr_TR\"", upper), TEXTS("string[1] = i"), "tr_TR");

    const char *tokens = "com.microsoft:Tokenizer(a) mark=0 pad_value=\"#\" mincharnum=1";
    check_call(formatted("%s tokenexp=\"a*\"", tokens), TEXTS("string[2] = baaba b"),
               "string[2,2] = aa a \"#\" \"#\"");
    check_call(formatted("%s separators=[\"$\"]", tokens), TEXTS("string[1] = ab"),
               "string[1,1] = ab");
    // The automaton hands over to the threads after a long miss, and at a character past ASCII.
    check_call(formatted("%s tokenexp=\"a+b|c+é?\"", tokens),
               TEXTS("string[1] = \"aaaaaaaaaaaaaaaaaaaaccéabécc\""),
               "string[1,3] = \"ccé\" ab cc");
    check_call_refused(formatted("%s separators=[\"(a{1000}){40}\",\"(b{1000}){40}\"]", tokens),
                       TEXTS("string[1] = a"), "100000 steps");
    check_call_refused(tokens, TEXTS("string[1] = a"), "needs a tokenexp");
}

static void test_bad_pools(void) {
    static const char *const cases[][2] = {
        {"ngram_counts=[0,9] ngram_indexes=[0,1] pool_int64s=[4,5]", "0 to 9"},
        {"ngram_counts=[0,1] ngram_indexes=[0,1] pool_int64s=[4,5]", "2-grams"},
        {"ngram_counts=[0] ngram_indexes=[0] pool_int64s=[4,5]", "more n-grams"},
        {"ngram_counts=[0] ngram_indexes=[0,1] pool_int64s=[4,4]", "twice"},
        {"ngram_counts=[0] ngram_indexes=[-2] pool_int64s=[4]", "holds -2"},
        {"ngram_counts=[0] ngram_indexes=[0] pool_int64s=[4] weights=[1.0,2.0]", "2 weights"},
        {"ngram_counts=[0] ngram_indexes=[0] pool_strings=[\"a\"]", "must be string"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const char *call = "TfIdfVectorizer(a) mode=\"TF\" min_gram_length=1 max_gram_length=2";
        check_call_refused(formatted("%s %s", call, cases[i][0]), TEXTS("int64[2]"), cases[i][1]);
    }
}

int main(void) {
    test_bad_patterns();
    test_strings();
    test_bad_pools();
    return 0;
}
