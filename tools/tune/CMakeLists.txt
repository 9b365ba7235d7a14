target_sources(tilegemm_command PRIVATE findings.c room.c tune_command.c)
