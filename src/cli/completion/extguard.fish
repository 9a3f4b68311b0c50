# Completes kubectl-extguard in fish. Load it with: kubectl extguard completion fish | source
function __kubectl_extguard_complete
    set -l words (commandline -opc | string replace -r -- '^~/' "$HOME/")
    set -l word (commandline -ct)
    set -l lines (kubectl-extguard __complete $words[2..] "$word" </dev/null 2>/dev/null)
    set -l flag (string match -r -- '^-[^=]*=' "$word")
    if test "$lines[-1]" = :0
        set lines (__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$word"))
    else
        set -e lines[-1]
    end
    for line in $lines
        printf '%s%s\n' "$flag" $line
    end
end
complete --command kubectl-extguard --no-files --arguments '(__kubectl_extguard_complete)'
