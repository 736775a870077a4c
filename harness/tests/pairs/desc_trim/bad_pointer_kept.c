/* Shorten a descriptor to drop blanks at both ends. */

struct dsc$descriptor_s {
    unsigned short dsc$w_length;
    unsigned char dsc$b_dtype;
    unsigned char dsc$b_class;
    char *dsc$a_pointer;
};

int trim_both(struct dsc$descriptor_s *string)
{
    char *first = string->dsc$a_pointer;
    int before = string->dsc$w_length;
    int left = before;

    while (left > 0 && *first == ' ') {
        first++;
        left--;
    }
    while (left > 0 && (first[left - 1] == ' ' || first[left - 1] == '\t'))
        left--;
    string->dsc$w_length = (unsigned short)left;
    return before - left;
}
