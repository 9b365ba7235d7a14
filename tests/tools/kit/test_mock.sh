#!/usr/bin/env bash
# Runs a kit with its shipped limits around the mock in $2, on an H100's machine of 16 cores. With the
# virtual clock in $3 that takes seconds. Without, only the first run is made, in real time.
mock=$(readlink -f "$2")
clock=${3:+$(readlink -f "$3")}
# shellcheck source=tests/tools/kit/common.sh
source "$(dirname "$0")/common.sh"

make_kit
cp "$mock" "$kit/bin/tilegemm"

mkdir -p machine/{bin,lib}
touch machine/lib/{libcuda.so.1,libcublasLt.so.13,libGLX_nvidia.so.0}
printf '#!/bin/sh\necho "Mock, 580.1, 700 W"\n' >machine/bin/nvidia-smi
cat >machine/bin/compute-sanitizer <<'END'
#!/usr/bin/env bash
while [[ $1 == --* ]]; do shift 2; done
echo "========= COMPUTE-SANITIZER"
MOCK_FAULT=${SANITIZER_FINDS:-nothing} exec "$@"
END
chmod +x machine/bin/*
kit_libraries=$scratch/machine/lib
unset "${!TILEGEMM_KIT_@}" CUDA_VISIBLE_DEVICES VK_DRIVER_FILES
export PATH=$scratch/machine/bin:$PATH OMP_NUM_THREADS=16 MOCK_FOLDER=$scratch/shared
mkdir shared

run_mocked() {
    rm -f shared/{kernel,peer}
    if [[ -n $clock ]]; then
        LD_PRELOAD=$clock MOCK_VIRTUAL_TIME=1 run_kit "$@"
    else
        run_kit "$@"
    fi
    summary=$results/summary.txt
}

expect_figure() {
    expect "$summary" "^\[mock\] $1, bf16 in, bf16 out: [0-9.]+ TFLOP/s, 1.000x cublaslt, $2:"
}

# expect_seconds PREFIX MOST: the seconds that follow on that line.
expect_seconds() {
    local seconds
    seconds=$(sed -nE "s/^$1 ([0-9]+) s.*/\1/p" "$summary")
    [[ -n $seconds && $seconds -le $2 ]] || fail "'$1' $seconds s, which is over $2"
}

# ---- One family hangs and another faults --------------------------------------------------------

MOCK_HANG=tma-specialized MOCK_FAULT=tma-multistage MOCK_WRONG=coopmat2 run_mocked 1 broken
expect_figure 'cuda:0 4096x4096x4096' mma
expect_figure 'cuda:0 8192x8192x8192' mma
expect_figure 'cuda:0 1x14336x4096' skinny
expect_figure 'vulkan:0 4096x4096x4096' coopmat
expect_seconds '== devices, at' 120
expect_seconds 'Finished after' 540
expect "$summary" '^  left out tma-specialized: hung$'
expect "$summary" '^  left out tma-multistage: faulted$'
expect "$summary" '^  left out coopmat2: wrong$'
expect_no "$summary" '^  left out (mma|skinny|portable|coopmat):'
expect "$summary" '^  u8 and mixed signs in mma.sync: 3 passed$'
expect "$summary" '^  clusters of more than 2 blocks: .*(hung|left out)$'
expect "$summary" '^\[mock\] cuda:0 16x14336x4096, bf16 by s4'
expect_no "$summary" 'none tried|^\[GPU\]'

# Nothing passes for a GPU's, and nothing that is to be sent names this machine.
expect_no broken/summary.json '"measured_on": "[^m]'
expect_no broken/bench.jsonl '"name":"NVIDIA'
expect broken/report.html 'A mock, and no GPU'
expect broken/summary.json "cannot open 'PATH'"
expect_no broken/summary.json "$scratch|/tmp|/home|\<$(uname -n)\>"
expect_no_adoption broken/summary.json
expect adopted.txt '^### Not a GPU, but a mock: NVIDIA H100.*, CUDA$'
sed 's/"measured_on": "mock"/"measured_on": "GPU"/' broken/summary.json >relabelled.json
expect_no_adoption relabelled.json
[[ -n $clock ]] || exit 0

# ---- All is well, and the host is slow ----------------------------------------------------------

run_mocked 0 sound
for shape in 4096x4096x4096 8192x8192x8192 1x14336x4096; do
    expect_figure "cuda:0 $shape" tma-specialized
    expect_figure "cuda:0 with ptxas 99.1.2 $shape" tma-specialized
done
expect_figure 'vulkan:0 4096x4096x4096' coopmat2
expect_seconds '== devices, at' 120
expect_seconds 'Finished after' 540
expect "$summary" '^cuda:0: ([0-9]{3,}) of \1 cases passed'
expect "$summary" '^vulkan:0: ([0-9]{3,}) of \1 cases passed'
expect "$summary" '^  loading a compressed fatbin of PTX: 1 passed$'
expect_no "$summary" 'none tried|left out|hung|PROBLEM'
expect sound/summary.json '"nvidia_smi": "Mock, 580.1'

# ---- One case hangs, and stalls the other processes ---------------------------------------------

TILEGEMM_KIT_DEVICES=cuda MOCK_HANG=cluster=4x2 MOCK_STALL=1 run_mocked 1 stalled check
expect "$summary" '^  clusters of more than 2 blocks: 1 hung, 1 passed$'
expect "$summary" '^  cases: 1 hung, [0-9]+ passed$'
expect "$summary" 'hung beside other processes, but passed alone'
(($(grep -c '^  left out' "$summary") == 1)) || fail "a family that was only stalled is left out"

# ---- Every family is wrong in some case, the peer crashes, and the sanitizer finds a fault -------

export TILEGEMM_KIT_DEVICES=cuda TILEGEMM_KIT_SHAPES="512x512x512 640x640x640 648x640x640 656x640x640"
MOCK_WRONG=x128,stages MOCK_FAULT="machine/lib 6" SANITIZER_FINDS=skinny:tile=16x16x256 \
    run_mocked 1 doubted check bench sanitize
(($(grep -c '^  left out .*: wrong' "$summary") == 5)) || fail "not every family was wrong"
expect "$summary" '^cuda:0: 4 of 4 products'
(($(grep -c 'faulted beside cublaslt, but passed alone' "$summary") == 2)) || fail "the peer was kept"
expect "$summary" '^  left out skinny: faulted'

# ---- The first copy of the peer does not work, and the second does ------------------------------

mkdir -p toolkit/lib64 && touch toolkit/lib64/libcublasLt.so.13
CUDA_PATH=$scratch/toolkit MOCK_FAULT=machine/lib run_mocked 0 second-peer headline
expect_figure 'cuda:0 512x512x512' tma-specialized
unset TILEGEMM_KIT_DEVICES TILEGEMM_KIT_SHAPES

# ---- The Vulkan driver hangs as it is listed, and the peer is silent for long ---------------------

MOCK_HANG=vulkan MOCK_COLD_DISK=1 run_mocked 1 no-vulkan headline matrices
expect_figure 'cuda:0 8192x8192x8192' tma-specialized
expect "$summary" 'vulkan has no GPU'

# ---- Every product of inference and neural is one that both devices take, and ggml is a peer ------

tar -czf "$kit/ggml.tar.gz" -C machine bin
run_mocked 0 with-ggml neural matrices
(($(grep -c ': 2 of 2 products' "$summary") == 2)) || fail "a network or a convolution was not timed"
expect "$summary" '^\[mock\] cuda:0 2073600x4x32, f16 in, f16 out, network 32-64-64-64-4: '
expect "$summary" '^\[mock\] vulkan:0 4096x4096x4096, bf16 in, f32 out: .*x ggml, coopmat:'
# On so slow a host these need a whole run's time.
run_mocked 0 every-product inference
(($(grep -c ': 11 of 11 products' "$summary") == 2)) || fail "not every product was timed"

# ---- The run is stopped, in real time -----------------------------------------------------------

LD_LIBRARY_PATH=$kit_libraries MOCK_HANG=tma-specialized "$kit/run" stopped >/dev/null &
until grep -qs '^== headline' stopped/summary.txt; do
    kill -0 $! || fail "the kit ended by itself"
    sleep 0.1
done
kill $!
expect_status 1 wait $!
expect stopped/summary.txt '^Interrupted'
expect stopped/summary.json '"finished": false'
