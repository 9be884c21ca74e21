#!/bin/bash
# complete.sh SCRIPT WORD...: prints what the completion script offers for the last word.
# shellcheck source=/dev/null
source "$1"
COMP_WORDS=("${@:2}")
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_clew "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[*]}"
