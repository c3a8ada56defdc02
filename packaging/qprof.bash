# Bash completion for qprof. Commands, options and their values come from qprof's own help.

_qprof_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_qprof_commands() {
	"$1" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p'
}

# The words of a description that is a list, such as "text (the default), json or csv".
_qprof_choices() {
	sed -nE 's/ \([^)]*\)|, \.\.\.$|^By |.*: //g; s/ or /, /; /^[a-z0-9-]+(, [a-z0-9-]+)+$/s/,//gp'
}

# Succeeds if the previous word is an option that takes a value.
_qprof_value() {
	local value description
	[[ $prev =~ ^-[a-z-]+$ ]] || return
	read -r value description < <(sed -nE "s/^ +((-., )?$prev|$prev, --[a-z-]+)=//p" <<<"$1")
	case $value in
	'') return 1 ;;
	*'|'*) _qprof_offer "${value//|/ }" ;;
	DIR) _filedir -d ;;
	*FILE* | *LISTING*) _filedir ;;
	*) _qprof_offer "$(_qprof_choices <<<"$description")" ;;
	esac
}

_qprof() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split help i
	_init_completion -s || return
	if ((cword == 1)); then
		_qprof_offer "$(_qprof_commands "$1") --help --version"
		return
	fi
	if [[ ${words[1]} == cc ]]; then
		_command_offset 2
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	help=$("$1" "${words[1]}" --help 2>/dev/null)
	if _qprof_value "$help"; then
		return
	elif [[ $cur == -* ]]; then
		_qprof_offer "$(sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
	elif [[ ${words[1]} == @(attach|top) ]]; then
		_qprof_offer "$("$1" ps 2>/dev/null | awk '$1 ~ /^[0-9]+$/ { print $1 }')"
	elif [[ ${words[1]} == record ]]; then
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -c -- "$cur")
	else
		_filedir
	fi
}

complete -F _qprof qprof
