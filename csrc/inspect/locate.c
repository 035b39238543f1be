/* Finds the note's corners by fitting lines to its four edges, which survives local damage. */
#include "inspect/parts.h"

enum {
    POINTS_MAX = 80, /* per edge */
    RUN = 4,         /* Paper is at least this many pixels deep; dust isn't. */
    CONTRAST = 4     /* grey levels by which the darkest ink clears the backing */
};
enum { TOP, BOTTOM, LEFT, RIGHT };
#define ON_EDGE_MM 0.7f

typedef struct {
    float x[POINTS_MAX], y[POINTS_MAX];
    int count, cut_off; /* `cut_off` of them lie on the frame's border */
} edge;

/* The backing's level. The frame's border is mostly backing, wherever the note lies. */
static uint8_t backing_level(const ns_image *small) {
    int counts[256] = {0}, total = 0, level = 0;
    const uint8_t *last = small->pixels + (small->height - 1) * small->stride;
    for (int x = 0; x < small->width; x += 4, total += 2) {
        counts[small->pixels[x]]++;
        counts[last[x]]++;
    }
    for (int y = 0; y < small->height; y += 4, total += 2) {
        counts[small->pixels[y * small->stride]]++;
        counts[small->pixels[y * small->stride + small->width - 1]]++;
    }
    for (int seen = counts[0]; seen <= total / 3; seen += counts[++level])
        ;
    return (uint8_t)level;
}

/* How many pixels along a line the paper starts, to a fraction of one, or -1. */
static float first_paper(const ns_work *work, const uint8_t *start, int step, int count) {
    for (int i = RUN - 1; i < count; i += RUN) {
        if (start[i * step] <= work->paper_above)
            continue;
        int first = i, end = i + 1;
        while (first && start[(first - 1) * step] > work->paper_above)
            first--;
        while (end < first + RUN && end < count && start[end * step] > work->paper_above)
            end++;
        if (end - first < RUN)
            continue;
        float part = (float)(start[first * step] - work->backing);
        float whole = (float)(start[(first + 1) * step] - work->backing);
        return first ? (float)first + 1 - smaller(part / whole, 1) : 0;
    }
    return -1;
}

static void add_point(edge *side, float x_mm, float y_mm, float depth) {
    side->x[side->count] = x_mm;
    side->y[side->count++] = y_mm;
    side->cut_off += depth == 0;
}

static void trace(const ns_work *work, edge sides[4]) {
    const ns_image *small = &work->small;
    int width = small->width, height = small->height, stride = small->stride;
    float x_mm = 4 * work->pixel_mm, y_mm = 2 * work->row_mm;
    int step = width / (POINTS_MAX - 10) + 1;
    for (int x = step / 2; x < width; x += step) {
        const uint8_t *top = small->pixels + x, *bottom = top + (height - 1) * stride;
        float down = first_paper(work, top, stride, height);
        float up = down < 0 ? -1 : first_paper(work, bottom, -stride, height);
        if (up < 0 || (up == 0 && down == 0)) /* Bright from end to end is a streak of dust. */
            continue;
        add_point(&sides[TOP], ((float)x + 0.5f) * x_mm, down * y_mm, down);
        add_point(&sides[BOTTOM], ((float)x + 0.5f) * x_mm, ((float)height - up) * y_mm, up);
    }
    step = height / (POINTS_MAX - 20) + 1;
    step = step < 4 ? 4 : step;
    for (int y = step / 2; y < height; y += step) {
        const uint8_t *left = small->pixels + y * stride;
        float in = first_paper(work, left, 1, width);
        float back = in < 0 ? -1 : first_paper(work, left + width - 1, -1, width);
        if (back < 0)
            continue;
        add_point(&sides[LEFT], in * x_mm, ((float)y + 0.5f) * y_mm, in);
        add_point(&sides[RIGHT], ((float)width - back) * x_mm, ((float)y + 0.5f) * y_mm, back);
    }
}

/* The median slope between points a quarter of the note apart. */
static float rough_slope(const edge sides[4]) {
    float slopes[2 * POINTS_MAX];
    int count = 0;
    for (const edge *side = sides; side <= sides + BOTTOM; side++)
        for (int i = 0, j = side->count / 4 + 1; j < side->count; i++, j++)
            slopes[count++] = (side->y[j] - side->y[i]) / (side->x[j] - side->x[i]);
    return ns_select(slopes, count, count / 2);
}

/* Each point's distance outwards from the origin, across its edge. */
static void reach_out(const edge *side, int which, float cosine, float sine, float *out) {
    float sign = which == TOP || which == LEFT ? -1.0f : 1.0f;
    float x = sign * (which >= LEFT ? cosine : -sine), y = sign * (which >= LEFT ? sine : cosine);
    for (int i = 0; i < side->count; i++)
        out[i] = x * side->x[i] + y * side->y[i];
}

/* Damage and dark print only ever move points inwards, so the edge is the outermost line that a
 * good share of them lie on. */
static float edge_distance(const float *reach, int count) {
    float ordered[POINTS_MAX];
    memcpy(ordered, reach, (size_t)count * sizeof *reach);
    float outer = ns_select(ordered, count, count - 1 - count / 7), sum = 0, near = 0;
    for (int i = 0; i < count; i++) {
        float on_edge = fabsf(reach[i] - outer) < ON_EDGE_MM;
        sum += on_edge * reach[i];
        near += on_edge;
    }
    return sum / near;
}

/* Least squares over the points that lie on the long edges. */
static float refined_slope(const edge sides[4], float slope) {
    float cosine = 1 / sqrtf(1 + slope * slope), reach[POINTS_MAX];
    double covariance = 0, variance = 0;
    for (int which = TOP; which <= BOTTOM; which++) {
        const edge *side = &sides[which];
        reach_out(side, which, cosine, slope * cosine, reach);
        float distance = edge_distance(reach, side->count);
        double n = 1e-9, x = 0, y = 0, xx = 0, xy = 0;
        for (int i = 0; i < side->count; i++) {
            if (fabsf(reach[i] - distance) < ON_EDGE_MM) {
                n++, x += side->x[i], y += side->y[i];
                xx += (double)side->x[i] * side->x[i], xy += (double)side->x[i] * side->y[i];
            }
        }
        covariance += xy - x * y / n;
        variance += xx - x * x / n;
    }
    return variance > 100 ? (float)(covariance / variance) : slope;
}

int ns_locate(ns_work *work, const uint8_t *frame, int rows, ns_outline *out) {
    int seen = work->row_pixels - work->strip_pixels;
    *out = (ns_outline){.cosine = 1};
    if (rows < 2 * RUN || rows > work->frame_rows || seen < 4 * RUN)
        return NS_EMPTY;
    work->frame = (ns_image){frame, seen, rows, work->row_pixels};
    work->small = (ns_image){work->shrunk, seen / 4, rows / 2, seen / 4};
    work->kernels->shrink(&work->frame, work->shrunk);
    work->backing = backing_level(&work->small);
    work->paper_above = (uint8_t)clamp(work->backing + CONTRAST, 0, 255);

    edge sides[4];
    for (int which = TOP; which <= RIGHT; which++)
        sides[which].count = sides[which].cut_off = 0;
    trace(work, sides);
    if (sides[TOP].count < 4 || sides[LEFT].count < 4)
        return sides[TOP].count && sides[LEFT].count ? NS_FRAGMENT : NS_EMPTY;

    float slope = refined_slope(sides, rough_slope(sides));
    float cosine = 1 / sqrtf(1 + slope * slope), sine = slope * cosine, distance[4];
    int outside = 0;
    for (int which = TOP; which <= RIGHT; which++) {
        float reach[POINTS_MAX];
        reach_out(&sides[which], which, cosine, sine, reach);
        distance[which] = edge_distance(reach, sides[which].count);
        for (int i = 0; i < sides[which].count; i++)
            outside += reach[i] > distance[which] + 2 * ON_EDGE_MM;
    }
    float along = (distance[RIGHT] - distance[LEFT]) / 2, across = (distance[BOTTOM] - distance[TOP]) / 2;
    *out = (ns_outline){along * cosine - across * sine, along * sine + across * cosine, cosine, sine,
                        distance[LEFT] + distance[RIGHT], distance[TOP] + distance[BOTTOM]};
    if (sides[LEFT].cut_off + sides[RIGHT].cut_off > 1)
        return NS_OFF_SENSOR;
    if (sides[TOP].cut_off + sides[BOTTOM].cut_off > 1) /* Paper runs on past the frame. */
        return out->width_mm > 0.72f * (float)work->frame_rows * work->row_mm ? NS_CHAIN : NS_OFF_SENSOR;
    if (out->length_mm < 20 || out->width_mm < 20)
        return NS_FRAGMENT;
    return outside > 5 ? NS_OVERLAP : NS_OK;
}
