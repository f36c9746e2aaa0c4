# Bash completion for `trace`. Subcommands, options and choices are read from its --help.
# shellcheck shell=bash

# Fills the caller's `value_of` with each option, and how --help names its value, if it has one.
_trace_read_options() {
	local line row='^ +((-[[:alpha:]]), )?(--[-[:alnum:]]+)( ([^ ]+))?'

	value_of[--help]=
	while IFS= read -r line; do
		[[ $line =~ $row ]] || continue
		value_of[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}
		[[ ! ${BASH_REMATCH[2]} ]] || value_of[${BASH_REMATCH[2]}]=${BASH_REMATCH[5]}
	done < <("$1" "$2" --help 2>/dev/null)
}

# Offers those of the words that begin with the one being typed.
_trace_offer() {
	local word

	for word; do
		[[ $word != "$typed"* ]] || COMPREPLY+=("$word")
	done
}

_trace() {
	local trace=${1/#\~\//$HOME/} typed=$2 subcommand=profile at=1 word choices subcommands
	local -A value_of=()

	COMPREPLY=()
	mapfile -t subcommands < <("$trace" --help 2>/dev/null |
		sed -n '/^For example/q; s/^  \([a-z][-a-z]*\)  .*/\1/p')
	if ((COMP_CWORD > 1)) && [[ " ${subcommands[*]} " == *" ${COMP_WORDS[1]} "* ]]; then
		subcommand=${COMP_WORDS[at++]}
	fi
	_trace_read_options "$trace" "$subcommand"

	for (( ; at < COMP_CWORD; at++)); do
		word=${COMP_WORDS[at]}
		if [[ $word == -?* && ${value_of[$word]-} ]]; then
			# Bash makes words of their own of the signs in --select=prog:mpi.
			[[ ${COMP_WORDS[++at]} != = ]] || ((++at))
			while [[ ${COMP_WORDS[at + 1]-} == [:=@] ]]; do ((at += 2)); done
			((at >= COMP_CWORD)) || continue
			IFS='|' read -ra choices <<<"${value_of[$word]}"
			((${#choices[@]} < 2)) || _trace_offer "${choices[@]}"
			return 0
		elif [[ $subcommand == profile && $word == -- ]]; then
			at=$((at + 1)) value_of=()
			break
		elif [[ $subcommand == profile && $word != -* && ! $word =~ ^(=|true|false)$ ]]; then
			break
		fi
	done

	if ((at == COMP_CWORD)) && [[ $typed == -* ]]; then
		_trace_offer "${!value_of[@]}"
		((COMP_CWORD > 1)) || _trace_offer --version
		return 0
	fi
	((COMP_CWORD > 1)) || _trace_offer "${subcommands[@]}"
	if [[ $subcommand == profile ]] && ((!${#COMPREPLY[@]})) &&
		declare -F _command_offset >/dev/null; then
		_command_offset "$at"
	fi
}

# Where there is nothing to offer, Bash completes file names.
complete -o default -F _trace trace
