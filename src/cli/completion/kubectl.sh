#!/bin/sh
# Save this on your PATH as an executable named kubectl_complete-extguard. kubectl runs it to complete `kubectl extguard`.
exec kubectl-extguard __complete "$@" </dev/null 2>/dev/null
