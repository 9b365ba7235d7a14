/* The faster and less exact ways to multiply that a caller may allow. A set of them is a sum of
 * their flags. */
#ifndef TG_PRODUCT_SHORTCUTS_H
#define TG_PRODUCT_SHORTCUTS_H

#include "product/product.h"

#include <jansson.h>

/* Those of the flags that have a meaning for the product's types and scales, on any device. */
uint32_t tg_applicable_shortcuts(const tg_product *product, tg_flags allowed);

/* Adds the member "shortcuts" to a JSON object, as tg_json_set would, unless the set is empty. */
json_t *tg_shortcuts_write(json_t *object, uint32_t shortcuts);

/* The reverse. It passes over names that it does not know. */
uint32_t tg_shortcuts_read(const json_t *object);

#endif
