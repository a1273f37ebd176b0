# shellcheck shell=bash
# Completion for Sluice's commands. `sluice` itself answers, from its option tables and from the controller.

_sluice_program=$(readlink -f "${BASH_SOURCE[0]}")
_sluice_program=${_sluice_program%/share/*}/bin/sluice

_sluice_complete() {
  local replaced=$2 answer
  [[ $replaced != [=:] ]] || replaced= # After sudo and the like, a separator is passed as if it were the word.
  mapfile -t answer < <("$_sluice_program" --complete "${COMP_LINE:0:COMP_POINT}" "$replaced" 2>/dev/null)
  COMPREPLY=("${answer[@]:1}")
  case ${answer[0]-} in
    files) compopt -o default ;;
    programs)
      compopt -o filenames -o default
      [[ $replaced == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$replaced") ;;
    *) [[ ${#COMPREPLY[@]} != 1 || ${COMPREPLY[0]} != *= ]] || compopt -o nospace ;;
  esac
}

# Slurm's own commands keep their own completion.
_sluice_register() {
  local name
  complete -F _sluice_complete sluice "${BASH_SOURCE[0]##*/}"
  while read -r name; do
    if [[ $(type -P "$name") -ef $_sluice_program ]]; then complete -F _sluice_complete "$name"; fi
  done < <("$_sluice_program" --commands)
}
_sluice_register
unset -f _sluice_register
