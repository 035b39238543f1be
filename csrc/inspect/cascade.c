/* The published recogniser: PCA and a linear SVM for the side, again for the direction, then PCA
 * and the nearest centre for the design. */
#include "inspect/parts.h"

enum { LANES = 16 }; /* Separate sums let the compiler vectorise without reordering them. */

static float dot(const float *a, const float *b, int count) {
    float sums[LANES] = {0}, total = 0;
    for (int i = 0; i < count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (int lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}

/* Returns the number of values written, zero-filled to whole lanes. */
static int project(const ns_model *model, const ns_stage *stage, const float *thumb, float *out) {
    float centred[NS_THUMB];
    int count = (stage->dimensions + LANES - 1) / LANES * LANES;
    for (int i = 0; i < NS_THUMB; i++)
        centred[i] = thumb[i] - stage->mean[i];
    for (int i = 0; i < count; i++)
        out[i] =
            i < stage->dimensions
                ? dot(centred, model->axes + (size_t)(stage->first_axis + i) * NS_THUMB, NS_THUMB)
                : 0;
    return count;
}

static int decide(const ns_model *model, int stage_index, const float *thumb) {
    const ns_stage *stage = &model->stages[stage_index];
    float features[NS_THUMB];
    int count = project(model, stage, thumb, features);
    return dot(features, stage->plane, count) + stage->bias > 0;
}

int ns_propose(const ns_model *model, const float *thumb) {
    int back = decide(model, NS_SIDE_STAGE, thumb);
    int direction = 2 * back + decide(model, NS_FRONT_STAGE + back, thumb);
    float features[NS_THUMB], offset[NS_THUMB], least = INFINITY;
    int count = project(model, &model->stages[NS_DESIGN_STAGE + direction], thumb, features),
        best = -1;
    for (const ns_centre *centre = model->centres; centre < model->centres + model->centre_count;
         centre++) {
        if (direction_of(model, centre->class_index) != direction)
            continue;
        for (int i = 0; i < count; i++)
            offset[i] = features[i] - centre->position[i];
        float distance = dot(offset, offset, count);
        if (distance < least) {
            least = distance;
            best = centre->class_index;
        }
    }
    return best;
}
