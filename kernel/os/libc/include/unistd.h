/* newlib's <unistd.h>, and gettid(). */
#ifndef _UNISTD_H_
#define _UNISTD_H_

#include <sys/unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

pid_t gettid(void);

#ifdef __cplusplus
}
#endif

#endif
