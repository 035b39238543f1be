/* Finds the note's corners by fitting lines to its four edges, which survives local damage. */
#include "inspect/parts.h"

enum {
    POINTS_MAX = 80, /* per edge */
    RUN = 4,         /* Paper is at least this many pixels deep; dust isn't. */
    SCOUT_STEP = 16,
    CONTRAST = 4 /* grey levels by which the darkest ink clears the backing */
};
enum { TOP, BOTTOM, LEFT, RIGHT };
#define ON_EDGE_MM 0.7f

typedef struct {
    float x[POINTS_MAX], y[POINTS_MAX];
    int count, cut_off; /* `cut_off` of them lie on the frame's border */
} edge;

/* The backing's level. The border of the scouted rows is mostly backing, wherever the note lies. */
static uint8_t backing_level(const ns_image *small) {
    int counts[256] = {0}, total = 0, level = 0;
    const uint8_t *last = small->pixels + (small->height - 1) * small->stride;
    for (int x = 0; x < small->width; x += 8, total += 2) {
        counts[small->pixels[x]]++;
        counts[last[x]]++;
    }
    for (int y = 0; y < small->height; y += SCOUT_STEP, total += 2) {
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

typedef struct {
    int left, top, right, bottom;
} window;

static void shrink(ns_work *work, window part) {
    ns_image source = {work->frame.pixels + 2 * part.top * work->frame.stride + 4 * part.left,
                       4 * (part.right - part.left), 2 * (part.bottom - part.top),
                       work->frame.stride};
    work->kernels->shrink(&source, work->shrunk + part.top * work->small.stride + part.left,
                          work->small.stride);
}

static int has_paper(const ns_work *work, window part, int y) {
    const uint8_t *row = work->shrunk + y * work->small.stride;
    uint8_t brightest = 0;
    for (int x = part.left; x < part.right; x++)
        brightest = row[x] > brightest ? row[x] : brightest;
    return brightest > work->paper_above;
}

/* Reading the frame is the slowest step of all. So a few rows are shrunk first, and then only the
 * part that they show to hold paper, which is returned. The rest is filled with the backing. */
static window shrink_paper(ns_work *work) {
    int width = work->small.width, height = work->small.height;
    for (int y = 0; y < height; y += SCOUT_STEP)
        for (int x = 0; x < 2 * work->frame.stride; x += 64)
            __builtin_prefetch(work->frame.pixels + 2 * y * work->frame.stride + x);
    for (int y = 0; y < height + SCOUT_STEP - 1; y += SCOUT_STEP)
        shrink(work, (window){0, clamp(y, 0, height - 1), width, clamp(y, 0, height - 1) + 1});
    work->backing = backing_level(&work->small);
    work->paper_above = (uint8_t)clamp(work->backing + CONTRAST, 0, 255);
    window paper = {width, height, 0, 0};
    for (int y = 0; y < height + SCOUT_STEP - 1; y += SCOUT_STEP) {
        const uint8_t *row = work->shrunk + clamp(y, 0, height - 1) * width;
        float in = first_paper(work, row, 1, width);
        if (in < 0)
            continue;
        /* Between two scouted rows, a skewed note's corner may reach this much further. */
        paper.left = clamp((int)in - SCOUT_STEP / 2, 0, paper.left);
        paper.right =
            clamp(width - (int)first_paper(work, row + width - 1, -1, width) + SCOUT_STEP / 2,
                  paper.right, width);
        paper.top = clamp(y, 0, paper.top - (paper.top == height));
        paper.bottom = clamp(y + 1, 0, height);
    }
    if (!paper.right)
        return paper;
    shrink(work, paper);
    while (paper.top && has_paper(work, paper, paper.top)) {
        int top = clamp(paper.top - 2, 0, height);
        shrink(work, (window){paper.left, top, paper.right, paper.top});
        paper.top = top;
    }
    while (paper.bottom < height && has_paper(work, paper, paper.bottom - 1)) {
        int bottom = clamp(paper.bottom + 2, 0, height);
        shrink(work, (window){paper.left, paper.bottom, paper.right, bottom});
        paper.bottom = bottom;
    }
    for (int y = 0; y < height; y++) {
        int beside = y >= paper.top && y < paper.bottom;
        memset(work->shrunk + y * width, work->backing, (size_t)(beside ? paper.left : width));
        memset(work->shrunk + y * width + paper.right, work->backing,
               (size_t)(beside ? width - paper.right : 0));
    }
    return paper;
}

static void add_point(edge *side, float x_mm, float y_mm, int cut_off) {
    side->x[side->count] = x_mm;
    side->y[side->count++] = y_mm;
    side->cut_off += cut_off;
}

static void trace(const ns_work *work, window paper, edge sides[4]) {
    int width = paper.right - paper.left, height = paper.bottom - paper.top,
        stride = work->small.stride;
    float x_mm = 4 * work->pixel_mm, y_mm = 2 * work->row_mm;
    int step = width / (POINTS_MAX - 30) + 1;
    for (int x = paper.left + step / 2; x < paper.right; x += step) {
        const uint8_t *top = work->shrunk + paper.top * stride + x,
                      *bottom = top + (height - 1) * stride;
        float down = first_paper(work, top, stride, height);
        float up = down < 0 ? -1 : first_paper(work, bottom, -stride, height);
        if (up < 0 || (up == 0 && down == 0)) /* Bright from end to end is a streak of dust. */
            continue;
        add_point(&sides[TOP], ((float)x + 0.5f) * x_mm, ((float)paper.top + down) * y_mm,
                  down == 0 && !paper.top);
        add_point(&sides[BOTTOM], ((float)x + 0.5f) * x_mm, ((float)paper.bottom - up) * y_mm,
                  up == 0 && paper.bottom == work->small.height);
    }
    step = height / (POINTS_MAX - 30) + 1;
    step = step < 4 ? 4 : step;
    for (int y = paper.top + step / 2; y < paper.bottom; y += step) {
        const uint8_t *left = work->shrunk + y * stride + paper.left;
        float in = first_paper(work, left, 1, width);
        float back = in < 0 ? -1 : first_paper(work, left + width - 1, -1, width);
        if (back < 0)
            continue;
        add_point(&sides[LEFT], ((float)paper.left + in) * x_mm, ((float)y + 0.5f) * y_mm,
                  in == 0 && !paper.left);
        add_point(&sides[RIGHT], ((float)paper.right - back) * x_mm, ((float)y + 0.5f) * y_mm,
                  back == 0 && paper.right == work->small.width);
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
    window paper = shrink_paper(work);
    if (!paper.right)
        return NS_EMPTY;

    edge sides[4];
    for (int which = TOP; which <= RIGHT; which++)
        sides[which].count = sides[which].cut_off = 0;
    trace(work, paper, sides);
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
    float along = (distance[RIGHT] - distance[LEFT]) / 2,
          across = (distance[BOTTOM] - distance[TOP]) / 2;
    *out = (ns_outline){
        along * cosine - across * sine,   along * sine + across * cosine,  cosine, sine,
        distance[LEFT] + distance[RIGHT], distance[TOP] + distance[BOTTOM]};
    if (sides[LEFT].cut_off + sides[RIGHT].cut_off > 1)
        return NS_OFF_SENSOR;
    if (sides[TOP].cut_off + sides[BOTTOM].cut_off > 1) /* Paper runs on past the frame. */
        return out->width_mm > 0.72f * (float)work->frame_rows * work->row_mm ? NS_CHAIN
                                                                              : NS_OFF_SENSOR;
    if (out->length_mm < 20 || out->width_mm < 20)
        return NS_FRAGMENT;
    return outside > 5 ? NS_OVERLAP : NS_OK;
}
