# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# run_tests FUNCTION...: each fails at its first failing command, and its trace is then shown.
run_tests()
{
	local name output number=0 status=0

	echo "KTAP version 1"
	echo "1..$#"
	for name; do
		number=$((number + 1))
		output=$(exec 2>&1; shopt -s inherit_errexit; set -ex -o pipefail; "$name")
		# shellcheck disable=SC2181 # a test would switch set -e off
		if [ $? = 0 ]; then
			echo "ok $number $name"
		else
			tail -n 100 <<<"$output" | sed 's/^/# /'
			echo "not ok $number $name"
			status=1
		fi
	done
	return $status
}

# says PATTERN COMMAND...: it succeeds, and prints that.
says()
{
	local output

	output=$("${@:2}" 2>&1) || return
	grep -E -e "$1" <<<"$output"
}

# refuses PATTERN COMMAND...: it fails, and prints that.
refuses()
{
	local output

	if output=$("${@:2}" 2>&1); then
		return 1
	fi
	grep -E -e "$1" <<<"$output"
}
