# Completes tirlint and tirviz from their own --help; anything else falls back to file names.
_tirlint() {
    local current=$2 commands words command=()
    commands=$("$1" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')
    if ((COMP_CWORD > 1)) && grep -qxF -e "${COMP_WORDS[1]:--}" <<<"$commands"; then
        command=("${COMP_WORDS[1]}")
    fi
    if [[ $current == -* ]]; then
        words=$("$1" "${command[@]}" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
    elif ((COMP_CWORD == 1)); then
        words=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
    # The first word may be a path as well as a command.
    if ((COMP_CWORD == 1)) && [[ $current != -* ]]; then
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
    fi
}
complete -o default -o filenames -F _tirlint tirlint tirviz
