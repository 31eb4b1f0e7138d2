/* Writes a command's manual page, in troff, from its table. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/framework/framework.h"

static void print_escaped(const char *text)
{
    for (bool starts_line = true; *text; starts_line = *text++ == '\n') {
        if (starts_line && *text == '.')
            fputs("\\&", stdout);
        if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '`')
            fputs("\\(ga", stdout);
        else
            putchar(*text);
    }
}

static void print_line(const char *request, const char *text)
{
    fputs(request, stdout);
    print_escaped(text);
    putchar('\n');
}

void pw_manual_begin(const char *page, const char *summary, const char *version)
{
    /* The first line tells man the encoding. */
    fputs(".\\\" -*- coding: UTF-8 -*-\n.TH ", stdout);
    for (const char *letter = page; *letter; letter++)
        putchar(toupper((unsigned char)*letter));
    printf(" 1 \"\" \"Perfwright %s\" \"Perfwright Manual\"\n.ad l\n.nh\n.SH NAME\n", version);
    print_escaped(page);
    print_line(" \\- ", summary);
}

void pw_manual_entry(const char *term, const char *text)
{
    fputs(".TP\n\\fB", stdout);
    print_escaped(term);
    print_line("\\fR\n", text);
}

static void print_paragraphs(const char *text)
{
    char *copy = pw_strdup(text ? text : "");
    for (char *rest = copy; rest;) {
        const char *paragraph = strsep(&rest, "\n");
        if (*paragraph)
            print_line(".PP\n", paragraph);
    }
    free(copy);
}

/* A subcommand gets the same parts under smaller headings. */
static void print_parts(const pw_command *command, const char *full_name, const char *heading)
{
    printf("%s SYNOPSIS\n", heading);
    print_line(".B ", full_name);
    print_line("", pw_usage_of(command));
    printf("%s DESCRIPTION\n", heading);
    print_paragraphs(command->description ? command->description : command->summary);
    if (command->options)
        printf("%s OPTIONS\n", heading);
    for (const pw_option *option = command->options; option && option->name; option++) {
        char *term = pw_option_term(option);
        pw_manual_entry(term, option->help);
        free(term);
    }
    if (command->example) {
        printf("%s EXAMPLES\n.EX\n", heading);
        print_line("", command->example);
        puts(".EE");
    }
}

void pw_print_manual(const pw_command *command, const char *version)
{
    char *page = pw_format("perfwright-%s", command->name);
    char *full_name = pw_format("perfwright %s", command->name);
    pw_manual_begin(page, command->summary, version);
    print_parts(command, full_name, ".SH");
    for (const pw_command *const *each = command->subcommands; each && *each; each++) {
        char *name = pw_format("%s %s", full_name, (*each)->name);
        print_line(".SH ", name);
        print_parts(*each, name, ".SS");
        free(name);
    }
    puts(".SH SEE ALSO\n.BR perfwright (1)");
    free(full_name);
    free(page);
}
