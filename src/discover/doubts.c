#include "discover/doubts.h"

#include "base/linear.h"
#include "language/print.h"

constexpr int REFITS = 200;
/* The sums that refits choose among, and those that are settled as rivals. */
constexpr int CONTENDERS = 40;
constexpr int SETTLED_RIVALS = 3;
/* In the cost: odds of 1 to 20. */
constexpr double REJECTED = 6;

size_t doubts_size(const Unknowns *unknowns) {
    return (size_t)unknowns->count * MOST_SUMMANDS + MOST_RIVALS * formula_size(unknowns);
}

Doubts doubts_at(double *at, const Unknowns *unknowns) {
    Doubts doubts = {at};
    *at = NAN;
    for (size_t r = 0; r < MOST_RIVALS; r++)
        doubts.rivals[r] = formula_at(
            at + (size_t)unknowns->count * MOST_SUMMANDS + r * formula_size(unknowns), unknowns);
    return doubts;
}

/* A wild bootstrap: the best fit's residuals with random signs, which stay the same for as long as
 * the residuals run together. (REFITS, cells) */
static double *draw_noise(Arena *arena, const Response *response, const SumFit *best,
                          Random *random) {
    double *noise = NEW(arena, double, (REFITS * response->cells)), sign = 1;
    size_t block = (size_t)ceil(response->caution);
    for (size_t at = 0; noise && at < REFITS * response->cells; at++) {
        if (at % block == 0) sign = random_below(random, 2) ? 1 : -1;
        noise[at] = sign * best->residual[at % response->cells];
    }
    return noise;
}

/* With noise e added, a sum that left r leaves |r + e|^2 - |Q e|^2, to first order in its inner
 * constants. */
static void count_votes(Arena *arena, const Response *response, Ranking *ranking, Random *random,
                        double *shares) {
    const Sum *chosen = response->pricing.formula->sums + response->pricing.unknown;
    const double *noise = draw_noise(arena, response, ranking->at, random);
    double *parts = NEW(arena, double, (REFITS * (MOST_COLUMNS + 1))), least[REFITS];
    const SumFit *winners[REFITS] = {};
    for (int i = 0; i < min_int(ranking->count, CONTENDERS) && !arena->failed; i++) {
        const SumFit *fit = ranking->at + i;
        int rank = separable_span(&ranking->separable, fit);
        inner_products(parts, noise, REFITS, ranking->separable.basis, rank + 1, response->cells);
        for (int r = 0; r < REFITS; r++) {
            const double *own = parts + r * (rank + 1);
            double cost =
                fit_cost(fit) + (2 * own[rank] - dot(own, own, (size_t)rank)) / fit->variance;
            if (!winners[r] || cost < least[r]) least[r] = cost, winners[r] = fit;
        }
    }
    for (int t = 0; t < chosen->count && !arena->failed; t++) {
        int votes = 0;
        for (int r = 0; r < REFITS; r++)
            votes += winners[r] && sum_has_term(&winners[r]->sum, chosen->terms + t);
        shares[t] = (double)votes / REFITS;
    }
}

static void keep_rival(Doubts *doubts, const Formula *rival, double behind) {
    int at = MOST_RIVALS - 1;
    if (!(behind < *doubts->rivals[at].cost)) return;
    for (; at && behind < *doubts->rivals[at - 1].cost; at--)
        formula_copy(doubts->rivals + at, doubts->rivals + at - 1);
    formula_copy(doubts->rivals + at, rival);
    *doubts->rivals[at].cost = behind;
}

/* The chosen sum with one more term is no rival: it is never rejected, and says nothing new. */
static void settle_rivals(Pursuit *pursuit, int unknown, Ranking ranking, Doubts *doubts) {
    const Sum *chosen = pursuit->formula.sums + unknown;
    for (int i = 0, settled = 0; i < ranking.count && settled < SETTLED_RIVALS &&
                                 fit_cost(ranking.at + i) < fit_cost(ranking.at) + 2 * REJECTED;
         i++) {
        bool holds_all = true;
        for (int t = 0; t < chosen->count; t++)
            holds_all &= sum_has_term(&ranking.at[i].sum, chosen->terms + t);
        if (holds_all) continue;
        pursuit_try(pursuit, unknown, &ranking.at[i].sum);
        double behind = -pursuit_gain(pursuit, unknown);
        if (behind < REJECTED) keep_rival(doubts, &pursuit->trial, behind);
        settled++;
    }
}

bool doubts_find(Pursuit *pursuit, Doubts *doubts) {
    Job *job = pursuit->job;
    *doubts->shares = 0;
    Random random = random_stream((uint64_t)pursuit->partition->problem->settings.seed, 0);
    for (int u = 0; u < pursuit->unknowns->count; u++) {
        Arena arena = {};
        Response response;
        Ranking ranking = pursuit_linearise(pursuit, &arena, u, &response)
                              ? beam_search(&arena, &response, false)
                              : (Ranking){};
        if (ranking.count) {
            count_votes(&arena, &response, &ranking, &random, doubts->shares + u * MOST_SUMMANDS);
            settle_rivals(pursuit, u, ranking, doubts);
        }
        bool ok = arena_ok(&arena, job->err) && arena_ok(&job->arena, job->err);
        arena_free(&arena);
        if (!ok || !monitor_check(job->monitor, job->err)) return false;
    }
    return true;
}

/* With the constants written in, and without the line's end. */
static const char *statement_text(Arena *arena, const System *system, int index) {
    Text text = {.arena = arena};
    double values[system->param_count + 1];
    for (int p = 0; p < system->param_count; p++)
        values[p] = rounded(system->params[p].initial, 4);
    print_statement(&text, system, system->statements[index], values);
    return text_copy(arena, text_string(&text), strcspn(text_string(&text), "\n"));
}

/* Those that change when the rival's sum is put into the chosen formula. */
static const char *differing_statements(Arena *arena, const Formula *chosen, const Formula *rival,
                                        Writing writing) {
    Formula mixed = formula_new(arena, writing.unknowns);
    Text text = {.arena = arena};
    if (arena->failed) return "";
    formula_copy(&mixed, chosen);
    for (int u = 0; u < writing.unknowns->count; u++)
        if (!same_terms(chosen->sums + u, rival->sums + u)) mixed.sums[u] = rival->sums[u];
    const System *before = formula_write(arena, chosen, &writing),
                 *after = formula_write(arena, &mixed, &writing);
    for (int i = 0; !arena->failed && i < after->statement_count; i++) {
        const char *statement = statement_text(arena, after, i);
        if (strcmp(statement, statement_text(arena, before, i)) != 0)
            text_add(&text, "%s%s", text.length ? "; " : "", statement);
    }
    return text_string(&text);
}

Structure doubts_describe(Arena *arena, const Doubts *doubts, const Formula *formula,
                          Writing writing) {
    Structure structure = {};
    const System *system = formula_write(arena, formula, &writing);
    for (int s = 0; system && s < writing.slot_count; s++)
        for (int at = 0; at < writing.unknowns->count * MOST_SUMMANDS; at++)
            if (writing.slots[s].value ==
                &formula->sums[at / MOST_SUMMANDS].terms[at % MOST_SUMMANDS].coefficient)
                (void)PUSH(
                    arena, structure.terms, structure.term_count,
                    (TermShare){system->params[writing.slots[s].param].name, doubts->shares[at]});
    for (const Formula *rival = doubts->rivals;
         rival != doubts->rivals + MOST_RIVALS && isfinite(*rival->cost); rival++) {
        Rival own = {differing_statements(arena, formula, rival, writing), exp(-*rival->cost / 2)};
        if (*own.equations) /* or it is what all the rows have since chosen */
            (void)PUSH(arena, structure.rivals, structure.rival_count, own);
    }
    return structure;
}
