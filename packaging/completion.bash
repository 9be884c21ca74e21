# Completion of the clew command. It reads `--help`, so it knows whichever clew is being run.
# shellcheck shell=bash

_clew() {
  local clew=${1/#\~\//$HOME/} current=$2 option=$3 pattern subcommand=()
  # Bash makes a word of the = in --format=elf.
  [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $current != = ]] || current=
  ((COMP_CWORD == 1)) || subcommand=("${COMP_WORDS[1]}")

  if [[ $current == -* ]]; then
    pattern='s/^  (--?[a-z][a-z-]*).*/\1/p'
  elif ((COMP_CWORD == 1)); then
    pattern='s/^  ([a-z][a-z-]*) +- .*/\1/p'
  elif [[ $option =~ ^--[a-z-]+$ ]]; then
    pattern="/^  $option=<value>/,/^  -/ s/^    =([^ ]+).*/\\1/p"
  else
    pattern='/^USAGE.*\|/ { s/.* \[?//; s/\]//; s/\|/ /gp }'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$("$clew" "${subcommand[@]}" --help 2>/dev/null | sed -En "$pattern")" -- "$current")
}

complete -o default -F _clew clew
