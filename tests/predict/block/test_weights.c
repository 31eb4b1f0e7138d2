/* Weight files and checkpoints: written by training, and refused when damaged. */
#include <unistd.h>

#include "base/files/files.h"
#include "predict/block/network/weights.h"
#include "samples.h"
#include "support/test.h"

static bool stop_after_two(void *context, unsigned epoch, double training_error,
                           double held_out_error)
{
    (void)context;
    (void)training_error;
    (void)held_out_error;
    return epoch != 2;
}

static pw_block_train_options small_training(const char *output)
{
    static const char *const name = "toy";
    static const char *path;
    pw_random random = {1};
    pw_buffer table = {0};
    pw_buffer_add_text(&table, "hex,cycles,kind\n480fafc0,1,throughput\n480fafc0,3,latency\n");
    for (int row = 0; row < 60; row++) {
        pw_block_code code = sample_at_random(&random);
        pw_format_block_hex(code, &table);
        pw_buffer_printf(&table, ",%zu,block\n", code.size);
    }
    path = test_write_file("labels.csv", pw_buffer_text(&table));
    pw_buffer_free(&table);
    return (pw_block_train_options){
        .size = sizeof(pw_block_train_options),
        .label_paths = &path,
        .cpu_names = &name,
        .label_count = 1,
        .output_path = test_scratch_path(output),
        .checkpoint_path = test_scratch_path("checkpoint"),
        .width = 16,
        .token_width = 16,
        .epoch_count = 4,
        .batch_size = 16,
        .thread_count = 2,
    };
}

static pw_buffer train_and_read(const pw_block_train_options *options)
{
    pw_buffer contents = {0};
    require(pw_block_train(options, NULL));
    require(pw_read_file(options->output_path, &contents, NULL));
    return contents;
}

TEST(resuming_gives_the_same_file)
{
    pw_block_train_options options = small_training("straight.pwb");
    pw_buffer straight = train_and_read(&options);

    pw_error error;
    options = small_training("resumed.pwb");
    options.on_epoch = stop_after_two;
    assert_false(pw_block_train(&options, &error));
    assert_contains(error.message, "after epoch 2 of 4");
    assert_int_not_equal(access(options.output_path, F_OK), 0);

    options.resume = true;
    options.seed = 1;
    assert_false(pw_block_train(&options, &error));
    assert_contains(error.message, "other labels or options");
    options.seed = 0;
    pw_buffer resumed = train_and_read(&options);
    require(resumed.size == straight.size);
    assert_memory_equal(resumed.bytes, straight.bytes, straight.size);
    assert_int_not_equal(access(options.checkpoint_path, F_OK), 0);
    pw_buffer_free(&straight);
    pw_buffer_free(&resumed);
}

static pw_error refusal_of(const char *bytes, size_t size)
{
    pw_error error = {0};
    assert_null(pw_block_model_open(test_write_bytes("bad.pwb", bytes, size), &error));
    assert_contains(error.message, "bad.pwb");
    return error;
}

TEST(damage_anywhere_is_refused)
{
    enum {
        VERSION_OFFSET = 8
    };
    pw_block_train_options options = small_training("good.pwb");
    pw_buffer file = train_and_read(&options);
    for (size_t at = 0; at < file.size; at += at < 160 ? 3 : 1499) {
        refusal_of(file.bytes, at);
        file.bytes[at] ^= 0x10;
        refusal_of(file.bytes, file.size);
        file.bytes[at] ^= 0x10;
    }
    assert_contains(refusal_of(file.bytes, file.size - 1).message, "cut short");
    file.bytes[VERSION_OFFSET] = PW_MODEL_FORMAT_VERSION + 1;
    pw_error newer = refusal_of(file.bytes, file.size);
    assert_int_equal(newer.code, PW_ERROR_UNSUPPORTED);
    assert_contains(newer.message, "upgrade Perfwright");
    pw_buffer_free(&file);
}

TEST(cores_are_named_from_their_identity)
{
    assert_string_equal(pw_core_name("GenuineIntel-6-60"), "haswell");
    assert_string_equal(pw_core_name("GenuineIntel-6-165"), "skylake");
    assert_string_equal(pw_core_name("AuthenticAMD-25-1"), "zen3");
    assert_string_equal(pw_core_name("AuthenticAMD-25-17"), "zen4");
    assert_string_equal(pw_core_name("AuthenticAMD-26-2"), "zen5");
    assert_string_equal(pw_core_name("AuthenticAMD-27-0"), "AuthenticAMD-27-0");
    assert_int_equal(pw_core_issue_width((pw_cpu_signature){"AuthenticAMD", 27, 0}), 6);
    assert_int_equal(pw_core_issue_width((pw_cpu_signature){"GenuineIntel", 6, 198}), 4);
    assert_int_equal(pw_core_issue_width((pw_cpu_signature){"GenuineIntel", 6, 207}), 5);
    assert_int_equal(pw_core_issue_width((pw_cpu_signature){"GenuineIntel", 6, 92}), 0);
    assert_int_equal(pw_core_issue_width((pw_cpu_signature){"AuthenticAMD", 21, 2}), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resuming_gives_the_same_file),
        cmocka_unit_test(damage_anywhere_is_refused),
        cmocka_unit_test(cores_are_named_from_their_identity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
