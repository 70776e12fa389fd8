/* odefit-mpi: the same command line, with a fit's or a study's jobs spread over MPI ranks. */
#include "../line.h"

#include <limits.h>
#include <mpi.h>
#include <unistd.h>

/* How long a rank that has failed waits for the others to fail too. */
constexpr double PATIENCE = 5; /* seconds */

/* The count of claimed jobs lives in rank 0's memory. */
typedef struct {
    MPI_Win window;
    int rank;
} Counter;

static uint64_t apply(const Counter *counter, MPI_Op operation, uint64_t operand) {
    uint64_t before;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, counter->window);
    MPI_Fetch_and_op(&operand, &before, MPI_UINT64_T, 0, 0, operation, counter->window);
    MPI_Win_unlock(0, counter->window);
    return before;
}

static void reset(const Counter *counter) {
    if (counter->rank == 0) apply(counter, MPI_REPLACE, 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static size_t claim(void *counter) {
    return apply(counter, MPI_SUM, 1);
}

static void merge(void *counter, uint64_t *words, size_t count) {
    for (size_t done = 0; done < count; done += INT_MAX)
        MPI_Allreduce(MPI_IN_PLACE, words + done,
                      count - done < INT_MAX ? (int)(count - done) : INT_MAX, MPI_UINT64_T, MPI_BOR,
                      MPI_COMM_WORLD);
    reset(counter);
}

/* A rank that failed alone would leave the others waiting for it for ever. */
static void part(MPI_Comm farewell, int rank, int status, const odefit_error *error) {
    MPI_Request request;
    double began = MPI_Wtime();
    int all_here = 0;
    MPI_Ibarrier(farewell, &request);
    while (MPI_Test(&request, &all_here, MPI_STATUS_IGNORE), !all_here) {
        usleep(1000);
        if (!status || MPI_Wtime() - began < PATIENCE) continue;
        if (rank) fprintf(stderr, "odefit: rank %d: %s\n", rank, error->message);
        MPI_Abort(MPI_COMM_WORLD, status);
    }
}

int main(int argc, char **argv) {
    Counter counter;
    odefit_team team = {&counter, .claim = claim, .merge = merge};
    odefit_error error;
    MPI_Comm farewell;
    uint64_t *count;
    int threading;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team.size);
    MPI_Comm_dup(MPI_COMM_WORLD, &farewell);
    MPI_Win_allocate(sizeof *count, sizeof *count, MPI_INFO_NULL, MPI_COMM_WORLD, &count,
                     &counter.window);
    counter.rank = team.rank;
    reset(&counter);
    int status = run_line(argc, argv, &team, &error);
    part(farewell, team.rank, status, &error);
    MPI_Win_free(&counter.window);
    MPI_Finalize();
    return status;
}
