/* wrk speaks only TCP. Preloaded, this makes its connections go to the Unix socket $WRK_SOCKET. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

int socket(int domain, int type, int protocol) {
    int (*real)(int, int, int) = dlsym(RTLD_NEXT, "socket");
    return domain == AF_INET ? real(AF_UNIX, type, 0) : real(domain, type, protocol);
}

int connect(int fd, const struct sockaddr *address, socklen_t length) {
    int (*real)(int, const struct sockaddr *, socklen_t) = dlsym(RTLD_NEXT, "connect");
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    if (address->sa_family != AF_INET) return real(fd, address, length);
    strncpy(path.sun_path, getenv("WRK_SOCKET"), sizeof path.sun_path - 1);
    return real(fd, (struct sockaddr *)&path, sizeof path);
}
