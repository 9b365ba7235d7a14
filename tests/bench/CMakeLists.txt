tilegemm_add_test(bench_pacing SOURCES test_pacing.c LIBRARIES tilegemm_bench)

foreach(name race verifier)
  tilegemm_add_test(bench_${name} SOURCES test_${name}.c host_product.c
                    LIBRARIES tilegemm_bench tilegemm_file_fixtures)
endforeach()
