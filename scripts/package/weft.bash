# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for the weft tool. Commands and options are read from its --help.

# _weft_help SED-SCRIPT WORD...
_weft_help()
{
	"${COMP_WORDS[0]/#\~/$HOME}" "${@:2}" --help 2>/dev/null | sed -En "$1"
}

# How many operands of weft recv stand before the cursor
_weft_operands()
{
	local i count=0

	for ((i = 2; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--stall-timeout | =) [[ ${COMP_WORDS[i + 1]} == = ]] || ((i++)) ;;
		-*) ;;
		*) ((++count)) ;;
		esac
	done
	echo $count
}

# What may stand at the cursor. It fails where that is a file's name.
_weft_words()
{
	local word=$1 previous=$2 command=("${COMP_WORDS[1]}")
	local collectives="allreduce allgather reducescatter broadcast reduce gather scatter \
		alltoall barrier"

	if [[ $COMP_CWORD == 1 ]]; then
		_weft_help 's/^  ([a-z]+) .*/\1/p'
		echo --help --version
		return
	fi
	if [[ ${command[0]} == bench && $COMP_CWORD -gt 2 &&
		" $collectives " == *[[:space:]]"${COMP_WORDS[2]}"[[:space:]]* ]]; then
		command+=("${COMP_WORDS[2]}")
	fi

	if [[ $previous == --type ]]; then
		echo int8 uint8 int32 uint32 int64 uint64 float16 bfloat16 float32 float64
	elif [[ $previous == --op ]]; then
		echo sum prod min max avg and or xor
	elif [[ $previous == --* ]] &&
		_weft_help p "${command[@]}" | grep -q -e " $previous [A-Z]"; then
		: # a number or a service
	elif [[ $word == -* ]]; then
		_weft_help 's/^(usage: [a-z ]+|  )(--[a-z-]+).*/\2/p' "${command[@]}"
		echo --help
	else
		case ${command[*]}:$COMP_CWORD in
		bench:2) echo "$collectives" ;;
		bench:*) [[ ${COMP_WORDS[*]} != *:* || $previous == : ]] ||
			_weft_help 's/^  ([a-z_]+),?( [a-z_]+)?  .*/\1\2/p' bench ;;
		setup:2) command ls /sys/class/net ;;
		send:*) return 1 ;;
		recv:*) [[ $(_weft_operands) != 1 ]] || return 1 ;;
		esac
	fi
}

_weft()
{
	local words

	COMPREPLY=()
	if words=$(_weft_words "$2" "$3"); then
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
	else
		compopt -o default
	fi
}

complete -F _weft weft
