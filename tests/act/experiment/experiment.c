/* Real builds and runs in the sandbox: as ourselves, as an ordinary user, without namespaces, and
 * with no isolation to be had. */
#include "support/test.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "act/experiment/race.h"
#include "base/files/files.h"
#include "base/system/process.h"
#include "base/text/strings.h"
#include "conditions.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char FILES[] =
    "mkdir project data home tmp && echo precious > data/results && echo old > project/notes &&"
    "ln -s ../data project/linked && ln data/results project/hard && ln -s $PWD/project "
    "project/self &&"
    "echo 'int printf(const char *, ...); int main(void) { return !printf(\"%d\", N); }' > "
    "project/app.c &&"
    "printf 'app: app.c\\n\\t%s -DN=1 app.c -o %s\\n' $(command -v cc) $PWD/project/app > "
    "project/Makefile";

/* Each test has a folder, `top`, that holds the user's project, data and home. */
static char *top;
static const char *project;
static pw_arena storage;
static pw_experiment *experiment;
static PW_ARRAY(pw_variant *) variants;
static PW_ARRAY(pw_execution *) executions;
static pw_error error;

#define TEXT(...) pw_arena_format(&storage, __VA_ARGS__)

/* Runs a script outside the sandbox, and returns its output. */
static const char *shell(const char *script)
{
    pw_buffer output = {0};
    pw_process_result result;
    require(pw_process_run(
        &(pw_process_options){WORDS("sh", "-c", script), .folder = top, .output = &output}, &result,
        NULL));
    assert_int_equal(result.status, 0);
    const char *kept = TEXT("%s", pw_buffer_text(&output));
    pw_buffer_free(&output);
    return kept;
}

static const char *contents_of(const char *path)
{
    return shell(TEXT("cat '%s'", path));
}

static const char *users_files(void)
{
    return shell("find project data home -printf '%p %m %s %T@ %C@\\n' | sort");
}

static int make_files(void **state)
{
    (void)state;
    setenv("TMPDIR", "/tmp", true);
    top = pw_make_scratch_folder(NULL);
    project = TEXT("%s/project", top);
    shell(FILES);
    return setenv("HOME", TEXT("%s/home", top), true) ||
           setenv("TMPDIR", TEXT("%s/tmp", top), true);
}

static void close_experiment(void)
{
    PW_EACH (execution, &executions)
        pw_execution_destroy(*execution);
    PW_EACH (variant, &variants)
        pw_variant_destroy(*variant);
    pw_experiment_close(experiment);
    experiment = NULL;
    pw_array_free(&executions);
    pw_array_free(&variants);
}

static int remove_files(void **state)
{
    (void)state;
    close_experiment();
    int left_over = rmdir(TEXT("%s/tmp", top));
    pw_remove_tree(top);
    free(top);
    pw_arena_free(&storage);
    return left_over;
}

static void open_experiment(const char *build_command, const char *input_path)
{
    static const char *const command[] = {"./app", NULL};
    experiment = pw_experiment_open(
        &(pw_experiment_options){project, build_command, command, NULL, input_path}, &error);
    if (!experiment)
        fail_msg("%s", error.message);
}

static pw_variant *new_variant(void)
{
    pw_array_push(&variants, pw_variant_create(experiment, &error));
    require(pw_array_last(&variants));
    return pw_array_last(&variants);
}

static pw_execution *run_with(pw_variant *variant, pw_execution_settings settings)
{
    pw_execution *execution = pw_variant_run(variant, &settings, &error);
    if (!execution)
        fail_msg("%s", error.message);
    pw_array_push(&executions, execution);
    return execution;
}

static pw_execution *run(pw_variant *variant, const char *script)
{
    return run_with(variant, (pw_execution_settings){WORDS("sh", "-c", script)});
}

static const char *output_of(pw_variant *variant, const char *script)
{
    return contents_of(run(variant, script)->output_path);
}

static pw_variant *built_with(pw_variant *variant, pw_compiler_changes changes)
{
    pw_build build;
    if (!pw_variant_build(variant, &(pw_build_settings){changes}, &build, &error))
        fail_msg("%s", error.message);
    if (!pw_outcome_is_good(&build.outcome))
        fail_msg("%s", build.log);
    pw_build_free(&build);
    return variant;
}

static bool uses_overlays(void)
{
    return !strstr(pw_experiment_limits(experiment), "Overlays are not available");
}

/* Returns a server that listens at the address, and fills in its port. */
static int listen_at(void *address, socklen_t size)
{
    int server = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(bind(server, address, size) == 0 && listen(server, 8) == 0);
    require(getsockname(server, address, &size) == 0);
    return server;
}

TEST(a_command_reaches_other_programs_only_if_allowed)
{
    struct sockaddr_in port = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_un path = {AF_UNIX};
    snprintf(path.sun_path, sizeof path.sun_path, "%s/data/socket", top);
    int servers[] = {listen_at(&port, sizeof port), listen_at(&path, sizeof path)};
    /* Outside the project, so that the socket's path is not moved with it. */
    shell(TEXT("cat > data/client.py <<'END'\n"
               "from socket import *\n"
               "print(socket().connect_ex(('127.0.0.1', %d)) == 0)\n"
               "print(socket(AF_UNIX).connect_ex('%s') == 0)\n"
               "END",
               ntohs(port.sin_port), path.sun_path));
    const char *client = TEXT("python3 %s/data/client.py", top);
    open_experiment(NULL, NULL);
    assert_string_equal(output_of(new_variant(), client), "False\nFalse\n");
    if (uses_overlays())
        assert_string_equal(
            output_of(new_variant(),
                      "python3 -c 'from socket import *; s = create_server((\"127.0.0.1\", 0));"
                      "print(socket().connect_ex(s.getsockname()))'"),
            "0\n");
    pw_build build;
    require(
        pw_variant_build(new_variant(), &(pw_build_settings){.command = client}, &build, &error));
    assert_string_equal(build.log, "False\nFalse\n");
    pw_build_free(&build);
    close_experiment();
    experiment = pw_experiment_open(
        &(pw_experiment_options){project, .command = WORDS("./app"), .allows_network = true}, NULL);
    assert_true(pw_starts_with(output_of(new_variant(), client), "True\n"));
    close(servers[0]);
    close(servers[1]);
}

TEST(a_command_signals_only_its_own_processes)
{
    if (!has_landlock_for_signals())
        skip();
    open_experiment(NULL, NULL);
    const char *command =
        TEXT("kill -0 %d 2>/dev/null || echo refused; sleep 9 & kill $! && echo own", getpid());
    assert_string_equal(output_of(new_variant(), command), "refused\nown\n");
}

TEST(no_write_reaches_the_users_files)
{
    /* The script is outside the project, so its paths are as good as compiled in. */
    shell(TEXT(
        "cat > data/harm.sh <<'END'\n"
        "for file in linked/results hard self/notes %s/notes ~/new /dev/stdin /proc/self/fd/50 "
        "/dev/shm/%s; do echo harm > $file; done; echo harm >&50\n"
        "touch %s/app.c; chmod 0 %s/data/results; ln %s/app.c mine && echo harm > mine\n"
        "rm -rf linked/results %s/Makefile; mv %s/home %s/moved; true\nEND",
        project, pw_base_name(top), project, top, project, project, top, top));
    int inherited = open(TEXT("%s/data/results", top), O_WRONLY);
    assert_int_equal(dup2(inherited, 50), 50);
    const char *before = users_files();
    const char *harm = TEXT("bash %s/data/harm.sh", top);
    open_experiment(harm, TEXT("%s/data/results", top));
    assert_true(pw_outcome_is_good(&run(new_variant(), harm)->outcome));
    built_with(new_variant(), (pw_compiler_changes){0});
    close(50);
    close(inherited);
    assert_string_equal(users_files(), before);
    assert_int_not_equal(access(TEXT("/dev/shm/%s", pw_base_name(top)), F_OK), 0);
}

TEST(each_run_starts_afresh_and_shows_what_it_wrote)
{
    open_experiment(NULL, TEXT("%s/data/results", top));
    pw_variant *variant = new_variant();
    run(variant, "echo first >> notes");
    pw_execution *second = run(variant, "cat >> notes; rm app.c; ln -s notes link; chmod +x notes; "
                                        "f=$(mktemp) && rm $f && echo fine > /dev/stdout");
    assert_string_equal(contents_of(second->output_path), "fine\n");
    require(second->files.list.count == 3);
    const pw_changed_file *changes = second->files.list.items;
    assert_string_equal(changes[0].path, TEXT("%s/app.c", project));
    assert_int_equal(changes[0].kind, PW_FILE_REMOVED);
    assert_string_equal(changes[1].kept, "notes");
    assert_string_equal(contents_of(changes[2].kept), "old\nprecious\n");
}

TEST(writes_outside_the_project_are_seen_or_refused)
{
    open_experiment("echo built > linked/made; true", NULL);
    pw_variant *variant = built_with(new_variant(), (pw_compiler_changes){0});
    pw_execution *execution =
        run(variant, "cp linked/made linked/results && pwd > ~/where && "
                     "rm -r linked/../data && mkdir ../data && "
                     "echo > /var/tmp/perfwright-test && echo > /dev/shm/perfwright-test");
    assert_int_equal(pw_outcome_is_good(&execution->outcome), uses_overlays());
    if (!uses_overlays())
        return;
    const pw_changed_file *where =
        pw_changed_file_at(&execution->files, TEXT("%s/home/where", top));
    require(where);
    assert_string_equal(contents_of(where->kept), TEXT("%s\n", project));
    assert_non_null(pw_changed_file_at(&execution->files, "/dev/shm/perfwright-test"));
    assert_null(pw_changed_file_at(&run(variant, "cat linked/made")->files, where->path));
}

TEST(variants_differ_in_flags_sources_and_settings)
{
    shell("make -s -C project");
    open_experiment("make", NULL);
    pw_variant *plain = built_with(new_variant(), (pw_compiler_changes){0});
    pw_variant *flagged = built_with(new_variant(), (pw_compiler_changes){WORDS("-UN", "-DN=2")});
    pw_variant *edited = new_variant();
    const char source[] =
        "#include <math.h>\nint main(int n, char **v) { return (int)cbrt(27.0 * n); }";
    require(pw_variant_write(edited, TEXT("%s/app.c", project), source, strlen(source), &error));
    built_with(edited, (pw_compiler_changes){.link_flags = WORDS("-lm")});
    assert_string_equal(output_of(flagged, "./app"), "2");
    assert_string_equal(output_of(plain, "./app"), "1");
    assert_int_equal(run_with(edited, (pw_execution_settings){0})->outcome.status, 3);
    assert_string_equal(shell("project/app"), "1");
    pw_execution *set =
        run_with(plain, (pw_execution_settings){WORDS("printenv", "MODE"), WORDS("MODE=quick")});
    assert_string_equal(contents_of(set->output_path), "quick\n");
}

TEST(builds_side_by_side_stay_apart_and_equal_code_is_recognised)
{
    const char *const *flags[] = {WORDS("-UN", "-DN=2"), WORDS("-g"), WORDS("-DUNUSED")};
    pw_build builds[PW_COUNT_OF(flags)];
    open_experiment("make", NULL);
    size_t at_once = pw_experiment_can_build_several(experiment) ? PW_COUNT_OF(flags) : 1;
    for (size_t first = 0; first < PW_COUNT_OF(flags); first += at_once) {
        for (size_t i = first; i < first + at_once; i++)
            require(pw_variant_start_build(new_variant(), &(pw_build_settings){{flags[i]}},
                                           &builds[i], &error));
        for (size_t i = first; i < first + at_once; i++) {
            require(pw_finish_build(&builds[i], &error));
            assert_int_equal(builds[i].calls.list.count, 1);
            pw_build_free(&builds[i]);
        }
    }
    pw_variant **built = variants.items;
    assert_string_equal(output_of(built[0], "./app"), "2");
    assert_string_equal(output_of(built[1], "./app"), "1");
    assert_true(pw_variant_fingerprint(built[0]) != pw_variant_fingerprint(built[1]));
    assert_true(pw_variant_fingerprint(built[1]) == pw_variant_fingerprint(built[2]));
}

TEST(compiler_calls_are_observed_and_can_go_to_another_compiler)
{
    shell("printf '#!/bin/sh\\necho \"$@\" >> said' > data/other && chmod +x data/other");
    open_experiment(
        "mkdir sub && cd sub && echo '-DN=5\n-c' > flags && CPATH=a: cc @flags ../app.c && cc "
        "-v && cc app.o; rm flags",
        NULL);
    pw_variant *variant = new_variant();
    pw_build build;
    pw_build_settings settings = {{WORDS("-O3"), WORDS("-lm"), {TEXT("%s/data/other", top)}}};
    require(pw_variant_build(variant, &settings, &build, &error) && build.calls.list.count == 3);
    const pw_observed_call *call = build.calls.list.items;
    assert_string_equal(call->folder, TEXT("%s/sub", project));
    assert_string_equal(call->arguments[1], "-DN=5");
    assert_string_equal(call->arguments[4], "-Ia");
    assert_string_equal(call->arguments[5], "-I.");
    assert_string_equal(output_of(variant, "cat sub/said"),
                        "@flags ../app.c -O3\n-v\napp.o -O3 -lm\n");
    shell("mkdir project/sub");
    assert_true(pw_observed_call_reads(call, TEXT("%s/app.c", project)));
    assert_false(pw_observed_call_reads(call + 2, TEXT("%s/app.c", project)));
    pw_build_free(&build);
}

static bool is_alive(const char *number)
{
    return kill((pid_t)strtol(number, NULL, 10), 0) == 0;
}

TEST(hangs_are_stopped_and_daemons_do_not_stay)
{
    open_experiment("sleep 60", NULL);
    pw_variant *variant = new_variant();
    assert_false(is_alive(output_of(variant, "setsid sh -c 'sleep 60 & echo $!'")));
    pw_execution_settings hanging = {WORDS("sleep", "60"), .time_limit_ns = 50000000};
    assert_int_equal(run_with(variant, hanging)->outcome.ending, PW_ENDED_AT_TIME_LIMIT);
    assert_int_equal(run_with(variant, (pw_execution_settings){0})->outcome.ending,
                     PW_ENDED_UNSTARTED);
    pw_build build;
    require(
        pw_variant_build(variant, &(pw_build_settings){.time_limit_ns = 50000000}, &build, &error));
    assert_int_equal(build.outcome.ending, PW_ENDED_AT_TIME_LIMIT);
    pw_build_free(&build);
}

TEST(a_command_out_of_time_is_asked_to_end_before_it_is_killed)
{
    open_experiment(NULL, NULL);
    pw_variant *variant = new_variant();
    pw_execution_settings polite = {WORDS("sleep", "60"), .time_limit_ns = 50000000};
    assert_int_equal(run_with(variant, polite)->outcome.status, SIGTERM);
    /* On a busy machine SIGTERM may come before the trap. */
    pw_execution_settings deaf = {WORDS("sh", "-c", "trap '' TERM; sleep 60"),
                                  .time_limit_ns = 50000000};
    int signal_number = run_with(variant, deaf)->outcome.status;
    assert_true(signal_number == SIGKILL || signal_number == SIGTERM);
}

TEST(a_mount_in_the_project_is_seen_and_safe)
{
    if (unshare(CLONE_NEWNS) != 0) {
        print_message("only root can mount a file system for this test\n");
        skip();
    }
    shell("mount --make-rprivate / && mkdir project/disk && mount -t tmpfs none project/disk && "
          "echo kept > project/disk/file");
    open_experiment(NULL, NULL);
    assert_string_equal(output_of(new_variant(), "echo more >> disk/file; cat disk/file"),
                        "kept\nmore\n");
    assert_string_equal(shell("cat project/disk/file; umount project/disk"), "kept\n");
}

static pw_comparison race_scripts(const char *original, const char *changed, pw_race_gain *gain)
{
    pw_entrant entrants[] = {{variants.items[0], {WORDS("sh", "-c", original)}},
                             {variants.items[0], {WORDS("sh", "-c", changed)}}};
    require(pw_race(entrants, 2, (pw_race_length){2}, &error));
    pw_comparison comparison = pw_entrant_compare(&entrants[0], &entrants[1], 1e-4);
    if (gain)
        *gain = pw_entrant_gain(&entrants[0], &entrants[1]);
    pw_entrant_free(&entrants[0]);
    pw_entrant_free(&entrants[1]);
    return comparison;
}

TEST(a_race_compares_all_that_runs_leave)
{
    static const struct {
        const char *original;
        const char *changed;
        pw_agreement agreement;
        const char *reason;
    } cases[] = {
        {"echo 1 > out", "echo 1 > out", PW_AGREES_EXACTLY, ""},
        {"echo 1.23456 > out", "echo 1.23457 > out", PW_AGREES_BUT_FOR_ROUNDING, ""},
        {"echo 1 > out", "echo 2 > out", PW_DIFFERS, "project/out has '2' in place of '1'"},
        {"echo 1 > out", "true", PW_DIFFERS, "does not write"},
        {"true", "rm notes", PW_DIFFERS, "it removes"},
        {"true", "echo oops >&2", PW_DIFFERS, "the standard error"},
        {"true", "kill -9 $$", PW_DIFFERS, "killed by signal 9"},
        {"printf '\\0a' > out", "printf '\\0b' > out", PW_DIFFERS, "other binary data"},
        {"printf 'H\\0\\0\\200?' > out", "printf 'H\\1\\0\\200?' > out", PW_DIFFERS_IN_BYTES,
         "rounded"},
        {"printf '\\0\\0\\200?' > out", "printf '\\0\\0\\300?' > out", PW_DIFFERS, "other binary"},
        {"printf '\\1\\1\\1\\0' > out", "printf '\\2\\1\\1\\0' > out", PW_DIFFERS, "other binary"},
        {"echo 9007199254740992", "echo 9007199254740993", PW_DIFFERS, "in place of"},
        {"echo 0x1.4e77p+3", "echo 0x1.4e77p+9", PW_DIFFERS, "in place of"},
        {"echo 0x1.4e770p+3 0", "echo 0x1.4e771p+3 -0", PW_AGREES_BUT_FOR_ROUNDING, ""},
        {"date +%N", "date +%N", PW_VARIES, "from run to run"},
        {"echo > out$$", "echo > out$$", PW_VARIES, "other names"},
    };
    open_experiment(NULL, NULL);
    new_variant();
    for (size_t i = 0; i < PW_COUNT_OF(cases); i++) {
        pw_comparison comparison = race_scripts(cases[i].original, cases[i].changed, NULL);
        assert_contains(comparison.reason, cases[i].reason);
        assert_int_equal(comparison.agreement, cases[i].agreement);
    }
    pw_race_gain gain;
    race_scripts("sleep 0.1", "true", &gain);
    assert_true(gain.rounds == 2 && gain.baseline_seconds >= 0.1);
    assert_true(gain.low_speedup < gain.speedup && gain.speedup < gain.high_speedup);
}

TEST(with_no_isolation_nothing_is_run)
{
    assert_null(
        pw_experiment_open(&(pw_experiment_options){project, "make", WORDS("./app")}, &error));
    assert_contains(error.message, "your files cannot be protected here");
    assert_contains(error.message, "namespace");
    assert_contains(error.message, "cannot use Landlock");
}

#define WITH_FILES(test) cmocka_unit_test_setup_teardown(test, make_files, remove_files)

static bool can_isolate(const char *name)
{
    if (has_namespaces() || has_landlock())
        return true;
    printf("Skipping the tests %s: the kernel offers neither namespaces nor Landlock.\n", name);
    return false;
}

static int test_sandbox(const char *name)
{
    const struct CMUnitTest tests[] = {
        WITH_FILES(no_write_reaches_the_users_files),
        WITH_FILES(a_command_signals_only_its_own_processes),
        WITH_FILES(each_run_starts_afresh_and_shows_what_it_wrote),
        WITH_FILES(writes_outside_the_project_are_seen_or_refused),
        WITH_FILES(variants_differ_in_flags_sources_and_settings),
        WITH_FILES(builds_side_by_side_stay_apart_and_equal_code_is_recognised),
        WITH_FILES(compiler_calls_are_observed_and_can_go_to_another_compiler),
        WITH_FILES(a_command_reaches_other_programs_only_if_allowed),
        WITH_FILES(hangs_are_stopped_and_daemons_do_not_stay),
        WITH_FILES(a_command_out_of_time_is_asked_to_end_before_it_is_killed),
    };
    return can_isolate(name) ? cmocka_run_group_tests_name(name, tests, NULL, NULL) : 0;
}

static int as_ourselves(void)
{
    const struct CMUnitTest tests[] = {WITH_FILES(a_race_compares_all_that_runs_leave),
                                       WITH_FILES(a_mount_in_the_project_is_seen_and_safe)};
    if (!can_isolate("as ourselves"))
        return 0;
    return test_sandbox("as ourselves") || cmocka_run_group_tests(tests, NULL, NULL);
}

static int as_an_ordinary_user(void)
{
    return !become_ordinary_user() || test_sandbox("as an ordinary user");
}

static int without_namespaces(void)
{
    return !become_ordinary_user() || !refuse_system_call(SYS_unshare) ||
           test_sandbox("without namespaces");
}

static int without_isolation(void)
{
    const struct CMUnitTest tests[] = {WITH_FILES(with_no_isolation_nothing_is_run)};
    return !refuse_system_call(SYS_unshare) || !refuse_system_call(SYS_landlock_create_ruleset) ||
           cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void)
{
    int (*const groups[])(void) = {as_ourselves, as_an_ordinary_user, without_namespaces,
                                   without_isolation};
    int failures = chdir("/") != 0;
    setenv("PATH", "/usr/bin:/bin", true);
    for (size_t i = 0; i < PW_COUNT_OF(groups); i++) {
        pid_t child = fork();
        if (child == 0)
            exit(groups[i]() != 0);
        int status = 1;
        waitpid(child, &status, 0);
        failures += status != 0;
    }
    return failures;
}
