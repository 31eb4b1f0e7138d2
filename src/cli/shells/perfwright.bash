# shellcheck shell=bash
# Completion for bash. The command answers from the table that gives its --help.

_perfwright() {
    mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}

complete -o default -o bashdefault -F _perfwright perfwright
