#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: seeds.sh TARGET FOLDER
# Puts a fuzz target's first inputs there: those in seeds/, and those that are made from other files.
set -euo pipefail
out=$(realpath "$2")
cd "$(dirname "$0")/../.."

# One step of ipc.c: its kind, and a message of that type in protobuf's text form.
step() {
	protoc --encode="pf.$2" proto/{ipc,producer_port}.proto <<<"$3" >"$out/step"
	printf '%b' "$(printf '\\x%02x' "$1" "$(stat -c %s "$out/step")")"
	cat "$out/step"
	rm "$out/step"
}

session() {
	step 3 Command 'setup_tracing { page_size_kb: 4 }'
	step 2 Command 'start { instance_id: 1 config { name: "railtrace" legacy_config: "rate=5" } }'
	step 2 Command 'start { instance_id: 2 config { target_buffer: 3 android_power_config {} } }'
	step 2 Command 'flush { instance_ids: [1, 2] request_id: 9 }'
	step 4 Command ''
	step 2 Command 'clear_incremental_state { instance_ids: 1 }'
	step 2 Command 'stop { instance_id: 1 }'
	step 1 Frame 'request_id: 5 invoke_method_reply { success: true }'
}

case $1 in
config)
	cp config/boards/jetson-nano.conf "$out"
	sed -E '/^# /d; s/^#//; s/VDD_IN/sim.board/; s/ina226[^]]*/sim.cpu/' config/railtrace.conf >"$out/every-key"
	;;
csv)
	iconv -f UTF-8 -t UTF-16 tests/fuzz/seeds/csv/dates >"$out/utf-16"
	;;
flight)
	cp tests/fixtures/format-1.flight "$out"
	printf '\2\0\0\40\0\0\1\0\7\0\0\0\3\1\0\20\14\0\5\0\1\0\0\0' >"$out/plan"
	;;
reader | trace)
	cp tests/fixtures/format-1.pftrace "$out"
	PYTHONPATH=tests /usr/bin/python3 -B tests/fuzz/trace_seeds.py "$out"
	;;
scans)
	# For each kind of stamp: 8 scans of 4 ms a batch, and one batch of each oddity among sound ones.
	for kind in '\0\0' '\1\0' '\1\1' '\2\0' '\3\0' '\4\0' '\5\0'; do
		{
			printf '%b' "$kind" '\364\16\200\12\100\12\37' '\1\10\100\0' '\1\2\14\4' '\3\2\20\0' \
				'\0\4\30\0' '\1\0\1\0\1\0\1\0'
			for oddity in '\1\5' '\2\377\24' '\4' '\10\377\20' '\40\0\0' '\100\0\0\0\0\377\377\377\377' '\200'; do
				head -c 20 /dev/zero
				printf '%b' "$oddity"
			done
			printf '%s' {a..z}{0..3}
		} >"$out/stamps-${kind//\\/}"
	done
	;;
ppk2)
	{
		printf 'R0: 1003.5\nGS0: 0\no0: 112\nS4: 2e-3\nUG1: -nan\nVDD: 3000\nmode: 2\nEND\n\0\77'
		for n in {0..99}; do
			printf '%b' "$(printf '\\x%02x' "$n" $((n / 25 << 6 | 7)) $((n % 64 << 2)) $((n / 9)))"
		done
	} >"$out/samples"
	;;
rings)
	# A whole line, an unfinished one and another, with reads before and after it is finished.
	printf '%b' '\2' '\0\0\40\0' '\1\0\40\5' '\0\1\0\0' '\3\0\0\0' '\2\0\1\0' '\4\0\0\0' >"$out/hole"
	;;
switches)
	# A fork, a name, a cgroup and a sample in it, switches on both CPUs, a loss and an exit.
	for flags in 1 2 5; do
		printf '%b' "\\$flags" '\3\0\1\0\1\1\2\2' '\5\40\1\3\2\2\2\2app' '\6\0\1\2\2\2\7\0/a' \
			'\2\0\1\0\2\2\7\0' '\0\142\2\0\2\2\1\1' '\0\41\2\0\0\0\2\2' '\7\0\1\0\1\1\0\0' \
			'\4\1\1\0\2\2\2\2' '\0\43\120\0\377\377\0\0' >"$out/flags-$flags"
	done
	;;
undo)
	for name in samples buffer/enable gone ../up; do
		printf '%-64s' "$name" 16 1 | tr ' ' '\0'
		printf '\0\0\0\177\1\1\0\0'
	done >"$out/entries"
	;;
iiod)
	xml='<device id="iio:device0"><channel id="voltage0" label="VDD" type="input"></device>'
	printf '%d\n%s\n' "${#xml}" "$xml" >"$out/print"
	;;
exec)
	cp tests/fuzz/seeds/csv/{fields,json,totals} "$out"
	;;
ipc)
	{ printf '\1' && session; } >"$out/shared"
	{ printf '\3' && session; } >"$out/emulated"
	{ printf '\0' && step 1 Frame 'bind_service_reply { success: true methods { id: 1 name: "Sync" } }'; } >"$out/unbound"
	;;
esac
[[ ! -d tests/fuzz/seeds/$1 ]] || cp "tests/fuzz/seeds/$1"/* "$out"
