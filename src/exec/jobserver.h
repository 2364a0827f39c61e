// A client of GNU make's jobserver, which ninja 1.13 and others follow too.
#pragma once

#include <stdbool.h>

typedef struct Jobserver Jobserver;

// NULL unless these flags name a jobserver that this process can reach.
Jobserver *jobserver_open(const char *makeflags);
void jobserver_close(Jobserver *jobserver);

// Takes a token if there is one. If not, the descriptor becomes readable when there may be.
bool jobserver_take(Jobserver *jobserver);
int jobserver_fd(const Jobserver *jobserver);
void jobserver_give(Jobserver *jobserver);
