#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: run.sh [-j JOBS] [SECONDS | --seeded] [TARGET...]
# Builds the fuzz targets and runs them, each for 60 s unless told otherwise, and JOBS at a time.
# --seeded starts from the seeds alone, and makes a fixed number of runs with a fixed random seed.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Each target's longest input, its runs with --seeded, and the target whose words and corpus it shares.
declare -A plans=(
	[budget]="2048 2000" [bus]="512 1000" [compare]="2048 2000" [config]="4096 2000"
	[csv]="1024 1000" [exec]="512 300 csv" [flags]="256 1000" [flight]="12288 2000"
	[iiod]="512 1000" [ipc]="2048 3000" [marks]="2048 3000" [options]="9000 3000"
	[perf]="2048 1000" [pmic]="1024 5000" [ppk2]="2048 5000" [procfs]="1024 300"
	[reader]="4096 1000" [rings]="1024 2000" [scans]="512 1500" [scpi]="1024 3000"
	[scripts]="0 1000" [serials]="512 1000" [switches]="1024 500" [sysfs]="4096 2000"
	[trace]="8192 300 reader" [undo]="10000 500"
)
jobs=1 length=60
if [[ ${1:-} == -j ]]; then
	[[ ${2:-} =~ ^[1-9][0-9]*$ ]] || { echo "-j takes a number, 1 or more" >&2 && exit 2; }
	jobs=$2
	shift 2
fi
if [[ ${1:-} =~ ^([1-9][0-9]*|--seeded)$ ]]; then
	length=$1
	shift
fi
mapfile -t all < <(printf '%s\n' "${!plans[@]}" | sort)
(($#)) || set -- "${all[@]}"
for target; do
	[[ -v plans[$target] ]] || { echo "no target '$target'; choose from ${all[*]}" >&2 && exit 2; }
done

packaging/need.sh build clang libclang-rt-dev llvm libcmocka-dev libfuse3-dev protobuf-compiler \
	python3-{protobuf,zstandard}
build=build/fuzz
CC=clang cmake -S . -B $build -G Ninja --log-level=WARNING -DRAILTRACE_TESTS=ON \
	-DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -gline-tables-only -w" \
	-DRAILTRACE_SANITIZE=fuzzer-no-link,address,undefined,float-cast-overflow >/dev/null
programs=()
for target; do
	[[ $target == scripts ]] || programs+=("fuzz_$target")
done
((${#programs[@]} == 0)) || cmake --build $build --target "${programs[@]}" -- --quiet

# A small quarantine saves most page faults, and still outlasts one input. To see where memory was
# allocated or freed, run a finding again without these options.
export ASAN_OPTIONS=quarantine_size_mb=32:malloc_context_size=0 UBSAN_OPTIONS=print_stacktrace=1

fuzz() {
	local target=$1 longest runs shared corpora=$build/corpus log=$build/$1.log flags
	local program=("$build/tests/fuzz/fuzz_$target") folders
	read -r longest runs shared <<<"${plans[$target]}"
	flags=(-max_total_time="$length")
	if [[ $length == --seeded ]]; then
		corpora=$build/seeded flags=(-seed=1 -runs="$runs")
		rm -rf "${corpora:?}/$target"
	fi
	folders=("$corpora/$target")
	[[ $length == --seeded || -z $shared ]] || folders+=("$corpora/$shared")
	[[ $target != scripts ]] || program=(/usr/bin/python3 -B tests/fuzz/scripts.py)
	mkdir -p "${folders[@]}" $build/findings
	tests/fuzz/seeds.sh "$target" "$corpora/$target" || return

	# The entropic schedule spends a quarter of the time on its own tables.
	if ! "${program[@]}" "${flags[@]}" -entropic=0 -reload=0 \
		-max_len="$longest" -timeout=25 -rss_limit_mb=2048 -print_funcs=0 \
		-dict="tests/fuzz/${shared:-$target}.dict" -artifact_prefix="$build/findings/$target-" \
		"${folders[@]}" >"$log" 2>&1; then
		sed -En '/ERROR|runtime error/,$p' "$log" >&2
		printf '%-8s failed; see %s\n' "$target" "$log"
		return 1
	fi
	awk -v target="$target" '$2 == "DONE" {
		printf "%-8s %10s executions %6s edges  clean\n", target, substr($1, 2), $4 }' "$log"
}

# A file, since `wait -n` misses a job that has already ended.
failed=$(mktemp)
trap 'rm "$failed"' EXIT
for target; do
	while (($(jobs -pr | wc -l) >= jobs)); do
		wait -n || true
	done
	{ fuzz "$target" || echo "$target" >>"$failed"; } &
done
wait
[[ ! -s $failed ]]
