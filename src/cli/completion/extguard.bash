# Completes kubectl-extguard in bash. Load it with: source <(kubectl extguard completion bash)
_kubectl_extguard() {
    local words line reply
    # COMP_WORDS is also split at = and :, which flags and names contain.
    IFS=$' \t\n' read -r -d '' -a words <<<"${COMP_LINE:0:COMP_POINT}" || true
    [[ ${COMP_LINE:0:COMP_POINT} == *[[:space:]] ]] && words+=('')
    words=("${words[@]/#\~\//$HOME/}")

    # bash replaces only $2, the end of the word, so each candidate loses what stands before that.
    local word=${words[${#words[@]} - 1]}
    [[ $word == -*=* ]] && word=${word#*=}
    local typed=${word%"$2"}

    reply=$(kubectl-extguard __complete "${words[@]:1}" </dev/null 2>/dev/null) || return 0
    COMPREPLY=()
    while IFS=$'\t' read -r line _; do
        [[ $line == :* ]] || COMPREPLY+=("${line#"$typed"}")
    done <<<"$reply"
    local directive=${reply##*:}
    ((directive & 2)) && compopt -o nospace 2>/dev/null
    ((directive & 4)) && compopt +o default 2>/dev/null
    return 0
}
complete -o default -F _kubectl_extguard kubectl-extguard
