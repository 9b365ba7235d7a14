// For test_pruning.c. With YES true and NO false, every call of `kept` may be made, and none of
// `dropped` or `dropped_value`.
#version 460

layout(constant_id = 0) const bool YES = false;
layout(constant_id = 1) const bool NO = true;
layout(constant_id = 2) const uint ONE = 0;

shared uint count;

void kept()
{
    count++;
}

void dropped()
{
    count--;
}

uvec2 dropped_value()
{
    return uvec2(count);
}

bool unknown()
{
    return count > gl_LocalInvocationIndex;
}

#define KEPT_IF(condition)                                                                         \
    if (condition) {                                                                               \
        kept();                                                                                    \
    }
#define DROPPED_IF(condition)                                                                      \
    if (condition) {                                                                               \
        dropped();                                                                                 \
    }

// The second trip takes a branch that the first does not, and only then does the third take its.
void loop_that_changes_its_mind()
{
    bool is_second = NO, is_third = NO, never = NO;
    do {
        KEPT_IF(is_third)
        DROPPED_IF(never)
        if (is_second) {
            kept();
            is_third = YES;
        }
        is_second = YES;
        never = never && unknown();
    } while (unknown());
}

void early_return()
{
    if (YES) {
        kept();
        return;
    }
    dropped();
}

void main()
{
    const bool is_odd = gl_LocalInvocationIndex % 2 == 1;
    KEPT_IF(YES)
    KEPT_IF(is_odd)
    KEPT_IF(!is_odd)
    KEPT_IF(YES && is_odd)
    KEPT_IF(is_odd || NO)
    KEPT_IF(NO || unknown())
    KEPT_IF(!(unknown() && YES))
    KEPT_IF((6u >> ONE & 1) != 0)
    DROPPED_IF(NO)
    DROPPED_IF(is_odd && NO)
    DROPPED_IF(!(YES || is_odd))
    DROPPED_IF(NO && dropped_value().x > 0)
    DROPPED_IF(!(YES || dropped_value().x > 0))
    DROPPED_IF((5u >> ONE & 1) != 0)
    count = NO ? dropped_value().y : count;
    while (NO) {
        DROPPED_IF(is_odd)
    }
    switch (count) {
    case 0: kept(); break;
    case 7: DROPPED_IF(NO) break;
    default: kept();
    }
    loop_that_changes_its_mind();
    early_return();
}
