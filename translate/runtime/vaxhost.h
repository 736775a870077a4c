/* The HOST$ procedures, which the translated VMS library rests on. Arguments are by value, a
   buffer is a length and an address, and a negative result is a failure. */
#ifndef VAXHOST_H
#define VAXHOST_H

#include "vaxrt.h"

vax_code host_open_entry;       /* path, mode: 0 read, 1 update, 2 create */
vax_code host_close_entry;      /* handle */
vax_code host_read_entry;       /* handle, buffer */
vax_code host_write_entry;      /* handle, buffer, whether to add a line feed */
vax_code host_seek_entry;       /* handle, offset or -1 for the end */
vax_code host_truncate_entry;   /* handle, size */
vax_code host_attributes_entry; /* handle, buffer, whether to set them */
vax_code host_rename_entry;     /* path, path */
vax_code host_remove_entry;     /* path */
vax_code host_list_entry;       /* folder, buffer */
vax_code host_variable_entry;   /* name, buffer */
vax_code host_arguments_entry;  /* buffer */
vax_code host_clock_entry;      /* address of a time, handle or -1 for now */
vax_code host_terminal_entry;   /* 0 to ask, 1 for keys, 2 for lines */
vax_code host_wait_entry;       /* milliseconds, whether to stop at input */
vax_code host_memory_entry;     /* bytes */
vax_code host_exit_entry;       /* VMS status */

#endif
