/* The pure parts of GPU profiling: kernels' names, occupancy, loops, and gaps between intervals. */
#include "base/containers/hash.h"
#include "base/containers/intervals.h"
#include "measure/record/sources/cuda/control_flow.h"
#include "measure/record/sources/cuda/kernel_name.h"
#include "measure/record/sources/cuda/occupancy.h"
#include "run/analysis/gpu/stalls.h"
#include "support/test.h"

TEST(kernels_are_named_after_the_users_code)
{
    static const char *const cases[][2] = {
        {"_Z5scalePfi", "scale"},
        /* These two are what nvcc 13 makes of examples/cuda/templates.cu. */
        {"_ZN3cub17CUB_300001_SM_9006detail8for_each13static_kernelINS2_12policy_hub_t12policy_500"
         "_tElNS2_12op_wrapper_tIlZ5shiftRN6thrust23THRUST_300001_SM_900_NS13device_vectorIfNS8_16"
         "device_allocatorIfEEEEEUlRfE_NS8_6detail15normal_iteratorINS8_10device_ptrIfEEEEEEEEvT0_"
         "T1_",
         "cub::for_each<shift::lambda#1>"},
        {"_ZN3cub17CUB_300001_SM_9006detail9transform16transform_kernelINS2_10policy_hubILb1EN4cud"
         "a3std3__45tupleIJN6thrust23THRUST_300001_SM_900_NS6detail15normal_iteratorINSA_10device_"
         "ptrIfEEEEEEEE10policy1000Ei6squareSF_JPfEEEvT0_iT1_T2_DpNS2_10kernel_argIT3_EE",
         "cub::transform_kernel<square>"},
        {"_ZN37_INTERNAL_7fab9f10_7_hard_cu_9af1c8d99atomicCASEPiii", "atomicCAS"},
        {"triton_poi_fused_add_0", "triton_poi_fused_add_0"},
        {"void Kokkos::Impl::cuda_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<solve(int)"
         "::{lambda(int)#2}, Kokkos::RangePolicy<Kokkos::Cuda>, Kokkos::Cuda> >(int)",
         "Kokkos::ParallelFor<solve::lambda#2>"},
        {"void Kokkos::Impl::cuda_parallel_launch_constant_memory<Kokkos::Impl::ParallelReduce<"
         "Kokkos::Impl::CombinedFunctorReducer<(anonymous namespace)::Dot<double>, void> > >()",
         "Kokkos::ParallelReduce<Dot>"},
        {"void RAJA::policy::cuda::impl::forall_cuda_kernel<256ul, "
         "RAJA::Iterators::numeric_iterator"
         "<long, long, long*>, Mesh::relax() const::{lambda(long)#1}, long>(long)",
         "RAJA::forall_cuda_kernel<Mesh::relax::lambda#1>"},
        {"void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
         "at::detail::Array<char*, 3> >(int)",
         "at::vectorized_elementwise_kernel<CUDAFunctor_add>"},
        {"void cub::DeviceScanInitKernel<cub::ScanTileState<int, true> >(int)",
         "cub::DeviceScanInitKernel"},
        {"cub::cut<<({lambda(", "cub::cut"},
    };
    for (size_t i = 0; i < PW_COUNT_OF(cases); i++) {
        pw_demangled names = pw_kernel_name(cases[i][0]);
        assert_string_equal(names.name, cases[i][1]);
        pw_demangled_free(&names);
    }
}

TEST(occupancy_is_set_by_the_scarcest_resource)
{
    const pw_cuda_device hopper = {.most_warps = 64,
                                   .most_blocks = 32,
                                   .registers = 65536,
                                   .shared_bytes = 233472,
                                   .major_version = 9};
    /* Threads, registers, shared bytes, and the warps that fit. */
    static const uint32_t cases[][4] = {{256, 32, 0, 64},     {32, 16, 0, 32},  {256, 33, 0, 48},
                                        {128, 32, 100000, 8}, {768, 16, 0, 48}, {0, 0, 0, 0}};
    for (size_t i = 0; i < PW_COUNT_OF(cases); i++) {
        pw_cuda_kernel kernel = {.block = {cases[i][0], 1, 1},
                                 .registers = cases[i][1],
                                 .dynamic_shared_bytes = cases[i][2]};
        assert_int_equal(64 * pw_occupancy(&hopper, &kernel), cases[i][3]);
    }
}

TEST(each_stall_reason_of_cupti_has_advice)
{
    static const char *const names[] = {
        "barrier",     "branch_resolving", "dispatch_stall",     "drain",    "imc_miss",
        "lg_throttle", "long_scoreboard",  "math_pipe_throttle", "membar",   "mio_throttle",
        "misc",        "no_instructions",  "short_scoreboard",   "sleeping", "tex_throttle",
        "wait",        "warpgroup_arrive"};
    for (size_t i = 0; i < PW_COUNT_OF(names); i++)
        assert_string_equal(pw_stall_reason_of(names[i])->name, names[i]);
    assert_null(pw_stall_reason_of("selected"));
}

TEST(only_time_between_intervals_is_a_gap)
{
    pw_intervals set = {0};
    pw_intervals_add(&set, 50, 60);
    pw_intervals_add(&set, 10, 30);
    pw_intervals_add(&set, 15, 20);
    pw_intervals_add(&set, 90, 95);
    pw_intervals_merge(&set);
    for (int64_t from = 0; from < 110; from++) {
        int expected = 0;
        for (int64_t to = from; to < 110; to++) {
            assert_int_equal(pw_intervals_gap_ns(&set, from, to), expected);
            expected += (to >= 30 && to < 50) || (to >= 60 && to < 90);
        }
    }
    pw_array_free(&set);
}

TEST(any_bytes_are_accepted_as_machine_code)
{
    enum {
        COUNT = 500
    };
    static unsigned __int128 code[COUNT];
    uint64_t random_bits = 1;
    size_t looped_count = 0;
    for (size_t i = 0; i < COUNT; i++) {
        random_bits = pw_hash_integer(random_bits);
        /* A conditional branch to anywhere near, as Ampere encodes it. */
        uint64_t words = (random_bits % 64 * 4 - 128) & ((UINT64_C(1) << 48) - 1);
        code[i] = random_bits >> 62 ? random_bits : (unsigned __int128)words << 34 | 0x947;
    }
    pw_gpu_flow *flow = pw_gpu_flow_create(code, sizeof code - 1, 80);
    for (uint64_t offset = 0; offset < sizeof code + 64; offset += 16) {
        pw_gpu_loops loops = pw_gpu_flow_loops(flow, offset);
        PW_EACH (loop, &loops)
            assert_true(loop->head < sizeof code && loop->tail < sizeof code);
        looped_count += loops.count > 0;
        pw_array_free(&loops);
    }
    assert_true(looped_count > 0);
    pw_gpu_flow_destroy(flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_are_named_after_the_users_code),
        cmocka_unit_test(occupancy_is_set_by_the_scarcest_resource),
        cmocka_unit_test(any_bytes_are_accepted_as_machine_code),
        cmocka_unit_test(each_stall_reason_of_cupti_has_advice),
        cmocka_unit_test(only_time_between_intervals_is_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
