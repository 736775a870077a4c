/* Search a binary tree of account numbers. */
#include <stddef.h>

typedef struct node Node;
struct node {
    Node *left, *right;
    unsigned key;
    unsigned visits;
};

Node *tree_floor(Node *root, unsigned key)
{
    Node *best = NULL;

    for (Node *n = root; n; n = key < n->key ? n->left : n->right)
        if (!best && n->key <= key)
            best = n;
    if (best)
        best->visits++;
    return best;
}
