#compdef gpumake
# Completion for gpumake. The commands and options are read from its --help.

local -a commands specs
commands=(${(f)"$($words[1] --help | sed -n '/^Commands/,$s/^  \([a-z-]*\)  */\1:/p')"})
if ((CURRENT == 2)); then
    commands+=('nvcc:Launch nvcc' 'hipcc:Launch hipcc')
    _describe command commands || _files
    return
fi
if [[ -z ${(M)commands:#$words[2]:*} ]]; then
    _files
    return
fi

local line operands='*:file:_files' MATCH MBEGIN MEND
local -a match mbegin mend
for line in ${(f)"$($words[1] $words[2] --help)"}; do
    if [[ $line =~ '^  (-., )?(-[-a-zA-Z]+)([= ]([^ ]+))?  +(.*)' ]]; then
        local name=$match[2] value=$match[4] text=${match[5]//(#m)[][:\\]/\\$MATCH} action=_files
        [[ $value != [a-z]*\|* ]] || action="(${value//|/ })"
        [[ -z $value || $name != --* ]] || name+==
        specs+=("*${name}[$text]${value:+:value:$action}")
    elif [[ $line =~ '] ([a-z]+(\|[a-z]+)+)$' ]]; then
        operands=":action:(${match[1]//|/ })"
    fi
done
shift words
((CURRENT--))
_arguments $specs $operands
