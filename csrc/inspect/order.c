#include "inspect/parts.h"

/* Quickselect. Its partition has no branch to mispredict, which matters more here than swaps. */
float ns_select(float *values, int count, int rank) {
    int low = 0, high = count;
    while (high - low > 1) {
        float pivot = values[(low + high) / 2];
        int below = low;
        for (int i = low; i < high; i++) {
            float value = values[i];
            values[i] = values[below];
            values[below] = value;
            below += value < pivot;
        }
        if (rank < below) {
            high = below;
            continue;
        }
        int equal = below;
        for (int i = below; i < high; i++) {
            float value = values[i];
            values[i] = values[equal];
            values[equal] = value;
            equal += !(value > pivot);
        }
        if (rank < equal)
            break;
        low = equal;
    }
    return values[rank];
}
