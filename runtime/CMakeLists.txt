target_sources(tilegemm_objects PRIVATE
  base/convert.c
  base/error.c
  base/platform.c
  base/sized_struct.c
  base/types.c
  api/library.c)

add_subdirectory(transfer)
