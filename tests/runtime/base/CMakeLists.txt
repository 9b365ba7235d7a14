foreach(name convert region weights)
  tilegemm_add_test(${name} INTERNAL SOURCES test_${name}.c)
endforeach()
