#include "backend/kernels.h"

#include "base/numbers.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL_SET(isa) ((KernelSet){&kernels_##isa##_32, &kernels_##isa##_64})

extern const Kernels kernels_avx512_32, kernels_avx512_64, kernels_avx2_32, kernels_avx2_64,
    kernels_baseline_32, kernels_baseline_64, kernels_neon_32, kernels_neon_64;

bool kernels_available(int index, KernelSet *set) {
    KernelSet sets[3];
    int count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        sets[count++] = KERNEL_SET(avx512);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets[count++] = KERNEL_SET(avx2);
    sets[count++] = KERNEL_SET(baseline);
#else
    sets[count++] = KERNEL_SET(neon);
#endif
    if (index < count) *set = sets[index];
    return index < count;
}

bool kernels_choose(KernelSet *set, Error *err) {
    const char *wanted = getenv("ODEFIT_ISA");
    for (int i = 0; kernels_available(i, set); i++)
        if (!wanted || !*wanted || !strcmp(wanted, set->f32->name)) return true;
    return fail(err, ODEFIT_BAD_USAGE,
                "ODEFIT_ISA is '%s', which this processor cannot run; the sets are avx512, avx2 "
                "and baseline on x86-64, and neon on Arm",
                wanted);
}

NativeCalls native_calls(const Kernels *kernels) {
#if defined(__x86_64__)
    if (kernels == &kernels_avx512_64)
        return (NativeCalls){kernels->calls.point, kernels_avx2_64.calls.quad};
#endif
    return kernels->calls;
}

double kernels_peak_gigaflops(const Kernels *kernels) {
    double best = 0;
    for (int trial = 0; trial < 20; trial++) {
        double start = omp_get_wtime(), operations = kernels->multiply_adds(1L << 22);
        best = fmax(best, operations / (omp_get_wtime() - start) / 1e9);
    }
    return best;
}
