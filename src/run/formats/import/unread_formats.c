/* Names the formats that are known but not read, with the way to convert each. */
#include "run/formats/import/unread_formats.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define PPROF_TEXT "it is pprof's text: convert it with `go tool pprof -proto`"
#define NCU_TEXT "it is the text of Nsight Compute: run `ncu` with `--csv`"
#define GPERFTOOLS                                                                                 \
    "it is a gperftools profile: convert it with Go's `pprof -proto PROGRAM FILE > out.pb.gz`, "   \
    "or "                                                                                          \
    "with `google-pprof --callgrind PROGRAM FILE > callgrind.out`"
#define JFRCONV "with async-profiler's `jfrconv -o collapsed FILE out.folded`"
#define GPROF                                                                                      \
    "it is gprof's output, which has no converter: run the program under `perfwright record`"

enum {
    MARK_REACH = 4096
};

static const struct {
    const char *magic; /* at the start of the file */
    size_t magic_size;
    const char *advice;
    const char *mark; /* if there is one, it must follow within MARK_REACH bytes of a magic */
} formats[] = {
    {MAGIC("NVIDIA Tegra Profiler Report"), "it is an Nsight Systems report (.nsys-rep): convert "
                                            "it with `nsys export --type sqlite FILE`"},
    {MAGIC("NVR\0"), "it is an Nsight Compute report (.ncu-rep): convert it with "
                     "`ncu --import FILE --csv --page raw > out.csv`"},
    {MAGIC(""), NCU_TEXT, "@127.0.0.1\n  "},
    {MAGIC("---"), NCU_TEXT, "\nKernel Name  "},
    {MAGIC(""),
     "it is Nsight Compute's listing of CUDA or PTX, which has no measurements: print the page "
     "with `--print-source sass`",
     "\"Line No\",\"Source\"\n"},
    {MAGIC(""),
     "it is Nsight Compute's session page, which has no measurements: print `--page raw`",
     "\"Launch Attribute\",\"Value\""},
    {MAGIC(""), "it is what hyperfine prints: run it with `--export-json FILE`", "\n  Time (mean "},
    {MAGIC(""), "it is what Google Benchmark prints: run it with `--benchmark_out=FILE`",
     "-\nBenchmark   "},
    {MAGIC(""), "it is what cProfile prints: run `python3 -m cProfile -o FILE`",
     "\n   ncalls  tottime  percall"},
    {MAGIC(""), "it is what `perf report` prints: name the perf.data file",
     "\n# Total Lost Samples"},
    {MAGIC(""), "it is what `ms_print` prints: name the massif.out file", "\nms_print arguments:"},
    {MAGIC(""), "it is what `heaptrack_print` prints: name heaptrack's data file",
     "\nMOST CALLS TO ALLOCATION"},
    {MAGIC("FLR\0"), "it is a Java Flight Recorder (JFR) file: convert it " JFRCONV},
    {MAGIC("{\n  \"recording\": {"),
     "it is what `jfr print` prints: convert the recording itself " JFRCONV},
    {MAGIC("gmon\1\0\0\0"), GPROF},
    {MAGIC("gmon\0\0\0\1"), GPROF},
    {MAGIC("Flat profile:"), GPROF},
    {MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), GPERFTOOLS},
    {MAGIC("\0\0\0\0\3\0\0\0\0\0\0\0"), GPERFTOOLS},
    {MAGIC("heap profile:"), GPERFTOOLS, "@ heapprofile"},
    {MAGIC("heap profile:"), PPROF_TEXT},
    {MAGIC("goroutine profile:"), PPROF_TEXT},
    {MAGIC("--- contention:"), PPROF_TEXT},
    {MAGIC("--- mutex:"), PPROF_TEXT},
    {MAGIC("<"),
     "it is HPCToolkit's old XML database: make a new one from the measurements with "
     "`hpcprof MEASUREMENTS` of release 2022.10 or later",
     "HPCToolkitExperiment"},
    {MAGIC("HPCRUN-"), "it is an HPCToolkit measurement: turn it into a database with `hpcprof`"},
    {MAGIC("<"), "it is Cube's XML: name the whole .cubex file, or convert it with `cube3to4`",
     "<cube version"},
    {MAGIC("{"), "it is rocprofv3's JSON: profile with `--output-format csv`",
     "\"rocprofiler-sdk-tool\""},
    {MAGIC("{\"head\":"),
     "it is V8's heap profile, which is not read; those of `node --cpu-prof` are", "\"selfSize\""},
    {MAGIC("v8-version,"),
     "it is the log of `node --prof`: profile with `node --cpu-prof` instead"},
    {MAGIC("SQLite format 3"),
     "it is an SQLite database: if it is a run, every command reads it as it is"},
    {MAGIC("```json"), "remove the Markdown fence from its first and last lines"},
    {MAGIC("\177ELF"), "it is a program: use `perfwright record`"},
};

const char *pw_unread_format_advice(const pw_probe *probe)
{
    for (size_t index = 0; index < PW_COUNT_OF(formats); index++) {
        const char *mark = formats[index].mark;
        size_t reach = formats[index].magic_size ? PW_MIN(probe->size, MARK_REACH) : probe->size;
        if (probe->size >= formats[index].magic_size &&
            memcmp(probe->bytes, formats[index].magic, formats[index].magic_size) == 0 &&
            (!mark || memmem(probe->bytes, reach, mark, strlen(mark))))
            return formats[index].advice;
    }
    return NULL;
}
