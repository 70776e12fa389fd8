#include "base/linear.h"
#include "discover/kalman.h"

#include "fixtures.h"

constexpr int NODES = 6;
constexpr int STATES = 2;
/* The start, and then each interval's noise at its two ends. */
constexpr int SOURCES = STATES * (1 + 2 * NODES);

static const bool FIRST[NODES] = {true};

static Kalman random_model(Random *random) {
    Kalman kalman = kalman_new(&arena, STATES, 1, NODES, FIRST);
    for (int i = 0; i < NODES * STATES * STATES; i++)
        kalman.transition[i] = random_normal(random);
    for (int i = 0; i < NODES * STATES; i++) {
        kalman.process[i] = random_between(random, 0, 1);
        kalman.reads[i] = random_normal(random);
        kalman.variance[i / STATES] = random_between(random, 0.1, 1);
        kalman.prior[i % STATES] = random_between(random, 1, 3);
    }
    return kalman;
}

/* The same model as one Gaussian: each state is a mean, and a sum of independent sources. */
typedef struct {
    double means[NODES][STATES], loads[NODES][STATES][SOURCES];
    double misfits[NODES], seen[NODES][SOURCES], covariance[NODES * NODES];
} Dense;

static void step_dense(Dense *dense, const Kalman *kalman, const Batch *forcing, int k) {
    for (int i = 0; i < STATES; i++) {
        dense->means[k + 1][i] = forcing[k * STATES + i].at[0];
        for (int j = 0; j < STATES; j++) {
            double move = kalman->transition[(k * STATES + i) * STATES + j];
            dense->means[k + 1][i] += move * dense->means[k][j];
            for (int s = 0; s < SOURCES; s++)
                dense->loads[k + 1][i][s] += move * dense->loads[k][j][s];
            dense->loads[k + 1][i][STATES * (1 + 2 * k) + j] =
                move * sqrt(kalman->process[k * STATES + j] / 2);
        }
        dense->loads[k + 1][i][STATES * (2 + 2 * k) + i] =
            sqrt(kalman->process[k * STATES + i] / 2);
    }
}

static Dense dense_of(const Kalman *kalman, Forcing forcing) {
    Dense dense = {};
    for (int i = 0; i < STATES; i++)
        dense.loads[0][i][i] = sqrt(kalman->prior[i]);
    for (int k = 0; k < NODES; k++) {
        if (k + 1 < NODES) step_dense(&dense, kalman, forcing.forcing, k);
        const double *read = kalman->reads + k * STATES;
        dense.misfits[k] = forcing.direct[k].at[0] + dot(read, dense.means[k], STATES);
        for (int s = 0; s < SOURCES; s++)
            dense.seen[k][s] = read[0] * dense.loads[k][0][s] + read[1] * dense.loads[k][1][s];
        for (int l = 0; l <= k; l++)
            dense.covariance[k * NODES + l] =
                dot(dense.seen[k], dense.seen[l], SOURCES) + (k == l) * kalman->variance[k];
    }
    assert_true(cholesky(dense.covariance, NODES));
    return dense;
}

static Forcing random_forcing(Random *random) {
    Batch *batches = NEW(&arena, Batch, (NODES * (STATES + 1)));
    for (int i = 0; i < NODES * (STATES + 1); i++)
        batches[i].at[0] = random_normal(random);
    return (Forcing){batches, batches + NODES * STATES};
}

TEST(the_filter_and_the_smoother_are_those_of_one_gaussian) {
    for (uint64_t seed = 0; seed < 10; seed++) {
        Random random = {seed};
        Kalman kalman = random_model(&random);
        Forcing forcing = random_forcing(&random);
        Dense dense = dense_of(&kalman, forcing);
        Batch innovations[NODES];
        Evidence process[NODES * STATES], noise[NODES];
        double states[NODES * STATES], determinant = kalman_factor(&kalman);
        kalman_whiten(&kalman, forcing, innovations, states);
        kalman_smooth(&kalman, innovations, states, process, noise);
        solve_lower(dense.covariance, NODES, dense.misfits, 1);
        for (int k = 0; k < NODES; k++) {
            assert_close(innovations[k].at[0], dense.misfits[k], 1e-9);
            determinant -= 2 * log(dense.covariance[k * NODES + k]);
        }
        assert_close(determinant, 0, 1e-9);
        solve_upper(dense.covariance, NODES, dense.misfits, 1);
        for (int at = 0; at < NODES * STATES; at++) {
            double expected = dense.means[at / STATES][at % STATES];
            for (int k = 0; k < NODES; k++)
                expected -= dot(dense.loads[at / STATES][at % STATES], dense.seen[k], SOURCES) *
                            dense.misfits[k];
            assert_close(states[at], expected, 1e-8);
        }
    }
}

static double deviance(Kalman *kalman, Forcing forcing, Batch *innovations, double *states) {
    double sum = kalman_factor(kalman);
    kalman_whiten(kalman, forcing, innovations, states);
    for (int k = 0; k < NODES; k++)
        sum += square(innovations[k].at[0]);
    return sum;
}

TEST(the_evidence_gives_the_slope_by_each_variance) {
    Random random = {1};
    Kalman kalman = random_model(&random);
    Forcing forcing = random_forcing(&random);
    Batch innovations[NODES];
    Evidence process[NODES * STATES], noise[NODES];
    double states[NODES * STATES], before = deviance(&kalman, forcing, innovations, states);
    kalman_smooth(&kalman, innovations, states, process, noise);
    for (int i = -NODES; i < NODES * STATES; i++) {
        double *variance = i < 0 ? kalman.variance + NODES + i : kalman.process + i;
        Evidence evidence = i < 0 ? noise[NODES + i] : process[i];
        *variance += 1e-7;
        assert_close((deviance(&kalman, forcing, innovations, states) - before) / 1e-7,
                     evidence.expected - evidence.seen, 1e-4);
        *variance -= 1e-7;
    }
}

RUN_TESTS(CASE(the_filter_and_the_smoother_are_those_of_one_gaussian),
          CASE(the_evidence_gives_the_slope_by_each_variance))
