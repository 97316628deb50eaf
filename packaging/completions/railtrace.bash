# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Completion for bash. Commands, flags and rails all come from the program, at each Tab.
# The command line and rail names must never be evaluated as code, so compgen -W is not used.

# Splits the line up to the cursor into the caller's `words`, without their quoting, and leaves
# any open quote in its `quote`. COMP_WORDS keeps quotes, and splits at =, : and @ too.
_railtrace_split() {
	local line=${COMP_LINE:0:COMP_POINT} word='' char i
	for ((i = 0; i < ${#line}; i++)); do
		char=${line:i:1}
		if [[ $char == \\ && $quote != \' ]]; then
			i=$((i + 1)) word+=${line:i:1}
		elif [[ $char == "$quote" ]]; then
			quote=
		elif [[ -z $quote && $char == [\'\"] ]]; then
			quote=$char
		elif [[ -z $quote && $char == [[:space:]] ]]; then
			[[ -z $word ]] || words+=("${word/#\~\//"$HOME"/}")
			word=
		else
			word+=$char
		fi
	done
	words+=("$word")
}

# Offers the lines of standard input that start with $1, each as the caller's `typed` plus the rest.
_railtrace_offer() {
	local candidate rest
	while IFS= read -r candidate; do
		[[ $candidate == "$1"* ]] || continue
		rest=${candidate:${#1}}
		if [[ $quote && $rest == *[\'\"\$\`\\!]* ]]; then
			# Put the rest outside the quotes. The empty pair stops readline from adding a quote.
			printf -v rest %s%q%s "$quote" "$rest" "$quote$quote"
		elif [[ -z $quote && $rest ]]; then
			printf -v rest %q "$rest"
		fi
		COMPREPLY+=("$typed$rest")
	done
}

# Prints the rail names, for the meters that the options in the caller's `words` choose.
_railtrace_rails() {
	local meters=() flags name i
	# The options that choose meters are those under this heading.
	flags=$("${words[0]}" list --help 2>/dev/null |
		sed -En '/^ Meters:/,/^$/s/^ {6}(--[a-z0-9-]+=?).*/ \1 /p')
	for ((i = 2; i < ${#words[@]} - 1; i++)); do
		case $flags in
		*" ${words[i]}= "*) meters+=("${words[@]:i++:2}") ;;
		*" ${words[i]} "* | *" ${words[i]%%=*}= "*) meters+=("${words[i]}") ;;
		esac
	done
	"${words[0]}" list --json --no-open "${meters[@]}" 2>/dev/null |
		sed -n 's/\\"/"/g; s/\\uD[89AB]..\\uD.../*/g; s/^ *"name": "\(.*\)",$/\1/p' |
		while IFS= read -r name; do
			printf -v name %b "$name"
			printf '%s\n' "${name//[[:cntrl:],]/?}"
		done
}

_railtrace() {
	local words=() quote='' typed=$2
	_railtrace_split
	local word=${words[-1]} flag='' flags short long takes i
	# Names that first differ in an escaped character leave their common backslash on the line.
	[[ -z $quote && $typed =~ (^|[^\\])(\\\\)*\\$ ]] && typed=${typed%\\}
	COMPREPLY=()

	if ((${#words[@]} == 2)) || [[ ${#words[@]} == 3 && ${words[1]} == help ]]; then
		_railtrace_offer "$word" < <(
			"${words[0]}" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p'
			[[ $word != -* ]] || printf '%s\n' --help --version
		)
		return
	fi
	for ((i = 2; i < ${#words[@]} - 1; i++)); do
		[[ ${words[i]} == -- ]] || continue
		if ((i == ${#words[@]} - 2)) && [[ $word != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$word")
		else
			compopt -o default
		fi
		return
	done

	# Lines such as "-o:--output:FILE".
	flags=$("${words[0]}" "${words[1]}" --help 2>/dev/null |
		sed -En 's/^  ((-.), |    )(--[a-z0-9-]+)(=([^ ]+))?.*/\2:\3:\5/p')
	if [[ $word == --*=* ]]; then
		flag=${word%%=*} word=${word#*=}
	elif [[ ${words[-2]} == -* ]]; then
		flag=${words[-2]}
	fi
	while IFS=: read -r short long takes; do
		[[ $flag && ($flag == "$short" || $flag == "$long") ]] && break
	done <<<"$flags"
	case $takes in
	'')
		if [[ $word == -* ]]; then
			_railtrace_offer "$word" < <(cut -d : -f 2 <<<"$flags")
		else
			compopt -o default
		fi
		;;
	GLOB*)
		word=${word##*,}
		_railtrace_offer "${word#!}" < <(_railtrace_rails)
		;;
	DIR) compopt -o dirnames ;;
	*FILE | PATH | OUT | ADDRESS) compopt -o default ;;
	esac
}

complete -F _railtrace railtrace
