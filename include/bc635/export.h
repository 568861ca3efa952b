#ifndef BC635_EXPORT_H
#define BC635_EXPORT_H

/* Marks what the shared library exports. */
#define BC635_API __attribute__((visibility("default")))

#endif
