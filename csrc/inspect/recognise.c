/* Decides which class a note is. The cascade proposes one and a quick look usually settles it.
 * Otherwise the likeliest classes each get a close look. */
#include "inspect/parts.h"

#define SIZE_TOLERANCE_MM 2.5f
#define SHORTEST_MM 11.0f /* how much shorter than its design a note may measure */

enum {
    CANDIDATES = 4, /* and close looks in all, as the verdict has a deadline */
    HOPS = 3
};

/* Which edge a short note has lost, as fed. */
enum { NO_EDGE, LEFT_EDGE, RIGHT_EDGE, TOP_EDGE, BOTTOM_EDGE, EDGES };

typedef struct {
    int class_index, lost_edge;
    float score;
} candidate;

static float lacks(const ns_face *face, const ns_outline *note, int edge) {
    return edge < TOP_EDGE ? face->length_mm - note->length_mm : face->width_mm - note->width_mm;
}

static int could_be(const ns_face *face, const ns_outline *note) {
    float length = lacks(face, note, LEFT_EDGE), width = lacks(face, note, TOP_EDGE);
    return smaller(length, width) >= -SIZE_TOLERANCE_MM && larger(length, width) <= SHORTEST_MM;
}

static int may_have_lost(const ns_face *face, const ns_outline *note, int edge) {
    if (edge == NO_EDGE)
        return larger(lacks(face, note, LEFT_EDGE), lacks(face, note, TOP_EDGE)) <=
               SIZE_TOLERANCE_MM;
    return lacks(face, note, edge) > SIZE_TOLERANCE_MM;
}

/* A narrow strip of backing looks like a line of ink, and would pull registration towards it. */
static void erase_strip(ns_work *work, int edge, float lost_mm) {
    int size[2] = {NS_WIDTH, NS_HEIGHT}, start[2] = {0, 0}, axis = edge >= TOP_EDGE;
    float whole_mm = axis ? work->framing.width_mm : work->framing.length_mm;
    int depth = clamp(nearest(lost_mm / whole_mm * (float)size[axis]) + 1, 0, size[axis]);
    start[axis] = edge == LEFT_EDGE || edge == TOP_EDGE ? 0 : size[axis] - depth;
    size[axis] = depth;
    for (int y = start[1]; y < start[1] + size[1]; y++)
        memset(&work->ink[NS_PAD + y][NS_PAD + start[0]], 0, (size_t)size[0]);
    ns_summarise(work);
}

/* Rectifies the note as if this much had been cut from the edge. */
static void reframe(ns_work *work, ns_outline note, int edge, float lost_mm) {
    float move = edge == LEFT_EDGE || edge == TOP_EDGE ? -lost_mm / 2 : lost_mm / 2;
    if (edge >= TOP_EDGE) {
        note.width_mm += lost_mm;
        note.x_mm -= move * note.sine, note.y_mm += move * note.cosine;
    } else if (edge != NO_EDGE) {
        note.length_mm += lost_mm;
        note.x_mm += move * note.cosine, note.y_mm += move * note.sine;
    }
    ns_turn(work, 0);
    if (!memcmp(&note, &work->framing, sizeof note))
        return;
    ns_rectify(work, &note);
    if (edge != NO_EDGE)
        erase_strip(work, edge, lost_mm);
}

static void look(const ns_model *model, ns_work *work, candidate guess, int closely,
                 ns_findings *out) {
    const ns_face *face = face_of(model, guess.class_index);
    int edge = may_have_lost(face, &out->outline, guess.lost_edge) ? guess.lost_edge : NO_EDGE;
    reframe(work, out->outline, edge, lacks(face, &out->outline, edge));
    ns_verify(model, work, guess.class_index, closely, &out->match);
    out->close_looks += closely;
}

/* Looks at the guess, then at any look-alike that the note's key tiles favour. */
static int pursue(const ns_model *model, ns_work *work, candidate guess, int closely,
                  ns_findings *out) {
    const ns_match *match = &out->match;
    for (int hop = 0;; hop++) {
        look(model, work, guess, closely, out);
        if (hop == HOPS || out->close_looks >= CANDIDATES || match->better < 0 ||
            match->likeness < 0.2f || !could_be(face_of(model, match->better), &out->outline))
            return match->accepted;
        candidate kept = guess;
        int was_accepted = match->accepted;
        guess.class_index = match->better;
        if (!was_accepted)
            continue;
        look(model, work, guess, closely, out); /* Another series of the same value. */
        if (!match->accepted || !counts_alike(model, kept.class_index, guess.class_index))
            look(model, work, kept, closely, out);
        return match->accepted;
    }
}

/* Whether a quick look settles it. */
static int is_plain(const ns_model *model, ns_work *work, candidate guess, ns_findings *out) {
    return pursue(model, work, guess, 0, out) && 100 * out->match.likeness >= NS_PLAIN_PERCENT &&
           may_have_lost(face_of(model, out->match.class_index), &out->outline, guess.lost_edge);
}

/* A glance can't tell which of two opposite edges has lost a narrow strip. */
static int likelier_edge(const ns_model *model, ns_work *work, candidate guess, ns_findings *out) {
    look(model, work, guess, 0, out);
    float likeness = out->match.likeness;
    int first = guess.lost_edge;
    guess.lost_edge += first % 2 ? 1 : -1;
    look(model, work, guess, 0, out);
    return out->match.likeness > likeness ? guess.lost_edge : first;
}

static void enter(candidate best[CANDIDATES], candidate entry) {
    for (int i = 0; i < CANDIDATES; i++) {
        if (entry.score > best[i].score) {
            candidate displaced = best[i];
            best[i] = entry;
            entry = displaced;
        }
    }
}

/* Ranks the classes by a glance at the note as measured, and as if each edge were cut short. */
static void rank(const ns_model *model, ns_work *work, const ns_outline *note,
                 candidate best[CANDIDATES]) {
    for (int edge = NO_EDGE; edge < EDGES; edge++) {
        uint8_t glances[2][NS_GLANCE];
        float scale = 0;
        for (int index = 0; index < 2 * model->face_count; index++) {
            const ns_face *face = face_of(model, index);
            if (!could_be(face, note) || !may_have_lost(face, note, edge))
                continue;
            if (scale == 0) {
                reframe(work, *note, edge, 6);
                float sum = 0, squares = 0;
                for (int i = 0; i < NS_GLANCE; i++) {
                    glances[0][i] = glances[1][NS_GLANCE - 1 - i] = work->glance[i];
                    sum += work->glance[i], squares += (float)(work->glance[i] * work->glance[i]);
                }
                scale = 1 / sqrtf(squares - sum * sum / NS_GLANCE + 10);
            }
            float product = (float)work->kernels->dot(glances[index % 2], face->glance, NS_GLANCE);
            enter(best, (candidate){index, edge, product * face->glance_scale * scale});
        }
    }
}

/* Why no design could be of this size, or NS_OK. */
static int size_fault(const ns_model *model, const ns_outline *note) {
    float longest = 0, widest = 0, least_area = INFINITY;
    for (const ns_face *face = model->faces; face < model->faces + model->face_count; face++) {
        if (could_be(face, note))
            return NS_OK;
        longest = larger(face->length_mm, longest);
        widest = larger(face->width_mm, widest);
        least_area = smaller(face->length_mm * face->width_mm, least_area);
    }
    if (note->length_mm * note->width_mm < 0.75f * least_area)
        return NS_FRAGMENT;
    int oversize = note->length_mm > longest + SIZE_TOLERANCE_MM ||
                   note->width_mm > widest + SIZE_TOLERANCE_MM;
    return oversize ? NS_OVERLAP : NS_WRONG_SIZE;
}

static int is_blank(const ns_work *work) {
    enum { ACROSS = NS_WIDTH / 8, DOWN = NS_GLANCE / ACROSS };
    int least = NS_INK_MAX, most = 0;
    for (int y = 1; y < DOWN - 1; y++) { /* A ragged edge isn't print. */
        for (int i = y * ACROSS + 1; i < (y + 1) * ACROSS - 1; i++) {
            least = work->glance[i] < least ? work->glance[i] : least;
            most = work->glance[i] > most ? work->glance[i] : most;
        }
    }
    return most - least < 8;
}

int ns_recognise(const ns_model *model, ns_work *work, ns_findings *out) {
    int outcome = size_fault(model, &out->outline);
    if (outcome != NS_OK)
        return outcome;
    outcome = is_blank(work) ? NS_BLANK : NS_UNKNOWN;
    ns_subsample(work, 0);
    candidate proposed = {ns_propose(model, work->thumb), NO_EDGE, 0};
    if (proposed.class_index >= 0 &&
        could_be(face_of(model, proposed.class_index), &out->outline) &&
        is_plain(model, work, proposed, out))
        return NS_OK;

    candidate best[CANDIDATES];
    for (int i = 0; i < CANDIDATES; i++)
        best[i] = (candidate){-1, NO_EDGE, -INFINITY};
    rank(model, work, &out->outline, best);
    if (best[0].lost_edge != NO_EDGE)
        best[0].lost_edge = likelier_edge(model, work, best[0], out);
    if (best[0].class_index >= 0 &&
        (best[0].class_index != proposed.class_index || best[0].lost_edge) &&
        is_plain(model, work, best[0], out))
        return NS_OK;
    ns_match nearest_miss = {.class_index = -1, .likeness = -INFINITY};
    for (int i = 0; i < CANDIDATES && best[i].class_index >= 0 && out->close_looks < CANDIDATES;
         i++) {
        if (pursue(model, work, best[i], 1, out))
            return NS_OK;
        if (out->match.likeness > nearest_miss.likeness)
            nearest_miss = out->match;
    }
    out->match = nearest_miss;
    if (nearest_miss.class_index < 0)
        return outcome;
    const ns_face *face = face_of(model, nearest_miss.class_index);
    return nearest_miss.likeness >= face->least_likeness && has_its_print(face, &nearest_miss)
               ? NS_AMBIGUOUS
               : outcome;
}
