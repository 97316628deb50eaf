#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: run.sh [SECONDS | --seeded] [TARGET...]
# Builds the fuzz targets and runs them in turn, each for 60 s unless told otherwise.
# --seeded starts from the seeds alone, and makes a fixed number of runs with a fixed random seed.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Each target's longest input, and its runs with --seeded.
declare -A plans=(
	[compare]="2048 3000" [config]="4096 5000" [csv]="2048 3000" [flight]="12288 3000"
	[ipc]="2048 5000" [marks]="2048 5000" [options]="9000 10000" [scans]="512 3000"
	[perf]="2048 2000" [pmic]="1024 5000" [ppk2]="2048 5000" [rings]="1024 2000"
	[scpi]="1024 5000" [sysfs]="4096 3000" [trace]="8192 400" [budget]="2048 3000"
)
length=60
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
cmake --build $build --target "${@/#/fuzz_}" -- --quiet

# A small quarantine saves most page faults, and still outlasts one input.
export ASAN_OPTIONS=quarantine_size_mb=32 UBSAN_OPTIONS=print_stacktrace=1

fuzz() {
	local target=$1 longest runs corpus=$build/corpus/$1 log=$build/$1.log flags
	read -r longest runs <<<"${plans[$target]}"
	flags=(-max_total_time="$length")
	if [[ $length == --seeded ]]; then
		corpus=$build/seeded/$target flags=(-seed=1 -runs="$runs" -reload=0)
		rm -rf "$corpus"
	fi
	mkdir -p "$corpus" $build/findings
	tests/fuzz/seeds.sh "$target" "$corpus" || return

	if ! "$build/tests/fuzz/fuzz_$target" "${flags[@]}" \
		-max_len="$longest" -timeout=25 -rss_limit_mb=2048 -print_funcs=0 \
		-dict="tests/fuzz/$target.dict" -artifact_prefix="$build/findings/$target-" \
		"$corpus" >"$log" 2>&1; then
		sed -En '/ERROR|runtime error/,$p' "$log" >&2
		printf '%-8s failed; see %s\n' "$target" "$log"
		return 1
	fi
	awk -v target="$target" '$2 == "DONE" {
		printf "%-8s %10s executions %6s edges  clean\n", target, substr($1, 2), $4 }' "$log"
}

status=0
for target; do
	fuzz "$target" || status=1
done
exit $status
