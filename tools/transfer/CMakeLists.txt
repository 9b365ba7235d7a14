target_sources(tilegemm_command PRIVATE command.c describe.c image.c numbers.c)
