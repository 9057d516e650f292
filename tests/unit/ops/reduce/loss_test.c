// What the loss operators refuse, and their edges.
#include "support/one_node.h"

static void test_losses(void) {
    check_call_refused("NegativeLogLikelihoodLoss(a, b)", TEXTS("float32[1,3]", "int64[1] = 3"),
                       "target 3");
    check_call_refused("SoftmaxCrossEntropyLoss(a, b)", TEXTS("float32[1,3]", "int64[1] = -1"),
                       "target -1");
    check_call_refused("NegativeLogLikelihoodLoss(a, b)", TEXTS("float32[2,3]", "int64[1]"),
                       "shape [2]");
    check_call("NegativeLogLikelihoodLoss(a, b) reduction=\"sum\"",
               TEXTS("float32[0,3]", "int64[0]"), "float32[] = 0");
}

int main(void) {
    test_losses();
    return 0;
}
