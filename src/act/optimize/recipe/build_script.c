/* Writes the script `build`, which gets flags to every compiler call with no build file edited. */
#include "act/optimize/recipe/recipe.h"
#include "base/system/cpu.h"
#include "base/text/escape.h"
#include "base/text/strings.h"

static const char WORK_FOLDER[] = "work=$(mktemp -d)\n"
                                  "trap 'rm -rf \"$work\"' EXIT\n";

/* A wrapper on PATH would miss a compiler that is named by its full path, as CMake does. */
static const char DIVERSION[] =
    "\n# Loaded into each process of the build, this hands a compiler's call to the script above.\n"
    "cc -shared -fPIC -x c -o \"$work/divert.so\" - <<'END'\n"
    "#define _GNU_SOURCE\n"
    "#include <fnmatch.h>\n"
    "#include <stdlib.h>\n"
    "#include <string.h>\n"
    "#include <sys/auxv.h>\n"
    "#include <unistd.h>\n"
    "__attribute__((constructor)) static void divert(int count, char **words)\n"
    "{\n"
    "    const char *compilers = "
    "\"?(*-)@(cc|gcc|clang|[cg]++|clang++|gfortran)?(-+([0-9.]))\";\n"
    "    char self[4096] = \"\";\n"
    "    if (readlink(\"/proc/self/exe\", self, 4095) < 0 || "
    "fnmatch(compilers, basename(self), FNM_EXTMATCH))\n"
    "        return;\n"
    "    char **call = calloc(count + 3, sizeof *call);\n"
    "    call[0] = \"sh\", call[1] = getenv(\"RECIPE_COMPILE\"), call[2] = (char "
    "*)getauxval(AT_EXECFN);\n"
    "    memcpy(call + 3, words + 1, count * sizeof *call);\n"
    "    unsetenv(\"LD_PRELOAD\");\n"
    "    execv(\"/bin/sh\", call);\n"
    "}\n"
    "END\n";

/* Unlike -nostdinc, this leaves the search for modules and headers as it is. */
static const char SCALAR_MATHS[] =
    "# Found through -B, this empty header hides glibc's vector functions, which round otherwise.\n"
    ": > \"$work/math-vector-fortran.h\"\n";

static const char TOUCH_SOURCES[] =
    "    # A build system does not know that the flags have changed.\n"
    "    find . -regextype egrep -iregex '.*\\.(c|cc|cpp|cxx|c\\+\\+|f|for|ftn|f[0-9]{2})' "
    "-exec touch -c {} + || true\n";

typedef struct script_writer {
    pw_optimizer *optimizer;
    pw_remedy_set set;
    pw_buffer text;
} script_writer;

typedef enum flag_scope {
    FOR_ALL_FILES,
    FOR_HOT_FILES,
    FOR_LINKING,
} flag_scope;

static bool switches_compiler(const pw_optimizer *optimizer, pw_remedy_set set)
{
    bool switches = false;
    PW_EACH_IN_SET (remedy, &optimizer->remedies, set)
        switches |= remedy->switches_compiler;
    return switches;
}

static bool uses_clang(const pw_optimizer *optimizer, pw_remedy_set set)
{
    return (optimizer->build.toolchain == PW_TOOLCHAIN_CLANG) != switches_compiler(optimizer, set);
}

const char *pw_recipe_flags(const pw_optimizer *optimizer, pw_remedy_set set,
                            const pw_remedy *remedy)
{
    if (remedy->clang_flags && uses_clang(optimizer, set))
        return *remedy->clang_flags ? remedy->clang_flags : NULL;
    return remedy->flags;
}

static bool allows_vector_maths(const pw_optimizer *optimizer, pw_remedy_set set, flag_scope scope)
{
    bool allows = false;
    PW_EACH_IN_SET (remedy, &optimizer->remedies, set)
        allows |=
            remedy->allows_vector_maths && (scope == FOR_HOT_FILES || !remedy->is_for_hot_files);
    return allows;
}

/* gfortran needs no permission for them: it calls them in any loop that it vectorises. */
bool pw_recipe_keeps_scalar_maths(const pw_optimizer *optimizer, pw_remedy_set set)
{
    return optimizer->build.has_fortran && !optimizer->profile.calls_vector_maths &&
           pw_set_of_builds(&optimizer->remedies, set) &&
           !allows_vector_maths(optimizer, set, FOR_ALL_FILES);
}

bool pw_recipe_is_native(const pw_optimizer *optimizer, pw_remedy_set set)
{
    bool is_native = false;
    PW_EACH_IN_SET (remedy, &optimizer->remedies, set)
        is_native |= remedy->flags && strstr(remedy->flags, "=native");
    return is_native;
}

static const char *flags_of(const script_writer *writer, const pw_remedy *remedy, flag_scope scope)
{
    if (scope == FOR_LINKING)
        return remedy->link_flags;
    bool applies = remedy->is_for_hot_files == (scope == FOR_HOT_FILES);
    return applies ? pw_recipe_flags(writer->optimizer, writer->set, remedy) : NULL;
}

/* Each after a space. */
static const char *flags_for(const script_writer *writer, flag_scope scope)
{
    pw_optimizer *optimizer = writer->optimizer;
    pw_buffer flags = {0};
    PW_EACH_IN_SET (remedy, &optimizer->remedies, writer->set)
        pw_add_shell_words(optimizer, &flags, flags_of(writer, remedy, scope));
    return pw_keep_text(optimizer, &flags);
}

static void add_hot_flags(script_writer *writer)
{
    const char *flags = flags_for(writer, FOR_HOT_FILES);
    if (!*flags)
        return;
    pw_buffer_add_text(&writer->text, "case \" $* \" in ");
    PW_EACH (file, &writer->optimizer->build.hot_files) {
        pw_buffer_add_text(&writer->text, file == writer->optimizer->build.hot_files.items
                                              ? "*[/\\ ]"
                                              : "|*[/\\ ]");
        pw_escape_shell(&writer->text, *file);
        pw_buffer_add_text(&writer->text, "\\ *");
    }
    bool lifts_ban = pw_recipe_keeps_scalar_maths(writer->optimizer, writer->set) &&
                     allows_vector_maths(writer->optimizer, writer->set, FOR_HOT_FILES);
    pw_buffer_printf(&writer->text, ") %sset -- \"$@\"%s ;; esac\n", lifts_ban ? "shift; " : "",
                     flags);
}

static void add_compile_script(script_writer *writer)
{
    pw_buffer *text = &writer->text;
    pw_buffer_add_text(
        text,
        "\n# Every compiler call but the build's own probes gets these flags, after its own.\n"
        "cat > \"$work/compile\" <<'END'\n"
        "compiler=$1; shift\n"
        "case \"$PWD: $*\" in " PW_PROBE_PATTERNS "|*:\\ -v) exec \"$compiler\" \"$@\" ;; esac\n");
    bool is_clang = uses_clang(writer->optimizer, writer->set);
    if (switches_compiler(writer->optimizer, writer->set))
        pw_buffer_printf(text,
                         "case ${compiler##*/} in *++*) compiler=%s ;; *) compiler=%s ;; esac\n",
                         is_clang ? "clang++" : "g++", is_clang ? "clang" : "gcc");
    pw_buffer_printf(text, "set -- \"$@\"%s%s -Wno-error\n", flags_for(writer, FOR_ALL_FILES),
                     pw_set_trains(&writer->optimizer->remedies, writer->set) ? " $RECIPE_PROFILING"
                                                                              : "");
    if (pw_recipe_keeps_scalar_maths(writer->optimizer, writer->set))
        pw_buffer_add_text(text, "set -- \"-B${0%/*}/\" \"$@\"\n");
    add_hot_flags(writer);
    const char *link_flags = flags_for(writer, FOR_LINKING);
    if (*link_flags)
        pw_buffer_printf(
            text, "case \" $* \" in *\\ -[cSEMr]\\ *|*\\ -MM\\ *) ;; *) set -- \"$@\"%s ;; esac\n",
            link_flags);
    pw_buffer_add_text(text, "exec \"$compiler\" \"$@\"\nEND\n");
}

static void add_users_build(script_writer *writer)
{
    pw_buffer_add_text(&writer->text, "sh -c ");
    pw_escape_shell(&writer->text, writer->optimizer->options->build_command);
    pw_buffer_add_char(&writer->text, '\n');
}

/* The function's argument is the flags for training, if there are any. */
static void add_build_function(script_writer *writer, bool trains)
{
    pw_buffer *text = &writer->text;
    if (writer->optimizer->build.toolchain == PW_TOOLCHAIN_CARGO) {
        const char *flags = flags_for(writer, FOR_ALL_FILES);
        pw_buffer_add_text(text, "\nbuild() {\n    ");
        if (*flags || trains)
            pw_buffer_printf(text, "RUSTFLAGS=\"${RUSTFLAGS-}%s%s\" ", flags, trains ? " $1" : "");
    } else {
        add_compile_script(writer);
        pw_buffer_printf(text, "%s\nbuild() {\n%s    %s", DIVERSION, TOUCH_SOURCES,
                         trains ? "RECIPE_PROFILING=$1 " : "");
        pw_buffer_add_text(
            text, "CCACHE_DISABLE=1 RECIPE_COMPILE=$work/compile LD_PRELOAD=$work/divert.so ");
    }
    add_users_build(writer);
    pw_buffer_add_text(text, "}\n");
}

/* So that it means the same in a copy of the project. */
static void add_portable_word(script_writer *writer, const char *word)
{
    const char *project = writer->optimizer->project;
    if (*word == '/' && pw_is_within(project, word)) {
        pw_buffer_add_char(&writer->text, '.');
        word += strlen(project);
    } else if (pw_starts_with(word, "../")) {
        pw_buffer_add_text(&writer->text, "\"$project\"/");
    }
    pw_escape_shell(&writer->text, word);
}

static void add_training_run(script_writer *writer)
{
    const pw_optimize_options *options = writer->optimizer->options;
    pw_buffer *text = &writer->text;
    pw_buffer_add_text(text, "rm -rf \"$work/profile\"\nproject=$PWD\n");
    if (writer->optimizer->references.items[0].writes_files)
        pw_buffer_add_text(text, "# It writes files, so it runs in a copy of the project.\n"
                                 "cp -a --reflink=auto . \"$work/copy\"\n"
                                 "cd \"$work/copy\"\n");
    for (const char *const *word = options->command; *word; word++) {
        add_portable_word(writer, *word);
        pw_buffer_add_char(text, ' ');
    }
    pw_buffer_add_text(text, "< ");
    add_portable_word(writer, options->input_path ? options->input_path : "/dev/null");
    pw_buffer_add_text(text, " > /dev/null\ncd \"$project\"\n");
}

const char *pw_recipe_training_run(pw_optimizer *optimizer)
{
    script_writer writer = {optimizer};
    pw_buffer_printf(&writer.text, "set -e\n%s", WORK_FOLDER);
    add_training_run(&writer);
    return pw_keep_text(optimizer, &writer.text);
}

static void add_training(script_writer *writer)
{
    pw_buffer *text = &writer->text;
    bool is_rust = writer->optimizer->build.toolchain == PW_TOOLCHAIN_CARGO;
    char letter = is_rust ? 'C' : 'f';
    pw_buffer_printf(
        text,
        "\n# Profile-guided optimisation: the compiler learns from a run of the program.\n"
        "build \"-%cprofile-generate=$work/profile\"\n",
        letter);
    add_training_run(writer);
    if (is_rust || uses_clang(writer->optimizer, writer->set))
        pw_buffer_printf(text,
                         "%s merge -o \"$work/merged\" \"$work/profile\"\n"
                         "build \"-%cprofile-use=$work/merged\"\n",
                         is_rust ? writer->optimizer->build.rust_profdata
                                 : "\"$(clang -print-prog-name=llvm-profdata)\"",
                         letter);
    else
        pw_buffer_add_text(text, "build \"-fprofile-use=$work/profile -fprofile-correction "
                                 "-fprofile-partial-training -Wno-missing-profile\"\n");
}

static void add_changed_build(script_writer *writer)
{
    pw_optimizer *optimizer = writer->optimizer;
    bool trains = pw_set_trains(&optimizer->remedies, writer->set);
    if (pw_recipe_is_native(optimizer, writer->set))
        pw_buffer_printf(&writer->text,
                         "# It was measured on %s. The program will run only on CPUs like the one "
                         "that builds it.\n",
                         pw_cpu_describe().name);
    pw_buffer_add_text(&writer->text, "set -e\n");
    if (trains || optimizer->build.toolchain != PW_TOOLCHAIN_CARGO)
        pw_buffer_add_text(&writer->text, WORK_FOLDER);
    if (pw_recipe_keeps_scalar_maths(optimizer, writer->set))
        pw_buffer_add_text(&writer->text, SCALAR_MATHS);
    PW_EACH_IN_SET (remedy, &optimizer->remedies, writer->set)
        pw_add_exports(optimizer, &writer->text, remedy->build_settings);
    add_build_function(writer, trains);
    if (trains)
        add_training(writer);
    else
        pw_buffer_add_text(&writer->text, "build\n");
}

const char *pw_recipe_build_script(pw_optimizer *optimizer, pw_remedy_set set)
{
    script_writer writer = {optimizer, pw_set_of_builds(&optimizer->remedies, set)};
    pw_buffer_add_text(&writer.text,
                       PW_SCRIPT_HEAD "Run it in the project, after `patch -p1 < source.patch`.\n");
    if (writer.set)
        add_changed_build(&writer);
    else if (optimizer->options->build_command)
        add_users_build(&writer);
    else
        pw_buffer_add_text(&writer.text, "# There is nothing to build.\n");
    return pw_keep_text(optimizer, &writer.text);
}
