// The preloaded library is carried inside the program and served from memory, so there is nothing
// to install beside it and a folder mounted noexec is no obstacle.
#pragma once

// A path from which this process's children can load it; NULL with errno set if there is none.
const char *preload_path(void);

// A path by which another process of this user can open one of this process's files.
char *shared_fd_path(int fd);
