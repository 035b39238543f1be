/* The AVX2 kernels, chosen at run time. */
#include "kernels/kernels.h"
#ifdef __x86_64__
#define KERNEL static __attribute__((target("avx2")))
#include "kernels/loops.h"
#include <immintrin.h>
#include <stdlib.h>

#define LOAD(at) _mm256_loadu_si256((const __m256i *)(at))
#define LOAD_PAIR(low, high) _mm256_loadu2_m128i((const __m128i *)(high), (const __m128i *)(low))
#define WORDS(value) _mm256_set1_epi16((short)(value))

KERNEL uint32_t crc32c(const uint8_t *data, size_t size) {
    uint64_t crc = 0xFFFFFFFF, word;
    for (; size >= 8; size -= 8, data += 8) {
        memcpy(&word, data, 8);
        crc = _mm_crc32_u64(crc, word);
    }
    while (size--)
        crc = _mm_crc32_u8((uint32_t)crc, *data++);
    return ~(uint32_t)crc;
}

KERNEL void shade(const uint8_t *raw, const uint8_t *dark, const uint16_t *gain, uint16_t drift,
                  uint8_t *out, int count) {
    int i = 0;
    for (; i + 16 <= count; i += 16) {
        __m128i light = _mm_subs_epu8(_mm_loadu_si128((const __m128i *)(raw + i)),
                                      _mm_loadu_si128((const __m128i *)(dark + i)));
        __m256i level = _mm256_slli_epi16(_mm256_cvtepu8_epi16(light), 8);
        level = _mm256_min_epu16(_mm256_mulhi_epu16(level, LOAD(gain + i)), WORDS(8191));
        level = _mm256_mulhi_epu16(_mm256_slli_epi16(level, 3), WORDS(drift));
        level = _mm256_srli_epi16(_mm256_add_epi16(level, WORDS(4)), 3);
        _mm_storeu_si128((__m128i *)(out + i), _mm_packus_epi16(_mm256_castsi256_si128(level),
                                                               _mm256_extracti128_si256(level, 1)));
    }
    shade_loop(raw + i, dark + i, gain + i, drift, out + i, count - i);
}

KERNEL __m256i sums_of_eight(const uint8_t *upper, int stride) {
    __m256i ones = _mm256_set1_epi8(1);
    __m256i pairs = _mm256_add_epi16(_mm256_maddubs_epi16(LOAD(upper), ones),
                                     _mm256_maddubs_epi16(LOAD(upper + stride), ones));
    return _mm256_madd_epi16(pairs, WORDS(1));
}

KERNEL __m256i means_of_eight(const uint8_t *upper, int stride) {
    __m256i sums = _mm256_packs_epi32(sums_of_eight(upper, stride), sums_of_eight(upper + 32, stride));
    return _mm256_mulhrs_epi16(sums, WORDS(4096));
}

KERNEL void shrink(const ns_image *source, uint8_t *out) {
    int width = source->width / 4, stride = source->stride;
    for (int y = 0; y < source->height / 2; y++, out += width) {
        const uint8_t *upper = source->pixels + 2 * y * stride;
        int x = 0;
        for (; x + 32 <= width; x += 32) {
            __m256i means = _mm256_packus_epi16(means_of_eight(upper + 4 * x, stride),
                                                means_of_eight(upper + 4 * x + 64, stride));
            means = _mm256_permutevar8x32_epi32(means, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            _mm256_storeu_si256((__m256i *)(out + x), means);
        }
        shrink_row(upper + 4 * x, upper + stride + 4 * x, out + x, width - x);
    }
}

/* A block's eight sample positions along one axis, in 1/256 pixel past the lowest of them. */
typedef struct {
    __m256i offsets;
    int lowest, span;
} block_axis;

KERNEL block_axis measure_axis(int step) {
    int16_t offsets[2 * WARP_BLOCK];
    int far = (WARP_BLOCK - 1) * step >> 8, lowest = far < 0 ? far : 0;
    for (int i = 0; i < 2 * WARP_BLOCK; i++)
        offsets[i] = (int16_t)((i % WARP_BLOCK * step >> 8) - lowest);
    return (block_axis){LOAD(offsets), lowest, (abs(far) + 255) / 256 + 2};
}

/* Two blocks, one per lane. Each fits in 16 bytes of a few rows, so shuffles replace gathers. */
KERNEL inline __m128i sample_blocks(const uint8_t *first, const uint8_t *second, int stride,
                                    int rows, __m256i x, __m256i y) {
    __m256i column = _mm256_srli_epi16(x, 8), right = _mm256_and_si256(_mm256_srli_epi16(x, 2), WORDS(63));
    __m256i pairs = _mm256_add_epi16(_mm256_mullo_epi16(column, WORDS(0x0101)), WORDS(0x0100));
    __m256i shares = _mm256_add_epi16(_mm256_mullo_epi16(right, WORDS(255)), WORDS(64));
    __m256i sum = WORDS(16);
    for (int row = 0; row < rows; row++, first += stride, second += stride) {
        __m256i level = _mm256_maddubs_epi16(_mm256_shuffle_epi8(LOAD_PAIR(first, second), pairs), shares);
        __m256i share = _mm256_subs_epu16(WORDS(256), _mm256_abs_epi16(y));
        sum = _mm256_add_epi16(sum, _mm256_mulhrs_epi16(level, _mm256_slli_epi16(share, 6)));
        y = _mm256_sub_epi16(y, WORDS(256));
    }
    sum = _mm256_srli_epi16(sum, 5);
    return _mm_packus_epi16(_mm256_castsi256_si128(sum), _mm256_extracti128_si256(sum, 1));
}

KERNEL inline __m256i lanes(int first, int second) {
    return _mm256_set_m128i(_mm_set1_epi32(second), _mm_set1_epi32(first));
}

/* Spreads the 1/256 digit of each lane's 16.16 position over its words. */
KERNEL inline __m256i within_block(__m256i position, const block_axis *axis) {
    return _mm256_add_epi16(_mm256_shuffle_epi8(position, WORDS(0x8001)), axis->offsets);
}

KERNEL void warp(const ns_image *image, const ns_affine *affine, uint8_t fill, uint8_t *out,
                 int width, int height, int stride) {
    const ns_image source = *image; /* Copies, which stores to `out` can't be taken to change. */
    const ns_affine map = *affine;
    const block_axis across = measure_axis(map.x_u), down = measure_axis(map.y_u);
    int fits = across.span <= 16 && down.span <= 16 && source.width >= 16 && source.height >= down.span;
    unsigned columns = fits ? (unsigned)source.width - 15 : 0;
    unsigned rows = (unsigned)(source.height - down.span + 1);
    int x_step = WARP_BLOCK * map.x_u, y_step = WARP_BLOCK * map.y_u;
    __m256i x_steps = _mm256_set1_epi32(2 * x_step), y_steps = _mm256_set1_epi32(2 * y_step);
    for (int v = 0; v < height; v++, out += stride) {
        int x = map.x + v * map.x_v + across.lowest * 256, y = map.y + v * map.y_v + down.lowest * 256;
        __m256i xs = lanes(x, x + x_step), ys = lanes(y, y + y_step);
        for (int u = 0; u < width; u += 2 * WARP_BLOCK, x += 2 * x_step, y += 2 * y_step) {
            int x0 = x >> 16, y0 = y >> 16, x1 = (x + x_step) >> 16, y1 = (y + y_step) >> 16;
            if ((unsigned)x0 < columns && (unsigned)x1 < columns && (unsigned)y0 < rows && (unsigned)y1 < rows) {
                const uint8_t *first = source.pixels + y0 * source.stride + x0;
                const uint8_t *second = source.pixels + y1 * source.stride + x1;
                __m256i at_x = within_block(xs, &across), at_y = within_block(ys, &down);
                _mm_storeu_si128((__m128i *)(out + u),
                                 down.span == 3 /* The usual case, unrolled. */
                                     ? sample_blocks(first, second, source.stride, 3, at_x, at_y)
                                     : sample_blocks(first, second, source.stride, down.span, at_x, at_y));
            } else if ((x0 < -across.span && x1 < -across.span) || (y0 < -down.span && y1 < -down.span) ||
                       (x0 >= source.width && x1 >= source.width) || (y0 >= source.height && y1 >= source.height)) {
                memset(out + u, fill, 2 * WARP_BLOCK);
            } else {
                for (int i = 0; i < 2; i++)
                    warp_block(image, affine, x + i * x_step - across.lowest * 256,
                               y + i * y_step - down.lowest * 256, fill, out + u + i * WARP_BLOCK);
            }
            xs = _mm256_add_epi32(xs, x_steps);
            ys = _mm256_add_epi32(ys, y_steps);
        }
    }
}

KERNEL void correlate(const uint8_t *levels, int stride, const int8_t *weights, int columns,
                      int rows, int32_t *out) {
    __m256i tile[NS_TILE / 2], pairs[NS_TILE + NS_SHIFTS_MAX];
    for (int i = 0; i < NS_TILE / 2; i++)
        tile[i] = LOAD(weights + 32 * i);
    for (int x = 0; x < columns; x++) {
        for (int y = 0; y < rows + NS_TILE - 2; y++)
            pairs[y] = LOAD_PAIR(levels + y * stride + x, levels + (y + 1) * stride + x);
        for (int y = 0; y < rows; y++) {
            __m256i sum = _mm256_setzero_si256();
            for (int i = 0; i < NS_TILE / 2; i++)
                sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(pairs[y + 2 * i], tile[i]));
            sum = _mm256_madd_epi16(sum, WORDS(1));
            __m128i total = _mm_add_epi32(_mm256_castsi256_si128(sum), _mm256_extracti128_si256(sum, 1));
            total = _mm_add_epi32(total, _mm_shuffle_epi32(total, 0x4E));
            out[y * columns + x] = _mm_cvtsi128_si32(_mm_add_epi32(total, _mm_shuffle_epi32(total, 0xB1)));
        }
    }
}

const ns_kernels ns_avx2_kernels = {
    "avx2", crc32c, shade, shrink, halve, warp, ink, correlate, dot, moments, reverse, haar,
};
#endif
