#compdef kubectl-extguard
# Completes kubectl-extguard in zsh. Load it, after compinit, with: source <(kubectl extguard completion zsh)
_kubectl-extguard() {
    local -a given lines candidates options
    local line
    given=("${(@Q)words[2,CURRENT-1]}" "$PREFIX")
    given=("${(@)given/#\~\//$HOME/}")
    lines=("${(@f)$(kubectl-extguard __complete "${given[@]}" </dev/null 2>/dev/null)}")
    local -i directive=${lines[-1]#:}
    for line in "${(@)lines[1,-2]}"; do
        line=${line//:/\\:}
        candidates+=("${line/$'\t'/:}")
    done
    compset -P 1 '-*='
    ((directive & 2)) && options=(-S '')
    if ((${#candidates})); then
        _describe 'kubectl extguard' candidates "${options[@]}"
    elif ((!(directive & 4))); then
        _files
    fi
}

# The first branch is for a copy of this file that is saved on $fpath as _kubectl-extguard.
if [[ ${funcstack[1]} == _kubectl-extguard ]]; then
    _kubectl-extguard "$@"
else
    compdef _kubectl-extguard kubectl-extguard
fi
