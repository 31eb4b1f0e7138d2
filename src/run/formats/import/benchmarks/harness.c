/* Reads the results of a benchmark harness, which writes them as either CSV or JSON. */
#include "run/formats/import/benchmarks/harness.h"

#include "run/formats/import/benchmarks/repeats.h"

static bool read_csv(pw_import *import, const pw_harness *harness, pw_error *error)
{
    pw_import_table table;
    if (!pw_table_load(&table, import, harness->layout, error))
        return false;
    pw_intern_table names = {0};
    bool succeeded = true;
    for (size_t row = 0; succeeded && row < pw_csv_row_count(table.csv); row++)
        succeeded =
            pw_table_is_addition(&table, row) || harness->add_row(&table, row, &names, error);
    pw_intern_free(&names);
    return pw_table_close(&table, succeeded && pw_require_repeats(import, harness->results, error));
}

static bool read_json(pw_import *import, const pw_harness *harness, pw_error *error)
{
    pw_json_document document;
    bool succeeded = pw_json_document_load(&document, import->stream, harness->json_levels, error);
    if (succeeded)
        harness->add_json(import, &document.root);
    succeeded = succeeded && pw_require_repeats(import, harness->results, error);
    if (succeeded && document.truncated)
        pw_import_truncated(import);
    pw_json_document_free(&document);
    return succeeded;
}

bool pw_read_harness(pw_import *import, const pw_harness *harness, pw_error *error)
{
    return pw_table_lies_ahead(import, harness->layout) ? read_csv(import, harness, error)
                                                        : read_json(import, harness, error);
}
