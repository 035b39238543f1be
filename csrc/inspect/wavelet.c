/* The discrete wavelet transform of the region, as PyWavelets' symmetric mode computes it. */
#include "inspect/parts.h"

enum { BAND_SIDE_MAX = (NS_REGION_SIDE + NS_TAPS_MAX - 1) / 2 };
_Static_assert(BAND_SIDE_MAX * (2 * NS_REGION_SIDE + BAND_SIDE_MAX) <= NS_WAVELET_FLOATS,
               "room for two half-filtered images and a band");

static void put_moments(float *features, int band, double sum, double squares, int count) {
    double mean = sum / count, variance = squares / count - mean * mean;
    features[2 * band] = (float)mean;
    features[2 * band + 1] = (float)sqrt(variance > 0 ? variance : 0);
}

/* Filters a line and keeps every second value. The line has room to be mirrored at both ends. */
static void analyse(const ns_model *model, float *line, int count, float *low, float *high,
                    int step) {
    int taps = model->tap_count;
    for (int i = 0; i < taps - 1; i++) {
        line[-1 - i] = line[i];
        line[count + i] = line[count - 1 - i];
    }
    for (int i = 0; i < (count + taps - 1) / 2; i++) {
        float smooth = 0, detail = 0;
        for (int tap = 0; tap < taps; tap++) {
            smooth += model->taps[tap] * line[2 * i + 1 - tap];
            detail +=
                (tap % 2 ? 1.0f : -1.0f) * model->taps[taps - 1 - tap] * line[2 * i + 1 - tap];
        }
        low[i * step] = smooth;
        high[i * step] = detail;
    }
}

static void transform(const ns_model *model, ns_work *work, float *features) {
    float padded[NS_REGION_SIDE + 2 * NS_TAPS_MAX], *line = padded + NS_TAPS_MAX;
    float *halves[2] = {work->wavelet, work->wavelet + BAND_SIDE_MAX * NS_REGION_SIDE};
    float *approximation = halves[1] + BAND_SIDE_MAX * NS_REGION_SIDE;
    for (int level = 0, side = NS_REGION_SIDE; level < model->levels; level++) {
        int next = (side + model->tap_count - 1) / 2;
        for (int y = 0; y < side; y++) { /* Rows are stored transposed, so columns read as rows. */
            for (int x = 0; x < side; x++)
                line[x] = level ? approximation[y * side + x] : work->scratch.pixels[y * side + x];
            analyse(model, line, side, halves[0] + y, halves[1] + y, side);
        }
        double sums[4] = {0}, squares[4] = {0};
        for (int x = 0; x < next; x++) {
            float bands[4][BAND_SIDE_MAX];
            for (int half = 0; half < 2; half++) {
                memcpy(line, halves[half] + x * side, (size_t)side * sizeof *line);
                analyse(model, line, side, bands[2 * half], bands[2 * half + 1], 1);
            }
            for (int y = 0; y < next; y++) {
                approximation[y * next + x] = bands[0][y];
                for (int band = 0; band < 4; band++)
                    sums[band] += bands[band][y],
                        squares[band] += (double)bands[band][y] * bands[band][y];
            }
        }
        for (int band = 0; band < 4; band++)
            put_moments(features, band, sums[band], squares[band], next * next);
        side = next;
    }
}

void ns_wavelet_features(const ns_model *model, ns_work *work, float *features) {
    if (model->tap_count != 2 || model->levels != 1) {
        transform(model, work, features);
        return;
    }
    ns_haar_sums doubled;
    work->kernels->haar(work->scratch.pixels, &doubled);
    for (int band = 0; band < 4; band++)
        put_moments(features, band, (double)doubled.sum[band] / 2,
                    (double)doubled.squares[band] / 4, NS_REGION_SIDE * NS_REGION_SIDE / 4);
}
