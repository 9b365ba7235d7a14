target_sources(tilegemm_command PRIVATE conv_command.c layer_request.c mlp_command.c network.c)
