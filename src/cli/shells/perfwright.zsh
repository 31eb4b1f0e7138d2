#compdef perfwright
# Completion for zsh. The command answers from the table that gives its --help.

local -a lines
lines=(${(f)"$("${words[1]}" --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (( ${#lines} )); then
    lines=("${(@)lines//$'\t'/:}")
    _describe perfwright lines
else
    _files
fi
