/* A C++ program that makes every kind of annotation, for tests to record. */
#include <perfwright/annotate.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>

static void throw_from_a_region()
{
    perfwright::region scope("thrower");
    throw std::runtime_error("leaves the region");
}

static void steps()
{
    pw_metadata_set_text("solver", "c'g\"");
    for (int step = 0; step < 3; step++) {
        perfwright::iteration scope("step", 10 + step);
        pw_metadata_set_real("tolerance", 1.0 / (2 << step));
        pw_metadata_set_boolean("last", step == 2);
        std::thread([] { PW_REGION("worker"); }).join();
        pw_region_begin(("solve" + std::to_string(step % 2)).c_str());
        pw_counter_set("residual", step);
        pw_metadata_set_integer("iteration", 7);
        pw_region_end();
    }
    pw_metadata_clear("tolerance");
    try {
        throw_from_a_region();
    } catch (const std::runtime_error &) {
        PW_REGION("handler");
    }
}

__attribute__((noinline)) static void spin()
{
    for (std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 20;) {
        for (volatile int turn = 0; turn < 10000; turn = turn + 1) {
        }
    }
}

static void paused_steps()
{
    pw_recording_pause();
    PW_REGION("all");
    for (int step = 0; step < 5; step++) {
        if (step == 3)
            pw_recording_resume();
        perfwright::iteration scope("step", step);
        spin();
        pw_recording_pause();
    }
}

/* Fills a buffer of a megabyte several times over. The recorder is stopped until the first wait,
 * which is the only time that this thread sleeps. */
static void flood()
{
    pid_t recorder = getppid();
    std::atomic<bool> is_stopped(false);
    std::thread waker([&] {
        std::string status;
        while (status.find(") S ") == std::string::npos) {
            usleep(1000);
            if (is_stopped)
                std::getline(std::ifstream("/proc/self/stat"), status);
        }
        kill(recorder, SIGCONT);
    });
    std::string name(250, 'n');
    PW_REGION("flood");
    kill(recorder, SIGSTOP);
    is_stopped = true;
    for (int step = 0; step < 20000; step++)
        perfwright::region scope(name.c_str());
    waker.join();
}

static void long_names()
{
    pw_metadata_set_text("query", (std::string(5000, 'q') + "!").c_str());
    for (const char *ending : {"<int>", "<float>"})
        perfwright::region scope((std::string(5000, 'n') + ending).c_str());
}

static void deep()
{
    for (int depth = 0; depth < 10500; depth++)
        pw_region_begin("level");
    for (int depth = 0; depth < 10500; depth++)
        pw_region_end();
}

static void unbalanced()
{
    pw_region_end();
    pw_region_begin(nullptr);
    pw_region_end();
    pw_region_begin(std::string(200000, 'x').c_str());
    pw_region_end();
    pw_region_begin("open");
}

int main(int argc, char **argv)
{
    std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "pause")
        paused_steps();
    else if (mode == "flood")
        flood();
    else if (mode == "long")
        long_names();
    else if (mode == "deep")
        deep();
    else if (mode == "unbalanced")
        unbalanced();
    else
        steps();
    std::printf("%d\n", pw_annotate_enabled());
    return 0;
}
