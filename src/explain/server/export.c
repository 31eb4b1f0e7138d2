/* Writes the viewer's page as one file, with the answers that its overview and flame graph need.
 * web/src/exported.ts looks them up. */
#include "explain/server/export.h"

#include <inttypes.h>

#include "base/files/output.h"
#include "base/files/protected_files.h"
#include "base/syntax/json_scan.h"
#include "base/text/strings.h"
#include "explain/server/page.h"
#include "explain/server/routes.h"

enum {
    FUNCTIONS_WITH_LINES = 30 /* for each metric */
};

#define CONTENT_POLICY                                                                             \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "                  \
    "img-src data:; base-uri 'none'; form-action 'none'"

/* The results that the overview shows. A run's other results stay out of the page. */
static const char *const shown_results[] = {
    "advice", "advice_devices", "gain", "changes", "trials", "best", "importance", "task_workers"};

typedef struct page_writer {
    const pw_server_options *options;
    pw_session *session;
    pw_json answers;
    pw_arena storage;
} page_writer;

/* Names and values in turn, and then NULL. */
#define PARAMETERS(...) ((const char *[]){__VA_ARGS__, NULL})

static const char *find_parameter(void *parameters, const char *name)
{
    for (const char **pair = parameters; *pair; pair += 2)
        if (pw_equal(pair[0], name))
            return pair[1];
    return NULL;
}

/* Adds a question and its answer to the page, and returns the answer. One that failed holds its
 * error, which the page shows in its place. */
static pw_json_span add_answer(page_writer *page, const char *route, const char **parameters)
{
    pw_request request = {.session = page->session,
                          .write_findings = page->options->write_findings,
                          .find_parameter = find_parameter,
                          .connection = parameters,
                          .is_for_export = true};
    pw_route_answer(pw_route_find(pw_arena_format(&page->storage, "/api/%s", route)), &request);
    const char *answer = pw_arena_strdup(&page->storage, pw_buffer_text(&request.json.buffer));
    pw_buffer_free(&request.json.buffer);

    pw_json *json = &page->answers;
    pw_json_begin_object(json, NULL);
    pw_json_string(json, "route", route);
    pw_json_begin_object(json, "parameters");
    for (const char **pair = parameters; *pair; pair += 2)
        pw_json_string(json, pair[0], pair[1]);
    pw_json_end_object(json);
    pw_json_raw(json, "answer", answer);
    pw_json_end_object(json);
    return (pw_json_span){answer, strlen(answer), PW_JSON_OBJECT};
}

static void add_metric(page_writer *page, const pw_run *run, const char *metric)
{
    add_answer(page, "flame", PARAMETERS("metric", metric));
    pw_json_span functions = add_answer(page, "functions", PARAMETERS("metric", metric));
    pw_json_span rows = pw_json_member(&functions, "rows");
    pw_json_cursor cursor = pw_json_inside(&rows, PW_JSON_ARRAY);
    pw_json_span row;
    for (int count = 0; count < FUNCTIONS_WITH_LINES && pw_json_next_value(&cursor, &row);) {
        pw_json_span member = pw_json_member(&row, "function");
        int64_t id = 0;
        if (!pw_json_decimal(&member, 0, &id) || !id || !pw_run_function(run, (pw_id)id)->file)
            continue;
        const char *function = pw_arena_format(&page->storage, "%" PRId64, id);
        add_answer(page, "source", PARAMETERS("metric", metric, "function", function));
        count++;
    }
}

static void add_answers(page_writer *page, const pw_run *run)
{
    static const char *const plain_routes[] = {"run", "metrics", "findings", "statistics"};
    pw_json_begin_array(&page->answers, NULL);
    for (size_t i = 0; i < PW_COUNT_OF(plain_routes); i++)
        add_answer(page, plain_routes[i], PARAMETERS(NULL));
    for (size_t i = 0; i < PW_COUNT_OF(shown_results); i++)
        add_answer(page, "result", PARAMETERS("result", shown_results[i]));
    for (pw_id id = 1; id <= pw_run_about(run)->metric_count; id++)
        add_metric(page, run, pw_run_metric(run, id)->name);
    pw_json_end_array(&page->answers);
}

/* JSON has '<' only inside strings, where its escape cannot end the element that holds it. */
static void add_json_as_script(pw_buffer *html, const char *json)
{
    for (; *json; json++)
        if (*json == '<')
            pw_buffer_add_text(html, "\\u003c");
        else
            pw_buffer_add_char(html, *json);
}

/* The served page, with the files that it links to written into it. */
static void write_html(pw_buffer *html, const char *answers)
{
    const char *links = strstr(pw_page_index_html, "<link rel=\"stylesheet\"");
    const char *head_end = strstr(links, "</head>");
    const char *body_end = strstr(head_end, "</body>");
    pw_buffer_add(html, pw_page_index_html, (size_t)(links - pw_page_index_html));
    pw_buffer_printf(html, "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\" />\n",
                     CONTENT_POLICY);
    pw_buffer_printf(html, "<style>%s</style>\n", pw_page_main_css);
    pw_buffer_add(html, head_end, (size_t)(body_end - head_end));
    pw_buffer_add_text(html, "<script type=\"application/json\" id=\"answers\">");
    add_json_as_script(html, answers);
    pw_buffer_printf(html, "</script>\n<script>%s</script>\n%s", pw_page_main_js, body_end);
}

static void protect_sources(const pw_run *run)
{
    for (pw_id id = 1; id <= pw_run_about(run)->function_count; id++)
        pw_protect_file(pw_run_function(run, id)->file);
}

bool pw_export_page(const pw_server_options *options, const char *path, pw_error *error)
{
    pw_path_list first = {.items = options->runs->items, .count = 1};
    page_writer page = {options, pw_session_create(&first, options->source_folders, error)};
    if (!page.session)
        return false;
    pw_loan loan = {0};
    pw_buffer html = {0};
    bool written = pw_session_borrow(page.session, 0, &loan, error);
    if (written) {
        protect_sources(loan.run);
        add_answers(&page, loan.run);
        write_html(&html, pw_buffer_text(&page.answers.buffer));
        written = pw_output_write(path, html.bytes, html.size, error);
    }
    pw_buffer_free(&html);
    pw_buffer_free(&page.answers.buffer);
    pw_arena_free(&page.storage);
    pw_session_give_back(page.session, &loan);
    pw_session_destroy(page.session);
    return written;
}
