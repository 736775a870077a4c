/* Intersect two screen windows. */
#include <stdbool.h>

typedef short coord_t;
typedef struct {
    coord_t left, top, right, bottom;
} Box, *BoxRef;

#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

bool clip_box(BoxRef box, const Box *frame)
{
    box->left = MAX(box->left, frame->left);
    box->top = MAX(box->top, frame->top);
    box->right = MIN(box->right, frame->right);
    box->bottom = MIN(box->bottom, frame->bottom);
    return box->left <= box->right && box->top <= box->bottom;
}
