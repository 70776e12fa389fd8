/* A search sets lone cells aside, and nothing else. */
#include "select/subsample.h"

#include "fixtures.h"

constexpr int ROWS = 600;

typedef double Signal(int row, Random *random);

static Subsample *subsample_of(Signal *signal, uint64_t seed) {
    Text csv = {.arena = &arena};
    Random random = random_stream(seed, 0);
    Dataset *dataset = NEW(&arena, Dataset, 1);
    Subsample *subsample = NEW(&arena, Subsample, 1);
    text_add(&csv, "t,x\n");
    for (int row = 0; row < ROWS; row++)
        text_add(&csv, "%d,%.9g\n", row, signal(row, &random));
    assert_ok(try_dataset(text_string(&csv), nullptr, "", dataset));
    Problem problem = {&dataset->system, &dataset->series, &dataset->summary, settings_unset()};
    assert_ok(subsample_make(&arena, CLONE(&arena, Problem, &problem, 1), true, subsample, &err));
    return subsample;
}

static double wave(int row, Random *random) {
    return sin(row / 12.) + 0.005 * random_normal(random);
}

static bool is_spoiled(int row) {
    return row == 0 || row == 40 || row == 45 || row == 200 || row == 201 || row == 333 ||
           row == ROWS - 2;
}

static double spoiled_wave(int row, Random *random) {
    return row == 0 || row == 333 ? -999 : wave(row, random) + 1.5 * is_spoiled(row);
}

TEST(single_double_and_outermost_cells_are_set_aside) {
    const Subsample *subsample = subsample_of(spoiled_wave, 1);
    for (int row = 0; row < ROWS; row++)
        assert_int_equal(isnan(subsample->sound.measured[row]) != 0, is_spoiled(row));
    assert_below(subsample->sound_summary.outputs->scale, 1);
    assert_int_equal(subsample->whole->summary->empty_cells, 0);
}

static double steps(int row, Random *random) {
    return row / 37 % 2 + 0.001 * random_normal(random);
}

static double doses(int row, Random *random) {
    return exp(-(row % 50) / 1.5) + 0.001 * random_normal(random);
}

static double outbreaks(int row, Random *random) {
    return round(exp(3 + 3 * sin(row / 5.) + 0.4 * random_normal(random)));
}

static double rare_sightings(int row, Random *random) {
    return row % 40 == 7 ? 1 + (double)random_below(random, 9) : 0;
}

static double regular_pulses(int row, Random *random) {
    return wave(row, random) + (row % 12 == 0);
}

TEST(sharp_signals_keep_their_cells) {
    Signal *const signals[] = {wave, steps, doses, outbreaks, rare_sightings, regular_pulses};
    for (int i = 0; i < COUNT_OF(signals); i++)
        for (uint64_t seed = 0; seed < 5; seed++)
            if (subsample_of(signals[i], seed)->suspects.count)
                stop("signal %d, seed %d\n", i, (int)seed);
}

RUN_TESTS(CASE(single_double_and_outermost_cells_are_set_aside),
          CASE(sharp_signals_keep_their_cells))
