# Completion for gpumake. The commands and options are read from its --help.
_gpumake() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} help commands words
    commands=$("$1" --help | sed -n '/^Commands/,$s/^  \([a-z-]*\) .*/\1/p')
    if ((COMP_CWORD == 1)); then
        words="$commands nvcc hipcc --help --version"
    elif grep -qxF -e "${COMP_WORDS[1]}" <<<"$commands"; then
        help=$("$1" "${COMP_WORDS[1]}" --help)
        # bash makes the = of --option=value a word of its own.
        [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
        [[ $word != = ]] || word=
        if [[ $word == -* ]]; then
            words=$(sed -En 's/^  (-., )?(-[-a-zA-Z]+).*/\2/p' <<<"$help")
        elif [[ $help =~ \ "$before"[=\ ]([a-z]+(\|[a-z]+)+) ]]; then
            words=${BASH_REMATCH[1]//|/ }
        elif [[ $help =~ \]\ ([a-z]+(\|[a-z]+)+) ]]; then
            words=${BASH_REMATCH[1]//|/ }
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _gpumake gpumake
