/* For <stdio.h>: newlib has these two only under reserved names. */
#if __POSIX_VISIBLE >= 200809 && !defined(_SYS__GETLINE_H_)
#define _SYS__GETLINE_H_

ssize_t getline(char **, size_t *, FILE *) __asm__("__getline");
ssize_t getdelim(char **, size_t *, int, FILE *) __asm__("__getdelim");

#endif
