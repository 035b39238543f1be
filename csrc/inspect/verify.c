/* Compares the note with one class, tile by tile, and with that class's look-alikes. */
#include "inspect/parts.h"

enum {
    HIDDEN_PIXELS = NS_TILE_PIXELS / 5,
    BARE_INK = 20 /* less than this is bare paper */
};
#define WORST_SHARE 0.4f /* of the tiles' weight, which decides the likeness */
#define CHANCE 0.2f      /* a correlation that unrelated print reaches */
#define LEAST_IN_VIEW 0.6f

/* Copies the tile out of the aligned planes, and returns the sum of its grey levels. */
static int gather(ns_work *work, int tile, uint8_t *hidden) {
    int left = tile % TILES_ACROSS * NS_TILE, top = tile / TILES_ACROSS * NS_TILE;
    ns_tile_sums sums;
    work->kernels->gather(&work->aligned_ink[NS_BEND_PAD + top][NS_BEND_PAD + left],
                          sizeof work->aligned_ink[0],
                          (const uint8_t *)work->aligned_grey + top * NS_WIDTH + left,
                          work->paper_above, work->tiles[tile], &sums);
    *hidden = sums.dark > HIDDEN_PIXELS;
    work->ink_power[tile] =
        (float)(sums.squares - sums.ink * sums.ink / NS_TILE_PIXELS) / NS_TILE_PIXELS + 1;
    return sums.grey;
}

static float correlation(const ns_work *work, int tile, const ns_pattern *pattern) {
    int32_t product = work->kernels->dot(work->tiles[tile], pattern->weights, NS_TILE_PIXELS);
    return (float)product * pattern->scale / (NS_TILE * sqrtf(work->ink_power[tile]));
}

/* The weighted mean of the lowest values that together hold WORST_SHARE of the weight. */
static float worst_mean(const float *values, const float *weights) {
    enum { BINS = 64 };
    float weight[BINS] = {0}, sum[BINS] = {0}, total = 0, result = 0;
    for (int tile = 0; tile < NS_TILES; tile++) {
        int bin = (int)larger(smaller(values[tile] * 50, BINS - 1), 0);
        weight[bin] += weights[tile];
        sum[bin] += weights[tile] * values[tile];
        total += weights[tile];
    }
    float wanted = WORST_SHARE * total, left = wanted;
    for (int bin = 0; bin < BINS && left > 0; left -= weight[bin++])
        result += weight[bin] > left ? sum[bin] * left / weight[bin] : sum[bin];
    return wanted > 0 ? result / wanted : 0;
}

/* Grime and noise lower every correlation, and most where print is faint. So each tile is held to
 * what the noise in the note's cleaner tiles allows. A sister design has little such noise, and
 * gets no allowance. */
static float likeness(const ns_work *work, const ns_face *face, const ns_match *match) {
    float unexplained[NS_TILES], found = 0, expected = 1e-6f, whole = 0, in_view = 0;
    for (int tile = 0; tile < NS_TILES; tile++) {
        const ns_tile_norm *norm = &face->norms[tile];
        float r = match->correlation[tile], weight = larger(norm->poor - CHANCE, 0);
        unexplained[tile] = work->ink_power[tile] * (1 - larger(r, 0) * larger(r, 0));
        whole += weight;
        weight = match->hidden[tile] ? 0 : weight;
        in_view += weight;
        found += weight * r * sqrtf(work->ink_power[tile] * norm->power);
        expected += weight * norm->power;
    }
    if (!(in_view > LEAST_IN_VIEW * whole))
        return 0;
    float noise = ns_select(unexplained, NS_TILES, NS_TILES / 4),
          contrast = larger(found / expected, 0.3f);
    float ratios[NS_TILES], weights[NS_TILES];
    for (int tile = 0; tile < NS_TILES; tile++) {
        const ns_tile_norm *norm = &face->norms[tile];
        float signal = norm->power * contrast * contrast;
        float possible = smaller(sqrtf(signal / (signal + noise + 1e-6f)), norm->usual);
        weights[tile] = match->hidden[tile] ? 0 : larger(smaller(possible, norm->poor) - CHANCE, 0);
        ratios[tile] = match->correlation[tile] / larger(possible, 0.3f);
    }
    return worst_mean(ratios, weights);
}

static int beside_hidden(const ns_match *match, int tile) {
    int hidden = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            hidden |= match->hidden[clamp(tile / TILES_ACROSS + y, 0, NS_TILES / TILES_ACROSS - 1) *
                                        TILES_ACROSS +
                                    clamp(tile % TILES_ACROSS + x, 0, TILES_ACROSS - 1)];
    return hidden;
}

static int bare_pixels(const ns_work *work, const ns_tile_norm *norm, int tile, int bright) {
    int left = tile % TILES_ACROSS * NS_TILE, top = tile / TILES_ACROSS * NS_TILE, count = 0;
    for (int y = 0; y < NS_TILE; y++) {
        for (unsigned printed = norm->printed[y]; printed; printed &= printed - 1) {
            int x = __builtin_ctz(printed);
            count += (work->tiles[tile][y * NS_TILE + x] < BARE_INK) &
                     (work->aligned_grey[top + y][left + x] > bright);
        }
    }
    return count;
}

/* Dirt, stains and pens only add darkness, but another numeral leaves paper bare where this design
 * has ink. That tells apart even a sister design that was never taught. */
static void find_missing_print(const ns_work *work, const ns_face *face, ns_match *match,
                               int bright) {
    match->missing[0] = match->missing[1] = 0;
    for (int tile = 0; tile < NS_TILES; tile++) {
        const ns_tile_norm *norm = &face->norms[tile];
        /* Missing print always spoils its tile's correlation. */
        int count = match->correlation[tile] < norm->usual - 0.02f
                        ? bare_pixels(work, norm, tile, bright)
                        : 0;
        if (count && !beside_hidden(match, tile)) /* A folded corner covers the print beside it. */
            match->missing[norm->telling] += (float)count;
    }
}

/* About 1 if the key tiles show this face, -1 if they show the rival, and 0 if neither. */
static float lead_over(const ns_work *work, const ns_match *match, const ns_rival *rival) {
    float ahead = 0, gap = 0;
    for (int key = 0; key < NS_KEY_TILES; key++) {
        int tile = rival->tiles[key];
        if (match->hidden[tile])
            continue;
        ahead += rival->gaps[key] *
                 (match->correlation[tile] - correlation(work, tile, &rival->patterns[key]));
        gap += rival->gaps[key] * rival->gaps[key];
    }
    return ahead / (gap + 0.02f); /* Small differences are noise, and give no lead. */
}

static void meet_rivals(const ns_model *model, const ns_work *work, ns_match *match) {
    const ns_face *face = face_of(model, match->class_index);
    float weakest = -0.05f;
    match->lead = 1;
    match->better = -1;
    for (const ns_rival *rival = face->rivals; rival < face->rivals + NS_RIVALS; rival++) {
        if (rival->class_index < 0)
            continue;
        int other = rival->class_index ^
                    match->class_index % 2; /* Rivals are listed for the upright face. */
        float lead = lead_over(work, match, rival);
        if (!counts_alike(model, other, match->class_index))
            match->lead = smaller(lead, match->lead);
        if (lead < weakest) {
            weakest = lead;
            match->better = other;
        }
    }
}

void ns_verify(const ns_model *model, ns_work *work, int class_index, int closely, ns_match *out) {
    const ns_face *face = face_of(model, class_index);
    int grey = 0;
    ns_turn(work, class_index % 2);
    ns_register(work, face, closely);
    for (int tile = 0; tile < NS_TILES; tile++) {
        grey += gather(work, tile, &out->hidden[tile]);
        out->correlation[tile] = correlation(work, tile, &face->tiles[tile]);
    }
    out->class_index = class_index;
    out->likeness = likeness(work, face, out);
    find_missing_print(work, face, out, grey / (NS_WIDTH * NS_HEIGHT) * 9 / 10);
    meet_rivals(model, work, out);
    out->accepted = out->likeness >= face->least_likeness && out->lead >= face->least_lead &&
                    has_its_print(face, out);
}
