/* Continues a prompt with a model's likeliest tokens. Prints each one's number and its logit. */
#include "model.h"

#include <stdio.h>

enum { FIRST_TOKEN = 4 }; /* Among the arguments. */

int main(int argc, char **argv)
{
    const int prompt_length = argc - FIRST_TOKEN;
    if (prompt_length < 1 || prompt_length >= MAX_LENGTH) {
        fail("usage: %s auto|vulkan|cuda MODEL.gguf COUNT TOKEN..., with under %d tokens", argv[0],
             MAX_LENGTH);
    }
    const int count =
        (int)parse_number("COUNT", argv[3], 1, (uint32_t)(MAX_LENGTH - prompt_length));
    tg_device *device = NULL;
    CHECK_TG(tg_device_open(argv[1], &device, &error));
    const llama model = model_load(device, argv[2]);

    uint32_t token = 0;
    for (int position = 0; position + 1 < prompt_length + count; position++) {
        if (position < prompt_length) {
            token = parse_number("TOKEN", argv[FIRST_TOKEN + position], 0,
                                 (uint32_t)model.vocabulary - 1);
        }
        const float *logits = model_step(&model, token, position);
        for (uint32_t other = 0; other < model.vocabulary; other++) {
            token = logits[other] > logits[token] ? other : token;
        }
        if (position + 1 >= prompt_length) {
            printf("%u %.6f\n", token, logits[token]);
            fflush(stdout);
        }
    }
    model_destroy(&model);
    tg_device_destroy(device);
    return 0;
}
