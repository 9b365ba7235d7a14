/* A signal mask would not do: it is one thread's, and a driver's threads would take the signal. */
#include "files/interruptions.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
enum { SIGNAL_COUNT = sizeof numbers / sizeof *numbers };

static struct sigaction usual_actions[SIGNAL_COUNT];
static atomic_uint_least64_t pending; /* A bit for each signal, by its number. */
static atomic_bool is_holding;

static void raise_pending(void)
{
    for (uint64_t left = atomic_exchange(&pending, 0); left != 0; left &= left - 1) {
        raise(__builtin_ctzll(left));
    }
}

static void put_off(int number)
{
    pending |= UINT64_C(1) << number;
    if (!is_holding) { /* The release has overtaken this thread. */
        raise_pending();
    }
}

void interruptions_hold(void)
{
    struct sigaction action = {.sa_handler = put_off, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    is_holding = true;
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(numbers[i], &action, &usual_actions[i]);
    }
}

void interruptions_release(void)
{
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(numbers[i], &usual_actions[i], NULL);
    }
    is_holding = false;
    raise_pending();
}
