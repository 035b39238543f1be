/* Missing paper: holes, open tears and corners, where the backing shows inside the outline. */
#include "inspect/parts.h"

#define DETAIL_MM 0.25f
#define RIM_MM 0.4f   /* The search stops this short of the outline. */
#define BLUR_MM 0.14f /* Pixels this near a gap's edge are too bright to count. */
#define LEAST_AREA_MM2 1.0f
#define LEAST_DEPTH_MM 1.5f /* A shallower gap in an edge is just a wavy edge. */

enum { LEFT, TOP, RIGHT, BOTTOM, GONE = 1 };

typedef struct {
    int width, height;
    float pixel_mm[2];
} grid;

typedef struct {
    int count, low[2], high[2];
    float sum[2];
    int touching[4];    /* pixels on each border */
    float touch_sum[4]; /* and the sum of their places along it */
} blob;

void ns_add_defect(ns_findings *findings, ns_defect defect) {
    if (findings->defect_count < NS_DEFECTS_MAX) {
        findings->defects[findings->defect_count++] = defect;
        return;
    }
    ns_defect *least = findings->defects;
    for (ns_defect *other = least; other < findings->defects + NS_DEFECTS_MAX; other++)
        least = other->area_mm2 < least->area_mm2 ? other : least;
    if (defect.area_mm2 > least->area_mm2)
        *least = defect;
}

static int backing_shows(const ns_face *face, const ns_work *work) {
    uint8_t shows = 0, level = (uint8_t)clamp(work->paper_above + 6, 0, 255);
    for (int y = 0; y < NS_HEIGHT; y++) {
        const uint8_t *grey = &work->grey[NS_PAD + y][NS_PAD];
        uint8_t least = 255;
        for (int x = 0; x < NS_WIDTH; x++)
            least = grey[x] < least ? grey[x] : least;
        for (int x = 0; least <= level && x < NS_WIDTH; x++)
            shows |= grey[x] <= level &&
                     (work->turned ? face->darkest[NS_HEIGHT - 1 - y][NS_WIDTH - 1 - x]
                                   : face->darkest[y][x]);
    }
    return shows;
}

static void include(blob *gap, const grid *image, int x, int y) {
    int at[2] = {x, y}, last[2] = {image->width - 1, image->height - 1};
    gap->count++;
    for (int i = 0; i < 2; i++) {
        gap->low[i] = at[i] < gap->low[i] ? at[i] : gap->low[i];
        gap->high[i] = at[i] > gap->high[i] ? at[i] : gap->high[i];
        gap->sum[i] += (float)at[i];
        if (at[i] == 0 || at[i] == last[i]) {
            gap->touching[at[i] ? RIGHT + i : LEFT + i]++;
            gap->touch_sum[at[i] ? RIGHT + i : LEFT + i] += (float)at[1 - i];
        }
    }
}

/* Erases the gap that holds this pixel, and returns its shape. The queue holds only its front. */
static blob flood(ns_work *work, const grid *image, int start) {
    enum { QUEUE = 16384 };
    static const int steps[4][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    int32_t *queue = work->scratch.queue;
    blob gap = {.low = {image->width, image->height}};
    unsigned head = 0, tail = 0;
    work->detail[queue[head++] = start] = 0;
    while (tail != head) {
        int at = queue[tail++ % QUEUE], x = at % NS_DETAIL_WIDTH, y = at / NS_DETAIL_WIDTH;
        include(&gap, image, x, y);
        for (int i = 0; i < 4; i++) {
            int next_x = x + steps[i][0], next_y = y + steps[i][1],
                next = next_y * NS_DETAIL_WIDTH + next_x;
            if (next_x >= 0 && next_x < image->width && next_y >= 0 && next_y < image->height &&
                work->detail[next] == GONE && head - tail < QUEUE)
                work->detail[queue[head++ % QUEUE] = next] = 0;
        }
    }
    return gap;
}

/* A tear's width is that of its mouth, and its length runs from there through its middle. */
static void as_tear(const blob *gap, const grid *image, int border, ns_defect *tear) {
    int inwards = border % 2, along = 1 - inwards;
    float depth_mm =
        (float)(gap->high[inwards] - gap->low[inwards] + 1) * image->pixel_mm[inwards] + RIM_MM;
    float middle = gap->sum[inwards] / (float)gap->count - (float)gap->low[inwards];
    float in_mm =
        (border < RIGHT ? middle : (float)(gap->high[inwards] - gap->low[inwards]) - middle) *
        image->pixel_mm[inwards];
    float aside_mm = (gap->sum[along] / (float)gap->count -
                      gap->touch_sum[border] / (float)gap->touching[border]) *
                     image->pixel_mm[along];
    float lean = smaller(fabsf(aside_mm) / larger(in_mm, 2), 3);
    tear->kind = lean > 0.5f ? NS_DIAGONAL_TEAR : inwards ? NS_TEAR : NS_END_TEAR;
    tear->width_mm = (float)gap->touching[border] * image->pixel_mm[along] + 3 * BLUR_MM;
    /* A wedge's tip is too thin to see, and more so the more it lies along the sensor's rows. */
    float taper = larger(smaller(2 - 2 * tear->area_mm2 / (depth_mm * tear->width_mm), 1), 0);
    float unseen_mm = inwards ? 2 * BLUR_MM + 3 * BLUR_MM * smaller(lean, 1) : 4 * BLUR_MM;
    float seen_share = larger(1 - taper * unseen_mm / tear->width_mm, 0.75f);
    tear->length_mm =
        depth_mm < LEAST_DEPTH_MM ? 0 : (depth_mm * sqrtf(1 + lean * lean) + BLUR_MM) / seen_share;
}

static void report(const blob *gap, const grid *image, ns_findings *out) {
    float size[2], middle[2];
    for (int i = 0; i < 2; i++) {
        size[i] = (float)(gap->high[i] - gap->low[i] + 1) * image->pixel_mm[i] + 2 * BLUR_MM;
        middle[i] = (float)(gap->high[i] + gap->low[i] + 1) / 2 * image->pixel_mm[i] + RIM_MM;
    }
    float area = (float)gap->count * image->pixel_mm[0] * image->pixel_mm[1];
    ns_defect defect = {NS_HOLE, middle[0], middle[1],
                        size[0], size[1],   area + 1.5f * (size[0] + size[1]) * BLUR_MM,
                        0};
    int end = gap->touching[LEFT] ? LEFT : gap->touching[RIGHT] ? RIGHT : -1;
    int side = gap->touching[TOP] ? TOP : gap->touching[BOTTOM] ? BOTTOM : -1;
    if (end >= 0 && side >= 0) {
        defect.kind = NS_CORNER;
        defect.area_mm2 = area + (size[0] + size[1]) * (RIM_MM + BLUR_MM);
        if (smaller(size[0], size[1]) < LEAST_DEPTH_MM)
            return;
    } else if (end >= 0 || side >= 0) {
        as_tear(gap, image, end >= 0 ? end : side, &defect);
    }
    if (area >= LEAST_AREA_MM2 && defect.length_mm > 0)
        ns_add_defect(out, defect);
}

void ns_find_gaps(const ns_face *face, ns_work *work, ns_findings *out) {
    if (!backing_shows(face, work))
        return;
    ns_outline upright = out->outline;
    upright.cosine = work->framing.cosine, upright.sine = work->framing.sine;
    float x_mm = upright.length_mm / 2 - RIM_MM, y_mm = upright.width_mm / 2 - RIM_MM;
    grid image = {.width = clamp(nearest(2 * x_mm / DETAIL_MM / 16) * 16, 16, NS_DETAIL_WIDTH),
                  .height = clamp(nearest(2 * y_mm / DETAIL_MM), 16, NS_DETAIL_HEIGHT)};
    image.pixel_mm[0] = 2 * x_mm / (float)image.width,
    image.pixel_mm[1] = 2 * y_mm / (float)image.height;
    ns_cut(work, &work->frame, &upright, (ns_box){-x_mm, -y_mm, x_mm, y_mm}, work->detail,
           image.width, image.height, NS_DETAIL_WIDTH);

    uint8_t level = (uint8_t)clamp(work->paper_above + (out->soil < 0.1f ? 5 : 1), 0, 255);
    for (int y = 0; y < image.height; y++) {
        uint8_t *row = work->detail + y * NS_DETAIL_WIDTH, any = 0;
        const uint8_t *darkest = face->darkest[y * NS_HEIGHT / image.height];
        for (int x = 0; x < image.width; x++)
            any |= row[x] = row[x] <= level;
        for (int x = 0; any && x < image.width; x++)
            if (row[x] && !darkest[x * NS_WIDTH / image.width]) /* the design's own window */
                row[x] = 0;
    }
    for (int y = 0; y < image.height; y++) {
        uint8_t *row = work->detail + y * NS_DETAIL_WIDTH;
        for (uint8_t *seed; (seed = memchr(row, GONE, (size_t)image.width));) {
            blob gap = flood(work, &image, (int)(seed - work->detail));
            report(&gap, &image, out);
        }
    }
}
