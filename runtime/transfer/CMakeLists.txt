target_sources(tilegemm_objects PRIVATE
  fold.c
  geometry.c
  ptx.c
  reference.c
  rules.c
  tdm.c
  tma_encode.c
  tma_rules.c
  verifier.c
  verify.c
  vocabulary.c)
