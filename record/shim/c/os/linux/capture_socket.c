/* One exchange with ptirec about a capture. The socket is open only meanwhile,
 * and is reached by raw system calls, at which a thread cannot be cancelled. */
#include "../../capture/capture.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* Anyone can take an abstract name once ptirec is gone, so its owner is checked. */
static bool reach_recorder(int fd) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ptitrace-capture-%u", session.capture);
  struct ucred peer;
  socklen_t size = sizeof peer;
  long result;
  do result = syscall(SYS_connect, fd, &address, offsetof(struct sockaddr_un, sun_path) + 1 + length);
  while (result < 0 && errno == EINTR);
  return result == 0 && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/* call is SYS_sendto or SYS_recvfrom. */
static bool transfer(long call, int fd, void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    long n = syscall(call, fd, (char *)data + done, size - done, call == SYS_sendto ? MSG_NOSIGNAL : 0, NULL, 0);
    if (n == 0 || (n < 0 && errno != EINTR)) return false;
    if (n > 0) done += n;
  }
  return true;
}

bool capture_exchange(struct capture_message message, struct iovec *parts, size_t count, void *answer, size_t size) {
  static bool reported;
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  bool ok = fd >= 0 && reach_recorder(fd);
  if (!ok && !SWAP(reported, true)) notify(NOTICE_NO_CAPTURE, program_invocation_short_name);
  message.process = this_process.id;
  for (size_t i = 0; i < count; i++) message.size += parts[i].iov_len;
  ok = ok && transfer(SYS_sendto, fd, &message, sizeof message);
  for (size_t i = 0; i < count; i++) ok = ok && transfer(SYS_sendto, fd, parts[i].iov_base, parts[i].iov_len);
  ok = ok && transfer(SYS_recvfrom, fd, answer, size);
  if (fd >= 0) syscall(SYS_close, fd);
  return ok;
}
