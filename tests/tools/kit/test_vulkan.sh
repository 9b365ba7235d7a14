#!/usr/bin/env bash
# Runs a kit for real on the Vulkan device, cut down to a few kernels and one shape, and adopts what
# it found.
# shellcheck source=tests/tools/kit/common.sh
source "$(dirname "$0")/common.sh"

mkdir precious && touch precious/file
expect_status 2 "$root/scripts/gpu-kit" precious --build "$build"
make_kit
run_kit 2 refused nonesuch
TILEGEMM_KIT_SECONDS=soon run_kit 2 refused
echo precious >refused/summary.json
run_kit 2 refused devices
expect refused/summary.json '^precious$'
TILEGEMM_KIT_DEVICES=nonesuch run_kit 1 empty
expect empty/summary.txt 'no usable device'

# A busy machine must not run out of time, which is the mock's to test.
export TILEGEMM_KIT_DEVICES=vulkan TILEGEMM_KIT_SHAPES=8x16x24 TILEGEMM_KIT_SECONDS=6000
kernel=portable:tile=32x32x8,thread=4x4,stages=1
TILEGEMM_KIT_CHECK_OPTIONS="--kernel $kernel --feature plain --case 1,2" \
    TILEGEMM_KIT_OPTIONS="--out-type=f32 --kernel $kernel,split-k=1" run_kit 0 results headline devices check tune bench
expect results/summary.txt '^vulkan:.: 2 of 2 cases passed'
expect results/summary.txt "^\[[CG]PU\] vulkan:. 8x16x24, bf16 in, f32 out: .* TFLOP/s.*, $kernel"
expect results/summary.json '"ceilings"'
expect results/bench.jsonl '"m":8,"n":16,"k":24,.*"verified":true'
expect results/report.html '8×16×24'
expect results/tuning.json "\"kernel\": \"$kernel"

# The programs as they would be where the C library is too old: their interpreter is missing. That
# run adds to the first's results.
cp -r results later
sed -i 's|/lib64/ld-linux-x86-64|/lib64/no-linux-x86-64|' "$kit"/bin/tilegemm{,-kit}
run_kit 0 later devices
(($(grep -c '"label": "vulkan:' later/summary.json) == 2)) || fail "the runs are not both there"
expect later/summary.json '"mock": true'

# ---- Adopting -----------------------------------------------------------------------------------

sed -E 's/"kind": "[a-z]+"/"kind": "cpu"/; s/"measured_on": "CPU"/"measured_on": "GPU"/' results/summary.json >cpu.json
expect_no_adoption cpu.json
expect adopted.txt '^### Not a GPU, but a CPU'

# A forgery, as no GPU is at hand, saved as some editors would. Its name tries to leave its place.
sed -E 's/"kind": "cpu"/"kind": "discrete"/; s/"(name|device)": ".*"/"\1": "..\/A <b>GPU | 1"/
    1s/^/\xEF\xBB\xBF/; s/$/\r/' cpu.json >gpu.json
make_checkout checkout
"$build/tilegemm-adopt" --root checkout gpu.json
cp -r checkout once
"$build/tilegemm-adopt" --root checkout gpu.json
diff -r once checkout || fail "adopting twice changed something"
expect checkout/docs/performance.md '^### \.\./A \\<b\\>GPU \\\| 1, Vulkan$'
expect checkout/docs/performance.md "^\| 8×16×24 \| bf16 in, f32 out, nt \| $kernel"
expect checkout/docs/performance.md '^After\.$'
expect_no checkout/docs/performance.md 'No GPU'
"$build/tilegemm" plan --profile checkout/profiles/vulkan-a-b-gpu-1.json --shape 8x16x24 \
    --tuning checkout/tunings/vulkan-a-b-gpu-1.json --in-type bf16 --out-type f32 >plan.txt
expect plan.txt "$kernel.*\(tuned\)"

sed -E 's/A <b>GPU/Another/; s/"revision": "./"revision": "z/' gpu.json >stale.json
"$build/tilegemm-adopt" --root checkout stale.json
(($(grep -c '^###' checkout/docs/performance.md) == 2)) || fail "the page lacks one of two GPUs"
diff -r once/tunings checkout/tunings || fail "a tuning of other kernels was adopted"

sed 's/"rebuilt": false/"rebuilt": true/' gpu.json >rebuilt.json
sed 's/"max_threads": [0-9]*/"max_threads": "many"/' gpu.json >malformed.json
head -c 999 gpu.json >cut.json
for summary in rebuilt.json malformed.json cut.json results/tuning.json absent.json; do
    expect_no_adoption "$summary"
done

# The repository's own page takes a table.
cp "$root/docs/performance.md" checkout/docs/
"$build/tilegemm-adopt" --root checkout gpu.json
expect_no checkout/docs/performance.md 'No summary has been adopted'
