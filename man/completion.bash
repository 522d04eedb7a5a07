# shellcheck shell=bash
# Completion for fauxfab. It reads the program's own help, so it knows every command and option.

_fauxfab() {
	local program=$1 current=$2 previous=$3 words='' word
	local names='s/^  \([a-z]*\( [a-z][a-z-]*\)\{0,1\}\) .*/\1/p'
	local -a command=("${COMP_WORDS[1]}")

	for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
		[ "$word" != -- ] || {
			[ "$previous" != -- ] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
			return 0
		}
	done
	words=$("$program" --help | sed -n "$names" | sed -n "s/^${COMP_WORDS[1]//[^a-z]/} //p")
	[ -z "$words" ] || command+=("${COMP_WORDS[2]}")
	if [ "$COMP_CWORD" = 1 ]; then
		words=$("$program" --help | sed -n "$names" | cut -d ' ' -f 1 | uniq)
	elif [ "$COMP_CWORD" -gt "${#command[@]}" ]; then
		case $previous:$current in
		--device:*) words='mlx5 qib hfi1 hfi1-a0 hns' ;;
		--sm:*) words='builtin opensm opafm none' ;;
		--each:*) words='switch link' ;;
		--pattern:*) words='permutation incast all-to-all ring-allreduce' ;;
		--name:*) words=$("$program" list --json | sed -n 's/^ *"name": "\(.*\)",$/\1/p') ;;
		*:-*) words=$("$program" "${command[@]}" --help 2>/dev/null | sed -n 's/^  ...\? \(--[^ ]*\).*/\1/p') ;;
		*) words=$("$program" --choices "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null) ;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _fauxfab fauxfab
